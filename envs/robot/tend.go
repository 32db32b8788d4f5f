package robot

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"s1edge/drivers/port"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// mostCalls is where a driver that keeps hanging is left alone between runs, since each call that hangs keeps its memory.
const mostCalls = 32

// Tend looks after the devices between runs. One that is not known to be
// stopped gets a stop. If connect is set, each is then watched, so that its readings flow.
// Nothing is made live.
func (r *Robot) Tend(ctx context.Context, connect bool) {
	// One that is slow to connect must not keep another from its stop, so the
	// others go on being tended until it is through.
	const again = 200 * time.Millisecond
	r.rest.Set(true)
	var firstRounds sync.WaitGroup
	firstRounds.Add(len(r.links))
	// A later round ends with the first rounds, or it would hold the next call up in its turn.
	later, through := context.WithCancel(ctx)
	go func() { firstRounds.Wait(); through() }()
	trouble := r.each(func(l *link) error {
		err := ending.Catch(func() error { return l.tend(ctx, connect) })
		for firstRounds.Done(); ; {
			select {
			case <-later.Done():
				return err
			case <-time.After(again):
			}
			if next := ending.Catch(func() error { return l.tend(later, connect) }); later.Err() == nil {
				err = next
			}
		}
	})
	if connect && ctx.Err() == nil { // a stopped robot keeps showing what stopped it
		r.panel.setFault(trouble)
	}
}

func (l *link) tend(ctx context.Context, connect bool) error {
	if l.calls.Load() > mostCalls {
		l.state.SetOffline(errHung)
		return l.fault(errHung)
	}
	l.mu.Lock()
	checked, wasWrong, gone := l.checked, l.wasWrong, l.port != nil && l.port.Gone()
	l.mu.Unlock()
	if gone {
		l.doubt(port.ErrGone)
	}
	// What is on a new port, or was another device before, is first given the chance to say so.
	if !wasWrong && (checked || !connect || l.Port == nil) {
		if err := l.stopIf(ctx, false); !connect {
			return err
		}
	}
	// One that fails its checks is not watched, so only a stop shows that it is still there.
	err := l.connect(ctx)
	return cmp.Or(err, l.stopIf(ctx, err != nil))
}

// stopIf sends a stop if one is in doubt, or wanted anyway.
func (l *link) stopIf(ctx context.Context, anyway bool) error {
	if doubt, _ := l.state.Get(); doubt == nil && !anyway || ctx.Err() != nil {
		return ctx.Err()
	}
	if err := stop.Attempt(ctx, l.target()); !errors.Is(err, stop.ErrNotOpened) {
		return l.fault(err)
	}
	return nil
}
