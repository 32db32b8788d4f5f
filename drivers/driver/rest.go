package driver

import (
	"context"
	"sync"
	"time"
)

// A Rest is the time between runs, when no reading can stop anything. A Watch
// may then look less often, as long as its readings stay within their MaxAge.
// A nil Rest is never on.
type Rest struct {
	mu   sync.Mutex
	over chan struct{} // nil unless it is on
}

// Set is for the runtime, which ends a rest before a run touches any device.
func (r *Rest) Set(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if on && r.over == nil {
		r.over = make(chan struct{})
	} else if !on && r.over != nil {
		close(r.over)
		r.over = nil
	}
}

// On reports whether the robot is between runs.
func (r *Rest) On() bool { return r.end() != nil }

// Nap waits for so long during a rest, and no longer than the rest or ctx.
func (r *Rest) Nap(ctx context.Context, length time.Duration) {
	if over := r.end(); over != nil {
		select {
		case <-over:
		case <-ctx.Done():
		case <-time.After(length):
		}
	}
}

func (r *Rest) end() <-chan struct{} {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.over
}
