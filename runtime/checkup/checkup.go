// Package checkup finds out, before a run, whether what it needs is there.
package checkup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// A Grade says whether a finding stands in the way of a run.
type Grade string

// The grades.
const (
	Sound   Grade = "ok"
	Warning Grade = "warn"
	Failure Grade = "FAIL"
)

// A Finding is the result of one check. Unless it is sound, its text ends with the fix.
type Finding struct {
	Grade         Grade
	Subject, Text string
}

// Of returns a failure if there is an error, and otherwise a sound finding with that text.
func Of(subject, sound string, err error) Finding {
	if err != nil {
		return Finding{Failure, subject, err.Error()}
	}
	return Finding{Sound, subject, sound}
}

// Warn returns a warning.
func Warn(subject, text string) Finding { return Finding{Warning, subject, text} }

// Failed reports whether the finding stands in the way of a run.
func (f Finding) Failed() bool { return f.Grade == Failure }

// Model asks about a robot's actions a few times, and holds the slowest answer
// against the deadline. It waits well past that, to say by how much it is missed.
func Model(ctx context.Context, m model.Model, actions []action.Action, deadline time.Duration) Finding {
	const asks, patience = 3, 10 * time.Second
	offers := slices.DeleteFunc(slices.Clone(actions), func(a action.Action) bool { return a.Disabled })
	request := model.Request{State: model.State{Goal: "Check the connection. Nothing will be carried out."}, Questions: prompt.Questions(offers, true), Offers: offers}
	var slowest time.Duration
	for range asks {
		attempt, cancel := context.WithTimeout(ctx, deadline+patience)
		began := time.Now()
		reply, err := m.Ask(attempt, request)
		if cancel(); err != nil {
			return Of("model", "", err)
		}
		if _, err := prompt.Pick(request, reply.Answers); err != nil {
			return Of("model", "", fmt.Errorf("%s: %w; check that it is a System One model", m.Name(), err))
		}
		slowest = max(slowest, time.Since(began))
	}
	text := fmt.Sprintf("%s took up to %s over %d answers, and the deadline is %s", m.Name(), slowest.Round(time.Millisecond), asks, deadline)
	switch {
	case slowest > deadline:
		return Of("model", "", errors.New(text+"; use a nearer server, or raise model.deadline or --deadline"))
	case slowest > deadline/2:
		return Warn("model", text+"; a slow moment would stop the robot, so raise model.deadline or --deadline")
	}
	return Of("model", text, nil)
}

// Broker connects once, and publishes nothing.
func Broker(ctx context.Context, config broker.Config) Finding {
	news := make(chan error, 1)
	client, err := broker.Connect(config, broker.Session{Role: "doctor", Changed: func(err error) {
		select {
		case news <- err:
		default:
		}
	}})
	if err != nil {
		return Of("broker", "", err)
	}
	defer client.Close()
	select {
	case err = <-news: // each attempt has a deadline of its own
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	return Of("broker", client.Address()+" lets this robot in; what its ACL allows shows only under `s1edge ctl list`", err)
}

// Traces checks that a folder takes a file, and has room for many.
func Traces(folder string) Finding {
	err := os.MkdirAll(folder, 0o750)
	if err == nil {
		err = tryWriting(folder)
	}
	var disk unix.Statfs_t
	if err == nil {
		err = unix.Statfs(folder, &disk)
	}
	if err != nil {
		return Of("traces", "", fmt.Errorf("%w; free some space, or set XDG_STATE_HOME to a folder that can be written", err))
	}
	free := disk.Bavail * uint64(disk.Bsize)
	text := fmt.Sprintf("%s can be written, and has %d MiB free", folder, free>>20)
	if free < trace.FolderCap {
		return Warn("traces", text+"; a full disk stops the robot, so free some space")
	}
	return Of("traces", text, nil)
}

func tryWriting(folder string) error {
	file, err := os.CreateTemp(folder, "doctor")
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}
