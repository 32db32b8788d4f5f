package supervise

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/trace"
)

// A job is the run in progress.
type job struct {
	Job
	run     *loop.Run
	choices chan choice
	saved   chan struct{} // is closed once a restart would not resume automatic mode, or the run has failed for that
	over    chan struct{}
	stopped trace.Stop    // the last word on its stop, once it is over
	aborted *ending.Cause // set by an abort while the robot stood still
	retry   retry         // the zero one, unless a trigger started it
	held    bool          // it has stopped for a person, who has not let it go on
	enabled atomic.Bool   // it has made the devices live
}

// A choice keeps its token, since the question can change before the loop takes it.
type choice struct {
	loop.Choice
	token string
}

// newJob puts a run under supervision. The lock is held.
func (s *Supervisor) newJob(task env.Task, by string) *job {
	j := &job{Job: s.config.Prepare(task), choices: make(chan choice), saved: make(chan struct{}), over: make(chan struct{})}
	config := j.Config
	config.Env, config.Pause = tracked{config.Env, s.targets, &j.enabled}, s.pause
	config.StartedBy, config.Keeps = by, by != byCommandLine && s.config.Unattended.Beat != nil
	config.Stopping = func(cause ending.Cause, final bool) { s.update(func() { s.stopBegan(j, cause, final) }) }
	config.Watch = func(record trace.Record, line []byte) { s.observe(j, record, line) }
	config.WatchImage = func(digest string, jpeg []byte) {
		for _, listener := range s.imageListeners {
			listener(digest, jpeg)
		}
	}
	var connecting atomic.Bool // to the broker, as a run that starts by itself has yet to
	connecting.Store(by == byCommandLine)
	config.Ready = func(ctx context.Context) (err error) {
		select {
		case <-j.saved:
		case <-ctx.Done():
		}
		if by == byCommandLine {
			err = s.awaitHeartbeat(ctx)
		}
		if connecting.Store(false); err != nil || j.Config.Ready == nil {
			return err
		}
		return j.Config.Ready(ctx)
	}
	config.Heartbeat = func() error {
		if j.Config.Heartbeat != nil {
			if err := j.Config.Heartbeat(); err != nil {
				return err
			}
		}
		if connecting.Load() {
			return nil
		}
		return s.checkHeartbeat()
	}
	if s.config.Handoff {
		config.Handoff = func(ctx context.Context, handoff loop.Handoff) (loop.Choice, bool) { return s.handoff(ctx, j, handoff) }
	}
	j.run = loop.New(config)
	s.job = j
	s.status.Run, s.status.Task, s.status.Goal, s.status.Step = config.ID, task.Name, task.Goal, 0
	s.status.Params, s.status.StartID = task.Params, ""
	return j
}

// work runs a job. Only success, or an abort at rest, leaves the robot idle.
func (s *Supervisor) work(ctx context.Context, j *job) loop.Outcome {
	go func() { // beside the run's start, since a stop may be owed meanwhile
		defer close(j.saved)
		if err := s.savePermission(); err != nil { // or a crash in this run would be resumed
			j.run.Fail(ending.Of(err, ending.EnvironmentError))
		}
	}()
	if j.Before != nil {
		j.Before()
	}
	if ctx.Err() != nil {
		s.shutDown()
	}
	outcome := j.run.Run(context.WithoutCancel(ctx))
	if j.After != nil {
		j.After(outcome)
	}
	s.watch() // a fault that came as its stop began
	// A stop that came as the run ended still has the devices, and the next run must not meet it.
	for over, paused := false, false; !over; {
		var stops int
		s.update(func() { stops = s.stops })
		j.run.Settle(&outcome)
		s.update(func() {
			if s.status.Pausing && !paused && s.keepsAny() {
				j.run.Fail(ending.Because(ending.Operator, "an operator paused the run as it ended"))
				paused = true
			} else if over = s.stops == stops; over {
				s.endJob(outcome)
			}
		})
	}
	go s.savePermission() //nolint:errcheck // if it is not given back, a restart starts stopped; a stop may be owed meanwhile
	return outcome
}

