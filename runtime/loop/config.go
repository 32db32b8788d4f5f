// Package loop runs one task: observe, offer, ask, gate, recheck, record,
// execute, and again. Every way out of it passes through the stop latch.
package loop

import (
	"cmp"
	"context"
	"io"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

// Config is all that a run needs. Env, Task, and Model or Hand are required.
type Config struct {
	Env       env.Environment
	Task      env.Task
	Model     model.Model
	Hand      Hand             // if set, a person gives every call
	Gate      *gate.Thresholds // nil for the defaults
	Limits    Limits
	ID        string   // names the run; made up if empty
	Notes     []string // for the header
	StartedBy string   // likewise

	Version, FileSHA256 string // likewise: of the program, and of the robot file

	// Keeps lets a completed task leave a target that is kept as it is. The caller must go on watching it.
	Keeps bool
	// Trace takes each record as one Write. No action starts until its
	// decision has been written there.
	Trace io.Writer
	// Filter, if set, turns the relevance filter on, and keeps the texts that pass through it.
	Filter TextStore
	// Images, if set, keeps each frame before the record that names it is written.
	Images ImageStore
	// WatchImage, if set, is told of each frame as it is taken, from any goroutine. It must not block.
	WatchImage func(digest string, jpeg []byte)
	// Watch, if set, is told of each record and its line. It must not block.
	Watch func(record trace.Record, line []byte)
	// Heartbeat, if set, is called by the interlock monitor every 20 ms, for the
	// whole of the run. It must not block. An error from it stops the robot.
	Heartbeat func() error
	// Ready, if set, is called once the devices are connected, and nothing is live
	// until it returns. It must return when ctx is done. An error ends the run.
	Ready func(ctx context.Context) error
	// Stopping, if set, is told as each stop begins. final is false for one that
	// waits for a person. It must not block.
	Stopping func(cause ending.Cause, final bool)
	// Pause, if set, is asked between actions whether a person wants the run
	// paused, and returns nil if not. The robot is then stopped, and wait blocks
	// for as long as the person and ctx allow.
	Pause func() (wait func(ctx context.Context))
	// Handoff, if set, is asked what to do when the model escalates or is
	// refused too often, once the robot has stopped. It returns false when ctx
	// is done, and is then asked again with the world as it has become.
	Handoff func(ctx context.Context, handoff Handoff) (Choice, bool)
}

// Limits bound a run. A zero field takes its default.
type Limits struct {
	Steps       int           // decisions
	Time        time.Duration // the whole run
	Refusals    int           // in a row
	Deadline    time.Duration // one decision, with its retries
	StateTokens int           // what the model is told
	Options     int           // of one question
	LoadTime    time.Duration // for a server to load its model, while nothing is live
}

// OrDefaults fills in the limits that are not set.
func (l Limits) OrDefaults() Limits {
	return Limits{
		Steps:       cmp.Or(l.Steps, 100),
		Time:        cmp.Or(l.Time, 10*time.Minute),
		Refusals:    cmp.Or(l.Refusals, 3),
		Deadline:    cmp.Or(l.Deadline, 2*time.Second),
		StateTokens: cmp.Or(l.StateTokens, 8000),
		Options:     cmp.Or(l.Options, action.MaxOptions),
		LoadTime:    l.LoadTime, // model.Prepare has its default
	}
}

func (c Config) orDefaults() Config {
	c.Limits = c.Limits.OrDefaults()
	c.ID = cmp.Or(c.ID, trace.NewRunID())
	c.Gate = cmp.Or(c.Gate, new(gate.Defaults()))
	c.Trace = cmp.Or(c.Trace, io.Discard)
	if c.Pause == nil {
		c.Pause = func() func(context.Context) { return nil }
	}
	if c.Ready == nil {
		c.Ready = func(context.Context) error { return nil }
	}
	if c.Stopping == nil {
		c.Stopping = func(ending.Cause, bool) {}
	}
	if c.WatchImage == nil {
		c.WatchImage = func(string, []byte) {}
	}
	if c.Watch == nil {
		c.Watch = func(trace.Record, []byte) {}
	}
	return c
}
