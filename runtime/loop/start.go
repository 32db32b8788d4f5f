package loop

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// start connects the devices, and waits until the model is ready. Nothing is live meanwhile.
func (r *Run) start() error {
	loaded := make(chan error, 1)
	go func() { // while the devices connect
		loaded <- r.loadModel()
		r.keepModelLoaded()
	}()
	if _, err := fetch(r, valueless(r.begin)); err != nil {
		return err
	}
	endFirst := r.endMonitor // which has only the heartbeat, since every interlock was unknown
	r.endMonitor = stop.Monitor(r.latch, r.safety.Interlocks, r.config.Heartbeat)
	endFirst()
	if err := r.config.Ready(r.latch.Armed()); err != nil || r.config.Hand != nil {
		return err
	}
	if err := <-loaded; err != nil {
		return err
	}
	return r.checkSight()
}

func (r *Run) begin(ctx context.Context) error {
	return r.config.Env.Begin(env.OnWaiting(ctx, r.sayWaiting), r.config.Task)
}

// sayWaiting records what holds up the start, in words that follow "waiting
// for". It may be called from any goroutine.
func (r *Run) sayWaiting(what string) {
	if err := r.recorder.recordWhile(r.latch.Armed(), &trace.Waiting{For: what}); err != nil {
		r.latch.Trip(ending.Of(err, ending.TraceError))
	}
}

// stopInDoubt keeps a slow start from holding up the stop of a device that a crash may have left
// acting. end waits for those stops, and returns an error if a device is failing its stop. It may be called again.
func (r *Run) stopInDoubt() (end func() error) {
	starting, started := context.WithCancel(r.latch.Armed())
	var stops errgroup.Group
	for _, target := range r.safety.Targets {
		stops.Go(func() error {
			r.stopWhileInDoubt(starting, target)
			return r.requireStop(target)
		})
	}
	return func() error { started(); return stops.Wait() }
}

// stopWhileInDoubt lets a device have its checks first, so that one which is another device can say so.
func (r *Run) stopWhileInDoubt(starting context.Context, target stop.Target) {
	const period = 150 * time.Millisecond
	for checked, since := false, time.Now(); ; {
		select {
		case <-time.After(period):
		case <-starting.Done():
			return
		}
		doubt, offline := target.State.Get()
		if doubt == nil || !checked { // a whole period ago, which a quick start does not last
			since = time.Now()
		} else if err := unconfirmed(target, stop.Attempt(r.latch.Armed(), target)); err != nil && time.Since(since) > stop.Patience+target.Boot {
			r.latch.Trip(ending.Of(err, ending.DeviceError))
		}
		checked = checked || !errors.Is(offline, stop.ErrUnchecked)
	}
}

// requireStop gives a device whose latest stop has failed, or was called off, one more, unless that one may yet reach it.
func (r *Run) requireStop(target stop.Target) error {
	switch doubt, _ := target.State.Get(); {
	case doubt == nil || errors.Is(doubt, stop.ErrPending) && !errors.Is(doubt, stop.ErrCalledOff) || r.latch.Armed().Err() != nil:
		return nil
	case errors.Is(doubt, stop.ErrHung):
		return unconfirmed(target, doubt)
	}
	return unconfirmed(target, stop.Attempt(r.latch.Armed(), target))
}

func unconfirmed(target stop.Target, attempt error) error {
	if stop.Confirmed(attempt) {
		return nil
	}
	return ending.Because(ending.DeviceError, "%s did not confirm the stop at the start: %v", target.Name, attempt)
}

// awaitEnable is all the waiting that comes before Enable. It looks for a pause last, since Enable may put torque on.
func (r *Run) awaitEnable() (paused bool, err error) {
	if err := r.endStopInDoubt(); err != nil {
		return false, err
	}
	return r.waitOutPauses()
}

func (r *Run) enableAfterPauses() error {
	if _, err := r.awaitEnable(); err != nil {
		return err
	}
	return r.enable()
}

func (r *Run) enable() error {
	_, err := actuate(r, valueless(r.config.Env.Enable))
	return err
}
