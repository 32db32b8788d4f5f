package device

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"s1edge/runtime/stop"
)

// A keep is the time for which a device with `keeps` may stay as its last operation left it.
type keep struct {
	mu     sync.Mutex
	until  time.Time // zero once a stop is confirmed
	renews int
	expiry *time.Timer
}

func (k *keep) get() time.Time {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.until
}

func (k *keep) inForce() bool { return time.Now().Before(k.get()) }

func (set *Set) keepsAny() bool {
	return slices.ContainsFunc(set.Connections, func(c *Connection) bool { return c.keep.inForce() })
}

// cutShort is for a fault, after which only a stop says how the device stands.
func (k *keep) cutShort() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.until.IsZero() {
		k.until = time.Now()
	}
}

// beforeStop returns what to call once that stop is confirmed. An operation that has come between keeps its own time.
func (k *keep) beforeStop() (confirmed func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	renews := k.renews
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.renews == renews && k.expiry != nil {
			k.until = time.Time{}
			k.expiry.Stop()
		}
	}
}

// renewKeep comes before each operation that switches a device with `keeps`. A step of on_stop
// is held to the same time, but it neither makes the device kept nor extends a keep.
func (c *Connection) renewKeep(onStop bool) {
	c.keep.mu.Lock()
	defer c.keep.mu.Unlock()
	if !onStop {
		c.keep.until = time.Now().Add(c.Keeps)
	} else if !c.keep.until.IsZero() {
		return
	}
	if c.keep.expiry != nil {
		c.keep.expiry.Stop()
	}
	c.keep.renews++
	c.keep.expiry = time.AfterFunc(c.Keeps, func() {
		// Without its State, since a run may have leave to switch it on again. A failure is a fault, whose stop does the retrying.
		if err := stop.Attempt(context.Background(), stop.Target{Stop: c.stop}); !(stop.Outcome{Err: err}).Confirmed() {
			err = fmt.Errorf("it has been kept for its %s, and did not confirm the stop: %w", c.Keeps, err)
			c.set.Readings.Raise(c.fault(err))
			c.doubt(err)
		}
	})
}

// raiseIfKept comes before a doubt, whose stop would end the keep, and with it the watch for faults.
func (c *Connection) raiseIfKept(fault error) {
	if !c.keep.get().IsZero() {
		c.set.Readings.Raise(c.fault(fault))
	}
}
