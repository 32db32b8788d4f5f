// Package stop is the safety core beside the gate: the latch through which
// every actuation passes, the fan-out that stops the devices, and the monitor
// that watches the interlocks. It does no I/O of its own, so no disk, network
// or terminal can hold it up.
package stop

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/runtime/ending"
)

// A Latch permits actuation until it is tripped, and never again.
//
// The permit is a context. Drivers check it while they hold their wire, just
// before each write, and it is cancelled before any stop is sent. So a command
// either reaches its device ahead of the stop, or not at all.
//
// A hold is the one stop that can be lifted: it waits for a person's choice.
// Every permit descends from one context that Trip cancels, so lifting a hold
// cannot lift anything else, whichever comes first.
type Latch struct {
	targets  []Target
	armed    context.Context
	disarm   context.CancelCauseFunc
	after    context.Context
	endAfter context.CancelCauseFunc
	stopping *semaphore.Weighted // one stop at a time
	sparing  atomic.Bool         // all that has tripped it is a completed task, and devices may be kept

	mu        sync.Mutex
	permit    context.Context
	revoke    context.CancelCauseFunc
	held      bool // a hold has stopped the devices, and is not lifted
	mayKeep   bool
	overruled *ending.Cause
	latest    *round // nil until it is tripped
}

// A round is one stop of every target.
type round struct {
	ended  chan struct{}
	report Report
}

// NewLatch returns a latch that stops these targets.
func NewLatch(targets []Target) *Latch {
	l := &Latch{targets: targets, stopping: semaphore.NewWeighted(1)}
	l.armed, l.disarm = context.WithCancelCause(context.Background())
	l.after, l.endAfter = context.WithCancelCause(context.Background())
	l.grant()
	return l
}

// Permit returns the context under which all actuation must run. From then on,
// no target is known to be stopped.
func (l *Latch) Permit() context.Context {
	l.mu.Lock()
	permit := l.permit
	l.mu.Unlock()
	for _, target := range l.targets {
		target.State.permit(permit)
	}
	return permit
}

// AfterStop returns the permit of the steps that follow the stop, which move nothing.
func (l *Latch) AfterStop() context.Context { return l.after }

// Armed returns a context that lasts through holds, until the latch is tripped.
// It is for what observes, and for what waits.
func (l *Latch) Armed() context.Context { return l.armed }

// Trip revokes the permit for good, and starts the stop. It waits for no device, and
// may be called from anywhere, any number of times. The first cause is kept.
func (l *Latch) Trip(cause ending.Cause) { l.trip(cause, false) }

// Stop is Trip for a person. One that comes once the stop has ended is sent
// again, and ends the steps that follow the stop.
func (l *Latch) Stop(cause ending.Cause) { l.trip(cause, true) }

func (l *Latch) trip(cause ending.Cause, again bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	completed := cause.Reason.Status() == ending.Completed
	if last := l.latest; last == nil {
		l.sparing.Store(l.mayKeep && completed)
	} else if overruled := !completed && l.endSparing(); overruled || again && (last.hasEnded() || l.overruled != nil && l.after.Err() == nil) {
		if overruled {
			l.overruled = new(cause)
		}
		if again {
			l.endAfter(cause)
		}
		cause = ending.Of(context.Cause(l.armed), cause.Reason)
	} else {
		return
	}
	next := &round{ended: make(chan struct{})}
	l.latest = next
	l.disarm(cause)
	if len(l.targets) == 0 || !l.stopping.TryAcquire(1) { // it has to wait for another stop
		go func() { next.end(l.stopAll(cause)) }()
		return
	}
	// The first attempts go out from here. What sees them through starts once one has answered, or is slow to.
	first := make(chan []attempt, 1)
	follow := sync.OnceFunc(func() {
		go func() {
			report := keepStopped(Report{Cause: cause}, l.targets, <-first, nil)
			l.stopping.Release(1)
			next.end(report)
		}()
	})
	time.AfterFunc(time.Millisecond, follow)
	first <- beginAll(l.targets, follow)
}

func (r *round) end(report Report) {
	r.report = report
	close(r.ended)
}

// SpareKept lets a completed task leave each target that is kept as it is. Any other cause
// stops those too, whenever it comes. The caller must go on watching them.
func (l *Latch) SpareKept() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mayKeep, l.targets = true, slices.Clone(l.targets)
	for i, target := range l.targets {
		l.targets[i].Stop = func(ctx context.Context) error {
			if l.sparing.Load() && target.Kept() && time.Now().Before(target.KeptUntil()) {
				return ErrKept
			}
			return target.Stop(ctx)
		}
	}
}

// Overruled returns what has stopped a target that a completed task had spared, or nil.
func (l *Latch) Overruled() *ending.Cause {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.overruled
}

// endSparing reports whether a target was being spared. The doubt has a round that is under way stop it.
func (l *Latch) endSparing() (spared bool) {
	if l.sparing.Swap(false) {
		for _, target := range l.targets {
			if target.Kept() {
				target.State.markDoubt(ErrPending)
				spared = true
			}
		}
	}
	return spared
}

func (r *round) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// Wait blocks until the latch has been tripped and its latest stop has ended.
func (l *Latch) Wait() Report {
	latest := l.awaitTrip()
	<-latest.ended
	return latest.report
}

// Cause blocks until the latch has been tripped, and returns why. It gives the stop
// a moment to go out, since whoever asks is about to compete with it for the processor.
func (l *Latch) Cause() ending.Cause {
	select {
	case <-l.awaitTrip().ended:
	case <-time.After(time.Millisecond):
	}
	return ending.Of(context.Cause(l.armed), ending.InternalError)
}

func (l *Latch) awaitTrip() *round {
	<-l.armed.Done()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// Keep runs meanwhile, which may be nil, and stops again each device that is in doubt after
// it has confirmed, as by a call that ended late. It returns the report brought up to date.
func (l *Latch) Keep(report Report, meanwhile func()) Report {
	return keepStopped(report, l.targets, nil, meanwhile)
}

// Hold revokes the permit and stops the devices, until lift is called. A hold
// that is not confirmed trips the latch.
func (l *Latch) Hold(cause ending.Cause) (report Report, lift func()) {
	l.mu.Lock()
	l.revoke(cause)
	l.mu.Unlock()
	if report = l.stopAll(cause); !report.Confirmed() {
		l.Trip(cause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = true
	return report, l.grant
}

// checkHold returns a fault if a device is in doubt again while it is held, since nothing else would stop it.
func (l *Latch) checkHold() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, target := range l.targets {
		if doubt, _ := target.State.Get(); l.held && doubt != nil {
			return ending.Because(ending.DeviceError, "%s may have acted since its stop; check it, and its driver", target.Name)
		}
	}
	return nil
}

func (l *Latch) grant() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = false
	l.permit, l.revoke = context.WithCancelCause(l.armed)
}

func (l *Latch) stopAll(cause ending.Cause) Report {
	_ = l.stopping.Acquire(context.Background(), 1) // nothing may cancel a stop, so it cannot fail
	defer l.stopping.Release(1)
	return All(cause, l.targets)
}
