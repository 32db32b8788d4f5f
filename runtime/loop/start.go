package loop

import (
	"context"
	"errors"
	"sync"
	"time"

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
	r.endMonitor() // which had only the heartbeat, since every interlock was unknown
	r.endMonitor = stop.Monitor(r.latch, r.safety.Interlocks, r.config.Heartbeat)
	if r.config.Hand != nil {
		return nil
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
// acting. Each has its checks first, so that one which is another device can say so. Once end
// has returned, no such stop can meet a device that is live.
func (r *Run) stopInDoubt() (end func()) {
	const period = 150 * time.Millisecond
	starting, started := context.WithCancel(r.latch.Armed())
	var stops sync.WaitGroup
	for _, target := range r.safety.Targets {
		stops.Go(func() {
			for due := 0; ; {
				select {
				case <-time.After(period):
				case <-starting.Done():
					return
				}
				if doubt, offline := target.State.Get(); doubt == nil || errors.Is(offline, stop.ErrUnchecked) {
					due = 0
				} else if due++; due > 1 { // for a whole period, which a quick start does not last
					_ = stop.Attempt(r.latch.Armed(), target) // if it fails, it stays in doubt
				}
			}
		})
	}
	return func() { started(); stops.Wait() }
}

func (r *Run) enable() error {
	r.endStopInDoubt()
	_, err := actuate(r, valueless(r.config.Env.Enable))
	return err
}
