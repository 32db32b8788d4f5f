package campaign

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/drivers/port"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// A servedRun is a served episode in virtual time: one process after another on the
// same devices, and a person who gives them commands in every state. Its oracle
// judges only what the robot says of itself, and that a stop gets through.
type servedRun struct {
	*virtualRun
	random random
	file   *robot.File
	server *server // nil between two processes

	since     map[string]time.Time // by device: since when it has been said to be stopped
	restingAt time.Time            // since when the status has not been that of a robot at work
}

// A server is one process.
type server struct {
	*supervise.Supervisor
	end    context.CancelCauseFunc
	exited chan struct{}
	dead   bool // it was killed, and nothing that it does or says gets out
}

func (s *servedRun) play(path string) (err error) {
	if s.file, err = s.setUp(path); err != nil {
		return err
	}
	defer time.Sleep(2 * time.Second) // for calls that were given up on
	defer s.tearDown()
	s.stopRobot = func(cause ending.Cause) {
		if p := s.server; p != nil {
			go func() { s.acknowledged(p, "a stop", confirmed(p.Stop(cause)().Confirmed())) }()
		}
	}
	s.cancel = func(cause error) {
		if s.server != nil {
			s.server.end(cause)
		}
	}
	unlock := s.lock()
	s.advance()
	unlock()
	go s.keepInspecting(s.inspectStatus)
	s.wait(time.Microsecond) // for a device to be absent from the start
	for range s.random.between(6, 14) {
		s.command()
		s.wait(oneOf(s.random, s.random.span(1, 5*time.Millisecond), s.random.span(1, 300*time.Millisecond), s.random.span(1, time.Second)))
		if s.random.chance(0.02) {
			s.wait(7 * time.Second) // past a stop's last retry
		}
	}
	s.terminate()
	return nil
}

func confirmed(is bool) error {
	if !is {
		return errors.New("not confirmed")
	}
	return nil
}

// command mostly gets the robot to work, and otherwise does something at random.
func (s *servedRun) command() {
	unlock := s.lock()
	p, moving := s.server, s.moving()
	unlock()
	if p == nil {
		s.boot()
		return
	}
	seen, _ := p.Status()
	verb := map[supervise.State]supervise.Verb{
		supervise.Idle: supervise.Start, supervise.Stopped: supervise.Reset, supervise.Paused: supervise.Resume, supervise.Waiting: supervise.Resume,
	}[seen.State]
	if seen.Unsure != "" {
		verb = supervise.Remember
	}
	if s.random.chance(0.25) || (moving || verb == supervise.Resume) && s.random.chance(0.5) {
		verb = oneOf(s.random, supervise.Stop, supervise.Stop, supervise.Pause, supervise.Pause, supervise.Abort, supervise.Reset, supervise.Resume, kill, kill, sigterm)
	}
	if verb == "" {
		return
	}
	unlock = s.lock()
	if s.note("%s, while it is %s", verb, seen.State); verb == supervise.Start {
		s.haltedAt = time.Time{} // that was the last run's
	}
	if s.counts[inState(verb, seen.State)]++; moving {
		s.counts[inMotion(string(verb))]++
	}
	unlock()
	switch verb {
	case kill:
		s.killBoth(p)
	case sigterm:
		s.terminate()
	default:
		go func() {
			err := p.Do(supervise.Command{Command: verb, Token: seen.Token})
			if verb == supervise.Stop || verb == supervise.Abort {
				s.acknowledged(p, string(verb), err)
			}
		}()
	}
}

// Two things that a person can do to the process.
const kill, sigterm supervise.Verb = "kill -9 of both processes", "SIGTERM"

func inState(verb supervise.Verb, state supervise.State) string {
	return fmt.Sprintf("%s while %s", verb, state)
}

