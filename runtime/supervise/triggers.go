package supervise

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
	"s1edge/runtime/trigger"
)

// A Trigger is how one trigger stands.
type Trigger struct {
	Name string    `json:"name"`
	Task string    `json:"task"`
	Rule string    `json:"rule"`
	Next time.Time `json:"next,omitzero"`
	// Last is when its moment last came, and Skipped why it then started nothing.
	Last    time.Time `json:"last,omitzero"`
	Skipped string    `json:"skipped,omitempty"`
}

func (s *Supervisor) setUpTriggers() {
	u := s.config.Unattended
	for _, t := range u.Triggers {
		s.timers = append(s.timers, trigger.NewTimer(t, u.Permission.lastRun()))
		s.status.Triggers = append(s.status.Triggers, Trigger{Name: t.Name, Task: t.Task, Rule: t.Rule})
	}
	if s.resumeAuto(); s.status.Auto {
		s.onStart = slices.DeleteFunc(slices.Clone(s.timers), func(t *trigger.Timer) bool { return !t.OnStart })
	}
}

// watchUnattended polls the triggers, and watches whatever is kept or due, until over is closed.
func (s *Supervisor) watchUnattended(over <-chan struct{}) {
	u, period := s.config.Unattended, time.Second
	for _, t := range s.timers {
		if t.When != nil || t.Retry.Times > 0 {
			period = min(period, idlePeriod) // how late a reading is found to have gone stale
		}
		period = min(period, cmp.Or(t.Every, period))
	}
	if u.Beat != nil {
		period = min(period, u.BeatPeriod)
	} else if len(s.timers) == 0 {
		return
	}
	if u.Interlocks != nil {
		u.Interlocks.Notify(s.poll) // in line, so that a reading which lasts only an instant is seen
		defer u.Interlocks.Notify(func() {})
	}
	for ticks := time.Tick(period); ; {
		if s.poll(); u.Beat != nil {
			s.require(u.Beat, ending.InternalError)
		}
		select {
		case <-ticks:
		case <-over:
			return
		}
	}
}

// require stops the robot if check fails, unless it is stopped already.
func (s *Supervisor) require(check func() error, fallback ending.Reason) {
	if err := ending.Catch(check); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.job != nil {
			s.job.retry.left = 0 // even if its model failed first
			s.job.run.Fail(ending.Of(err, fallback))
		}
		if s.status.State == Idle || s.status.State == Running && s.halted {
			s.latchAlone(ending.Of(err, fallback))
			s.announce()
		}
	}
}

// latchAlone is latch, but leaves a job's stop to its run.
func (s *Supervisor) latchAlone(cause ending.Cause) {
	if s.job == nil {
		s.latch(cause)
	} else {
		s.enter(Stopped, cause)
	}
}

func (s *Supervisor) poll() {
	s.polling.Lock()
	defer s.polling.Unlock()
	u := s.config.Unattended
	s.mu.Lock()
	watched := s.retry != nil || s.job != nil && s.job.retry.left > 0 && s.halted || slices.ContainsFunc(s.targets, stop.Target.Kept)
	s.mu.Unlock()
	if watched && u.Interlocks != nil {
		s.require(func() error { return cmp.Or(u.Interlocks.Check(), s.checkHeartbeat()) }, ending.Interlock)
	}
	now, set := u.Now()
	wall := now
	if !set {
		wall = time.Time{}
	}
	for i, t := range s.timers {
		come, skip := t.Poll(wall)
		s.settle(i, now, t.Next(wall), come, skip)
	}
	s.startPending(now)
}

// unready says why no task can start, apart from the robot's state. It takes the lock.
func (s *Supervisor) unready() error {
	if unsure := s.config.Env.Describe().Unsure; unsure != "" {
		return fmt.Errorf("memory is unsure: %s; look at the robot, and confirm or correct it with remember", unsure)
	}
	return s.checkHeartbeat()
}

// settle fires a trigger whose moment has come, and shows how it stands.
func (s *Supervisor) settle(i int, now, next time.Time, come bool, skip error) {
	var unready error
	if come {
		unready = s.unready()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown, timer := s.status.Triggers[i], s.timers[i]
	if !come && shown.Next.Sub(next).Abs() < 2*time.Second {
		return
	}
	if shown.Next = next.Round(time.Second); come {
		if skip == nil {
			skip = s.fire(retry{timer: timer, left: timer.Retry.Times}, unready)
		}
		if shown.Last, shown.Skipped = now.Round(time.Second), ""; skip != nil {
			shown.Skipped = skip.Error()
		}
	}
	s.status.Triggers = slices.Clone(s.status.Triggers) // others have the old ones
	s.status.Triggers[i] = shown
	s.announce()
}

// startPending starts a retry that is due, or else a task of on_start, once the devices have confirmed their stop.
func (s *Supervisor) startPending(now time.Time) {
	s.mu.Lock()
	due, first := s.retry, -1
	if due == nil && len(s.onStart) > 0 && s.status.State == Idle && !s.inDoubt() {
		first, s.onStart = slices.Index(s.timers, s.onStart[0]), s.onStart[1:]
	}
	s.mu.Unlock()
	if first >= 0 {
		s.settle(first, now, time.Time{}, true, nil)
	} else if due != nil {
		unready := s.unready()
		s.update(func() { // which also moves the countdown on
			if s.retry != due || time.Now().Before(due.due) {
				return
			}
			s.retry = nil
			if err := s.fire(*due, unready); err != nil {
				s.latch(ending.Because(s.status.Reason, "%s, and it was not retried, since %v", s.status.Detail, err))
			}
		})
	}
}
