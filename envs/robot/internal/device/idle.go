package device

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

// Idle stops each device that is in doubt, and if connect is set, watches each.
func (set *Set) Idle(ctx context.Context, connect bool) {
	// One that is slow to connect must not keep another from its stop, so the
	// others are looked after again until it is through.
	const again = 200 * time.Millisecond
	set.Rest.Set(!set.watchful && !set.keepsAny()) // or a reading can stop something
	var firstRounds sync.WaitGroup
	firstRounds.Add(len(set.Connections))
	// A later round ends with the first rounds, or it would hold the next call up in its turn.
	later, through := context.WithCancel(ctx)
	go func() { firstRounds.Wait(); through() }()
	fault := set.Each(func(c *Connection) error {
		err := ending.Catch(func() error { return c.idle(ctx, connect) })
		for firstRounds.Done(); ; {
			select {
			case <-later.Done():
				return err
			case <-time.After(again):
			}
			if next := ending.Catch(func() error { return c.idle(later, connect) }); later.Err() == nil {
				err = next
			}
		}
	})
	if connect && ctx.Err() == nil { // a stopped robot keeps showing what stopped it
		set.Readings.SetFault(fault)
	}
}

func (c *Connection) idle(ctx context.Context, connect bool) error {
	if c.calls.Load() > mostCalls {
		c.doubt(errHung) // nothing will show that it is still there
		c.state.SetOffline(errHung)
		return c.fault(errHung)
	}
	c.mu.Lock()
	checked, wasWrong, gone := c.checked, c.wasWrong, c.port != nil && c.port.Gone()
	c.mu.Unlock()
	if gone {
		c.doubt(port.ErrGone)
	} else if !connect && c.keep.inForce() { // nothing is kept on a robot that is stopped
		c.doubt(stop.ErrPending)
	}
	// What is on a new port, or was another device before, is first given the chance to say so.
	if !wasWrong && (checked || !connect || c.Port == nil) {
		// Only a stop shows that a device which nothing watches is still plugged in.
		s := c.usable()
		if err := c.stopIf(ctx, !connect && c.Port != nil && (s == nil || s.unwatched.Load())); !connect {
			return err
		}
	}
	err := c.Connect(ctx)
	return cmp.Or(err, c.stopIf(ctx, err != nil), c.openSocket()) // one that fails its checks is not watched either
}

// stopIf sends a stop if one is in doubt, or wanted anyway.
func (c *Connection) stopIf(ctx context.Context, anyway bool) error {
	if doubt, _ := c.state.Get(); doubt == nil && !anyway || ctx.Err() != nil {
		return ctx.Err()
	}
	if err := stop.Attempt(ctx, c.target()); !errors.Is(err, stop.ErrNotOpened) {
		return c.fault(err)
	}
	return nil
}
