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

func (k *keep) renew(lasts time.Duration, expire func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.expiry != nil {
		k.expiry.Stop()
	}
	k.until, k.renews, k.expiry = time.Now().Add(lasts), k.renews+1, time.AfterFunc(lasts, expire)
}

// renewKeep comes before each operation of a task that switches a device with `keeps`.
func (c *Connection) renewKeep() {
	c.keep.renew(c.Keeps, c.expireKeep)
	c.onStopLimit.beforeStop()() // the task's time takes its place
}

// expireKeep leaves the device's State alone, since a run may have leave to switch it on again.
// A failure is a fault, whose stop does the retrying.
func (c *Connection) expireKeep() {
	if err := stop.Attempt(context.Background(), stop.Target{Stop: c.stop}); !stop.Confirmed(err) {
		err = fmt.Errorf("it has been kept for its %s, and did not confirm the stop: %w", c.Keeps, err)
		c.set.Readings.Raise(c.fault(err))
		c.doubt(err)
	}
}

// raiseIfKept comes before a doubt, whose stop would end the keep, and with it the watch for faults.
func (c *Connection) raiseIfKept(fault error) {
	if !c.keep.get().IsZero() {
		c.set.Readings.Raise(c.fault(fault))
	}
}
