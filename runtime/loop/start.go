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
// acting. end waits for those stops, and returns an error if a device has failed its latest.
func (r *Run) stopInDoubt() (end func() error) {
	starting, started := context.WithCancel(r.latch.Armed())
	var stops errgroup.Group
	for _, target := range r.safety.Targets {
		stops.Go(func() error { return r.stopWhileInDoubt(starting, target) })
	}
	return func() error { started(); return stops.Wait() }
}

// stopWhileInDoubt lets a device have its checks first, so that one which is another device can say so.
func (r *Run) stopWhileInDoubt(starting context.Context, target stop.Target) (failed error) {
	const period = 150 * time.Millisecond
	for checked := false; ; {
		select {
		case <-time.After(period):
		case <-starting.Done():
			return failed
		}
		doubt, offline := target.State.Get()
		if doubt != nil && checked { // a whole period ago, which a quick start does not last
			if err := stop.Attempt(r.latch.Armed(), target); (stop.Outcome{Err: err}).Confirmed() {
				failed = nil
			} else {
				failed = ending.Because(ending.DeviceError, "%s did not confirm the stop at the start: %v", target.Name, err)
			}
		}
		checked = checked || !errors.Is(offline, stop.ErrUnchecked)
	}
}

func (r *Run) enable() error {
	if err := r.endStopInDoubt(); err != nil {
		return err
	}
	_, err := actuate(r, valueless(r.config.Env.Enable))
	return err
}
