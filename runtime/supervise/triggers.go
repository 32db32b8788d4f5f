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
	s.now, s.clockSet = u.Now()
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
		period = min(period, cmp.Or(u.BeatPeriod, period))
	} else if len(s.timers) == 0 {
		return
	}
	if u.Interlocks != nil {
		u.Interlocks.Notify(s.onReading) // in line, so that a reading which lasts only an instant is seen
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
	err := ending.Catch(check)
	if err == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch cause := ending.Of(err, fallback); {
	case s.status.State == Stopped || s.status.State == Offline:
		return
	case s.job == nil:
		s.latch(cause)
	default: // the run may have ended for a first cause that would leave the robot idle
		s.job.run.Fail(cause)
		s.stops++
		s.enter(Stopped, cause)
	}
	s.announce()
}

// watch holds the robot to its interlocks where no run does.
func (s *Supervisor) watch() {
	u := s.config.Unattended
	s.mu.Lock()
	auto := s.status.Auto
	live := s.retry != nil || s.job != nil && s.job.retry.left > 0 && s.halted || s.keepsAny()
	s.mu.Unlock()
	if live && u.Interlocks != nil {
		s.require(func() error { return cmp.Or(u.Interlocks.Check(), s.checkHeartbeat()) }, ending.Interlock)
	} else if auto && u.Breached != nil { // or whoever shut the gate behind them would meet the next task
		s.require(u.Breached, ending.Interlock)
	}
}

// onReading holds up the next reading, so it leaves alone what no reading can change.
func (s *Supervisor) onReading() {
	s.watch()
	s.polling.Lock()
	defer s.polling.Unlock()
	for i, t := range s.timers {
		if t.When != nil {
			if come, _ := t.Poll(time.Time{}); come {
				s.settle(i, time.Time{}, true, nil)
			}
		}
	}
}

func (s *Supervisor) poll() {
	s.watch()
	now, set := s.config.Unattended.Now() // which may read a device
	s.polling.Lock()
	defer s.polling.Unlock()
	s.now, s.clockSet = now, set
	if !set {
		now = time.Time{}
	}
	for i, t := range s.timers {
		come, skip := t.Poll(now)
		s.settle(i, t.Next(now), come, skip)
	}
	s.startPending()
}

func (s *Supervisor) lacksClock() bool { return s.config.Unattended.NeedsClock && !s.clockSet }

// unready says why no task can start, apart from the robot's state. It takes the lock.
func (s *Supervisor) unready() error {
	if unsure := s.config.Env.Describe().Unsure; unsure != "" {
		return fmt.Errorf("memory is unsure: %s; look at the robot, and confirm or correct it with remember", unsure)
	}
	return s.checkHeartbeat()
}

// settle fires a trigger whose moment has come, and shows how it stands.
func (s *Supervisor) settle(i int, next time.Time, come bool, skip error) {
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
		if shown.Last, shown.Skipped = s.now.Round(time.Second), ""; skip != nil {
			shown.Skipped = skip.Error()
		}
	}
	s.status.Triggers = slices.Clone(s.status.Triggers) // others have the old ones
	s.status.Triggers[i] = shown
	s.announce()
}

// startPending starts a retry that is due, or else a task of on_start. That waits for the devices and
// the clock, since a network is the last thing to come back after a power cut.
func (s *Supervisor) startPending() {
	s.mu.Lock()
	due, first := s.retry, -1
	if due == nil && len(s.onStart) > 0 && s.status.State == Idle && !s.lacksClock() &&
		!slices.ContainsFunc(s.targets, func(target stop.Target) bool { return cmp.Or(target.State.Get()) != nil }) {
		first, s.onStart = slices.Index(s.timers, s.onStart[0]), s.onStart[1:]
	}
	s.mu.Unlock()
	if first >= 0 {
		s.settle(first, time.Time{}, true, nil)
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
