package robot

import (
	"context"
	"sync"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// Tend looks after the devices between runs. One that is new, or was lost and is
// back, gets a stop. If connect is set, each is then watched, so that its readings flow.
// Nothing is made live.
func (r *Robot) Tend(ctx context.Context, connect bool) {
	// One that is slow to connect must not keep another from its stop, so the
	// others go on being tended until it is through.
	const again = 200 * time.Millisecond
	r.rest.Set(true)
	var firstRounds sync.WaitGroup
	firstRounds.Add(len(r.links))
	through := make(chan struct{})
	go func() { firstRounds.Wait(); close(through) }()
	trouble := r.each(func(l *link) error {
		tend := func() error { return l.tend(ctx, connect) }
		err := ending.Catch(tend)
		for firstRounds.Done(); ; err = ending.Catch(tend) {
			select {
			case <-through:
				return err
			case <-time.After(again):
			}
		}
	})
	if connect && ctx.Err() == nil { // a stopped robot keeps showing what stopped it
		r.panel.setFault(trouble)
	}
}

func (l *link) tend(ctx context.Context, connect bool) error {
	if err := ctx.Err(); err != nil { // a stop may have the device now, and its session must be left alone
		return err
	}
	if err := l.stopIfAdrift(ctx); err != nil || !connect {
		return err
	}
	if err := l.connect(ctx); err != nil {
		return err
	}
	return l.stopIfAdrift(ctx) // one that is found for the first time may be as a crash left it
}

func (l *link) stopIfAdrift(ctx context.Context) error {
	if !l.needsStop() || ctx.Err() != nil {
		return ctx.Err()
	}
	attempt, cancel := context.WithTimeout(ctx, stop.AttemptDeadline)
	defer cancel()
	return l.fault(l.stop(attempt))
}
