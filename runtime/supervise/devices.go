package supervise

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

// A Device is how one device stands.
type Device struct {
	Name      string `json:"name"`
	Connected bool   `json:"connected"`      // it has passed its checks, and has had no fault since
	Stopped   bool   `json:"stopped"`        // it has confirmed a stop, and has been given no leave to act since, but for on_stop
	Kept      bool   `json:"kept,omitempty"` // it is as a task left it
	Why       string `json:"why,omitempty"`
}

// trackTargets gives a State to each target that has none, and follows them all.
func (s *Supervisor) trackTargets() {
	s.targets = slices.Clone(s.config.Env.Safety().Targets)
	for i := range s.targets {
		s.targets[i].State = cmp.Or(s.targets[i].State, new(stop.State))
		s.targets[i].State.Notify(func() { s.update(func() {}) })
	}
}

// tracked is an environment whose targets keep their state where the supervisor looks.
type tracked struct {
	env.Environment
	targets []stop.Target
	enabled *atomic.Bool
}

func (t tracked) Enable(permit context.Context) error {
	t.enabled.Store(true)
	return t.Environment.Enable(permit)
}

func (t tracked) Safety() env.Safety {
	safety := t.Environment.Safety()
	safety.Targets = slices.Clone(safety.Targets)
	for i, target := range safety.Targets {
		if at := slices.IndexFunc(t.targets, func(known stop.Target) bool { return known.Name == target.Name }); at >= 0 {
			safety.Targets[i].State = t.targets[at].State
		}
	}
	return safety
}

// showDevices works out all that a status says about the stop. The lock is held.
func (s *Supervisor) showDevices(status *Status) {
	failed := s.shadow && s.stops > 0 // someone wanted a stop that was never sent
	inDoubt := failed
	for _, target := range s.targets {
		doubt, offline := target.State.Get()
		kept := target.Kept()
		if kept && status.State != Idle && status.State != Running {
			doubt = cmp.Or(doubt, stop.ErrPending)
		}
		device := Device{Name: target.Name, Connected: offline == nil, Stopped: doubt == nil && !kept, Kept: kept}
		if inDoubt = inDoubt || doubt != nil; errors.Is(doubt, stop.ErrPending) {
			doubt = nil
		}
		if why := cmp.Or(doubt, offline); why != nil {
			device.Why = why.Error()
		}
		status.Devices, failed = append(status.Devices, device), failed || doubt != nil
	}
	if status.State == Running && !s.halted {
		status.Unconfirmed, status.Starting = failed, failed && s.job != nil && !s.job.enabled.Load()
		return
	}
	status.Unconfirmed = inDoubt
	status.Stopping = (inDoubt || s.halted) && !failed && status.State != Offline
}

func (s *Supervisor) inDoubt() bool {
	return slices.ContainsFunc(s.targets, func(target stop.Target) bool { doubt, _ := target.State.Get(); return doubt != nil })
}

func (s *Supervisor) keepsAny() bool { return slices.ContainsFunc(s.targets, stop.Target.Kept) }
