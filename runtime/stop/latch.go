// Package stop is the safety core beside the gate: the latch through which
// every actuation passes, the fan-out that stops the devices, and the monitor
// that watches the interlocks. It does no I/O of its own, so no disk, network
// or terminal can hold it up.
package stop

import (
	"context"
	"sync"

	"s1edge/runtime/ending"
)

// A Latch permits actuation until it is tripped, and never again.
//
// The permit is a context. Drivers check it while they hold their wire, just
// before each write, and Trip cancels it before any stop is sent. So a command
// either reaches its device ahead of the stop, or not at all.
type Latch struct {
	targets []Target
	permit  context.Context
	revoke  context.CancelCauseFunc
	once    sync.Once
	stopped chan struct{}
	report  Report
}

// NewLatch returns a latch that stops these targets when it is tripped.
func NewLatch(targets []Target) *Latch {
	permit, revoke := context.WithCancelCause(context.Background())
	return &Latch{targets: targets, permit: permit, revoke: revoke, stopped: make(chan struct{})}
}

// Permit returns the context under which all actuation must run.
func (l *Latch) Permit() context.Context { return l.permit }

// Trip revokes the permit and starts the stop. It does not block, and may be
// called from anywhere, any number of times. The first cause is kept.
func (l *Latch) Trip(cause ending.Cause) {
	l.once.Do(func() {
		l.revoke(cause)
		go func() {
			l.report = All(cause, l.targets)
			close(l.stopped)
		}()
	})
}

// Wait blocks until the latch has been tripped and its stop has ended.
func (l *Latch) Wait() Report {
	<-l.stopped
	return l.report
}