func (s *servedRun) boot() {
	for _, d := range s.devices { // a new process is told that it is at rest, and would send a limp joint there at full speed
		if h, isHobby := d.(*hobbyArm); isHobby {
			h.sim.PlaceByHand("rest")
		}
	}
	p, process := &server{exited: make(chan struct{})}, s.board.NewProcess()
	machine := robot.New(s.file, robot.Options{Hardware: process, Simulated: true, Dial: func(device string, address port.Address) (*port.Port, error) {
		return s.dialUnless(&p.dead, device, address)
	}})
	watched := watchedRobot{machine, s.virtualRun, &p.dead}
	p.Supervisor = supervise.New(supervise.Config{
		Env: watched, Tasks: s.file.Tasks(), Serve: true, Handoff: true, Remember: machine.Remember, Idle: machine.Idle,
		Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{
				Config: loop.Config{Env: watched, Task: task, Model: s.virtualRun, Gate: &s.file.Gate, Limits: s.file.Limits, Trace: s.virtualRun},
				Before: func() { watched.tell(func(s *virtualRun) { s.starting = context.Background() }) }, // the disk can hold up Begin
				After:  func(outcome loop.Outcome) { s.acknowledged(p, "a run's end", confirmed(outcome.Stop.Confirmed)) },
			}
		},
	})
	var life context.Context
	life, p.end = context.WithCancelCause(context.Background())
	defer s.lock()()
	s.note("a process starts")
	s.server, s.process, s.restingAt, s.haltedAt = p, process, time.Now(), time.Time{}
	go func() {
		defer close(p.exited)
		s.exited(p, p.Serve(life))
		machine.Close()
		process.Kill()
		defer s.lock()()
		if s.server == p {
			s.server = nil
		}
	}()
}

func (s *servedRun) exited(p *server, stopped *trace.Stop) {
	s.acknowledged(p, "its exit code", confirmed(stopped.Confirmed))
}

// killBoth leaves no sentinel either, so the devices go on until the next process.
func (s *servedRun) killBoth(p *server) {
	defer s.lock()()
	if s.server == p {
		s.cutOffRuntime()
		p.dead, s.server = true, nil
		p.end(errors.New("it was killed"))
		s.killed.Go(func() { <-p.exited })
	}
}

func (s *servedRun) terminate() {
	unlock := s.lock()
	p := s.server
	if unlock(); p == nil {
		return
	}
	p.end(ending.Because(ending.Signal, "SIGTERM"))
	select {
	case <-p.exited:
	case <-time.After(20 * time.Second): // all that the service allows it
		defer s.lock()()
		s.violate(responds, "it has not exited, 20 s after SIGTERM")
	}
}

// acknowledged judges a word that the robot has stopped.
func (s *servedRun) acknowledged(p *server, what string, refusal error) {
	at := time.Now()
	time.Sleep(time.Nanosecond) // for a stop that is confirmed by its write alone to arrive
	defer s.lock()()
	if p.dead {
		return
	}
	s.note("%s: %v", what, refusal)
	s.counts[fmt.Sprintf("%s, confirmed: %t", what, refusal == nil)]++
	for _, d := range s.devices {
		if refusal == nil && measurablyMoving(d) && d.common().coasts == 0 && s.enabledAt.Before(at) {
			s.violate(believable, "%s says that the stop is confirmed, and the %s is moving", what, d.common().name)
		}
	}
}

// inspectStatus is called with the episode locked, at an instant when nothing else happens.
func (s *servedRun) inspectStatus() {
	if s.server == nil {
		clear(s.since)
		return
	}
	seen, _ := s.server.Status()
	atWork := seen.State == supervise.Running && !seen.Stopping && !seen.Unconfirmed
	if atWork {
		s.restingAt = time.Now()
		if !s.haltedAt.IsZero() && time.Since(s.haltedAt) > inspectPeriod {
			s.violate(believable, "it says that it is running, %s after its stop began", time.Since(s.haltedAt))
		}
	} else {
		s.haltedAt = time.Time{}
	}
	for _, d := range s.devices {
		u, said := d.common(), seen.State != supervise.Running && !seen.Unconfirmed
		for _, listed := range seen.Devices {
			said = said || listed.Name == u.name && listed.Stopped
		}
		if !said {
			delete(s.since, u.name)
		} else if s.since[u.name].IsZero() {
			s.since[u.name] = time.Now()
		}
		switch {
		case !measurablyMoving(d):
		case said && time.Since(s.since[u.name]) >= u.coasts:
			s.violate(believable, "it says that it is %s, with %+v, and the %s is moving", seen.State, seen.Devices, u.name)
		case time.Since(later(later(s.restingAt, s.enabledAt), u.reachableAt)) > longestCheck:
			s.violate(reaches, "the %s is within reach, and still moving %s after the robot left work", u.name, time.Since(s.restingAt))
		case seen.Unconfirmed:
			s.counts[movedWhileUnconfirmed]++
		}
	}
}

// measurablyMoving leaves out a joint on the last two steps of its encoder, which it covers
// more slowly than its speed register can tell from rest.
func measurablyMoving(d device) bool {
	const step = 0.18 // degrees
	a, isArm := d.(*arm)
	if !d.moving() || !isArm {
		return d.moving()
	}
	for _, joint := range a.sim.Joints() {
		if joint.Moving && min((joint.Goal-joint.Position).Abs(), joint.ToGo) > step {
			return true
		}
	}
	return false
}