// endJob is called with the lock held.
func (s *Supervisor) endJob(outcome loop.Outcome) {
	cause := ending.Cause{Reason: outcome.End.Reason, Detail: outcome.End.Detail}
	if s.job.mayRetry(cause) && outcome.NeedsPerson != "" {
		cause.Detail += "; it was not retried, since " + outcome.NeedsPerson
	}
	if late := s.job.run.Overruled(); late != nil && s.status.State != Stopped {
		s.enter(Stopped, *late)
	}
	heldBack := s.status.Pausing || s.job.aborted != nil || s.job.held // a person has yet to let it go on
	if s.retry = s.retryAfter(s.job, outcome); s.retry == nil && cause.Reason.Status() != ending.Completed || heldBack {
		s.leaveAuto()
	}
	switch leavesIdle := s.job.leavesIdle(cause) || s.retry != nil; {
	case s.status.State == Stopped && leavesIdle: // a stop came as it ended, and stands
	case s.status.State == Stopped: // no change of state, so a reset that is on its way stays good
		s.status.Reason, s.status.Detail = cause.Reason, cause.Detail
	case leavesIdle && outcome.Stop.Confirmed:
		s.enter(Idle, cause)
	default:
		s.enter(Stopped, cause)
	}
	s.job.stopped = outcome.Stop
	s.status.Ended = &Ended{s.status.Run, s.status.StartID, outcome.Stop.Confirmed, outcome.End}
	close(s.job.over)
	s.job, s.halted, s.status.Aborted = nil, false, outcome.End.Aborted
}

func (j *job) leavesIdle(cause ending.Cause) bool {
	return cause.Reason.Status() == ending.Completed || j.aborted != nil && *j.aborted == cause
}

// stopBegan is called with the lock held. A stop can take seconds to end, and the status does not wait for that.
func (s *Supervisor) stopBegan(j *job, cause ending.Cause, final bool) {
	switch {
	case s.job != j || s.status.State == Stopped:
	case final && !j.leavesIdle(cause) && !j.mayRetry(cause):
		s.enter(Stopped, cause)
	default:
		s.halted, j.held = true, j.held || !final
	}
}

func (s *Supervisor) observe(j *job, record trace.Record, line []byte) {
	if j.Config.Watch != nil {
		j.Config.Watch(record, line)
	}
	for _, listener := range s.listeners {
		listener(record, line)
	}
	switch record := record.(type) {
	case *trace.Decision:
		s.update(func() { s.status.Step = record.Step + 1 })
	case *trace.Result:
		s.update(func() {}) // memory may have changed
	}
}

// pause is the loop's Pause.
func (s *Supervisor) pause() (wait func(context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.status.Pausing {
		return nil
	}
	return s.stayPaused
}

func (s *Supervisor) stayPaused(ctx context.Context) {
	s.update(func() {
		if s.halted, s.job.held = false, s.status.Pausing; s.status.Pausing {
			s.enter(Paused, ending.Cause{})
		}
	})
	for status, changed := s.Status(); status.State == Paused && ctx.Err() == nil; status, changed = s.Status() {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// handoff is the loop's Handoff.
func (s *Supervisor) handoff(ctx context.Context, j *job, handoff loop.Handoff) (loop.Choice, bool) {
	shown, _ := s.Status()
	if was := shown.Handoff; was == nil || !slices.Equal(was.Facts, handoff.Facts) || !was.Offers.Same(handoff.Offers) || !slices.Equal(was.Images, handoff.Images) {
		s.update(func() {
			if s.status.State == Running || s.status.State == Waiting && !s.status.Handoff.Offers.Same(handoff.Offers) {
				s.enter(Waiting, ending.Cause{Reason: handoff.Reason, Detail: handoff.Detail})
			}
			if s.status.State == Waiting {
				s.status.Handoff = &handoff
			}
		})
	}
	select {
	case made := <-j.choices:
		if s.accepts(made.token) {
			return made.Choice, true
		}
		made.Settle(errToken)
	case <-ctx.Done():
	}
	return loop.Choice{}, false
}

// Heartbeat says that a supervisor is there, now.
func (s *Supervisor) Heartbeat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastHeartbeat = time.Now()
}

// checkHeartbeat returns why a run may not go on for want of a heartbeat, or nil.
func (s *Supervisor) checkHeartbeat() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.config.Heartbeat > 0 && (s.lastHeartbeat.IsZero() || time.Since(s.lastHeartbeat) > s.config.Heartbeat) {
		return ending.Because(ending.SupervisorLost, "no supervisor has sent a heartbeat in the last %s", s.config.Heartbeat)
	}
	return nil
}

// awaitHeartbeat gives a run that starts by itself the time to connect and hear one.
func (s *Supervisor) awaitHeartbeat(ctx context.Context) error {
	const toConnect, period = 3 * time.Second, 10 * time.Millisecond
	for deadline := time.Now().Add(s.config.Heartbeat + toConnect); ; time.Sleep(period) {
		if err := s.checkHeartbeat(); err == nil || ctx.Err() != nil || !time.Now().Before(deadline) {
			return err
		}
	}
}
