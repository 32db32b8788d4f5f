package supervise

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/trigger"
)

// Unattended is what a served robot needs in order to start tasks by itself, and to keep devices on between them.
type Unattended struct {
	Triggers []trigger.Trigger
	// Now returns the time of day, and whether the clock has been set.
	Now func() (time.Time, bool)
	// Interlocks are watched while a device is kept or a retry is due. They must not be the ones that a run notifies.
	Interlocks stop.Interlocks
	// Breached returns an interlock that is known not to hold. In automatic mode that stops even an idle robot.
	Breached func() error
	// NeedsClock has triggers skipped until the clock is set, since their tasks could only fail.
	NeedsClock bool

	// Resume starts in automatic mode if Permission is granted, or if the robot never had it.
	Resume     bool
	Permission *Permission // nil keeps none
	// Beat, if set, lets devices be kept. It is called every BeatPeriod while the robot is served, and an error from it stops the robot.
	Beat       func() error
	BeatPeriod time.Duration
}

// A retry is a task that is to be started again.
type retry struct {
	timer *trigger.Timer
	left  int
	due   time.Time
}

// resumeAuto takes up automatic mode at start-up, or else starts stopped.
func (s *Supervisor) resumeAuto() {
	u := s.config.Unattended
	if !u.Resume {
		s.leaveAuto() // the program before this one may have left the permission standing
		return
	} else if u.Permission.wasWithdrawn() {
		s.enter(Stopped, ending.Because(ending.AutoWithdrawn, "it was stopped, or was in the middle of a task, when it last ran, or another robot has its name; look at the robot, reset it, and give the command `auto on`"))
		return
	}
	s.status.Auto = true
	if err := s.savePermission(); err != nil {
		s.enter(Stopped, ending.Of(err, ending.EnvironmentError))
	}
}

func (s *Supervisor) auto(command Command) error {
	if !command.On {
		return cmp.Or(s.whenIn(command, func() error { s.handingOver = false; s.leaveAuto(); return nil }, Idle, Running, Paused, Waiting, Stopped), s.savePermission())
	}
	err := s.whenIn(command, func() error {
		if !s.status.Serving {
			return errOneTask
		} else if len(s.timers) == 0 {
			return errors.New("this robot has no triggers; add some to its file")
		}
		s.status.Auto = true
		s.voidTokens()
		return nil
	}, Idle)
	if err != nil {
		return err
	}
	if err = s.savePermission(); err != nil {
		s.update(s.leaveAuto)
	}
	return err
}

// leaveAuto is called with the lock held. It is part of a stop, so it does not wait for the disk.
func (s *Supervisor) leaveAuto() {
	if s.status.Auto {
		s.voidTokens()
	}
	s.status.Auto, s.retry, s.onStart = false, nil, nil
	if s.config.Unattended.Permission != nil && !s.handingOver {
		go s.withdraw()
	}
}

// withdraw goes on trying for as long as the program runs, and has the status say so.
func (s *Supervisor) withdraw() {
	const pause, unsaved = 5 * time.Second, "; A RESTART WOULD RESUME AUTOMATIC MODE, since the state folder cannot be written"
	show := func(warning string) {
		s.update(func() { s.status.Detail = strings.TrimSuffix(s.status.Detail, unsaved) + warning })
	}
	for s.savePermission() != nil {
		if show(unsaved); s.closed.Err() != nil || !s.withdrawing.TryLock() { // whoever has it tries again after letting go
			return
		}
		select {
		case <-time.After(pause):
		case <-s.closed.Done():
		}
		s.withdrawing.Unlock()
	}
	show("")
}

// savePermission brings the disk into line: a restart may resume only what stands idle after a completed task.
func (s *Supervisor) savePermission() error {
	return s.config.Unattended.Permission.save(func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.handingOver || s.status.Auto && s.job == nil && s.retry == nil
	}, s.config.Unattended.Now)
}

// fire starts a trigger's task, or says why not. Both locks are held.
func (s *Supervisor) fire(next retry, unready error) error {
	switch {
	case !s.status.Auto:
		return errors.New("automatic mode is off")
	case s.status.State != Idle:
		return fmt.Errorf("the robot was %s", s.status.State)
	case s.retry != nil:
		return fmt.Errorf("a retry of %s was due", s.retry.timer.Task)
	case s.inDoubt() || s.stopping != nil:
		return errors.New("a device had not confirmed its stop")
	case s.remembering:
		return errors.New("memory was being corrected")
	case s.lacksClock():
		return errors.New("the clock had not been set")
	case unready != nil:
		return unready
	}
	task, err := s.taskOf(Command{Task: next.timer.Task, Params: next.timer.Params})
	if err == nil {
		s.begin(task, "trigger:"+next.timer.Name).retry = next
	}
	return err
}

// begin hands a task to Serve. The lock is held, and the robot is idle.
func (s *Supervisor) begin(task env.Task, by string) *job {
	j := s.newJob(task, by)
	s.starts <- j // there is room, since the robot is idle
	s.retry = nil
	s.enter(Running, ending.Cause{})
	return j
}

// mayRetry is all that is known of that as the stop begins.
func (j *job) mayRetry(cause ending.Cause) bool {
	return j.retry.left > 0 && (cause.Reason == ending.ModelTimeout || cause.Reason == ending.ModelError)
}

// retryAfter returns the retry that follows a job, or nil. The lock is held.
func (s *Supervisor) retryAfter(j *job, outcome loop.Outcome) *retry {
	if !s.status.Auto || s.status.Pausing || !j.mayRetry(ending.Cause{Reason: outcome.End.Reason}) || !outcome.Stop.Confirmed || outcome.Stop.OnStop != "" ||
		outcome.NeedsPerson != "" || outcome.End.Executed > 0 && !j.retry.timer.Retry.Midway || s.config.Env.Describe().Unsure != "" {
		return nil
	}
	return &retry{j.retry.timer, j.retry.left - 1, time.Now().Add(j.retry.timer.Retry.After)}
}
