// Package stop is the safety core beside the gate: the latch through which
// every actuation passes, the fan-out that stops the devices, and the monitor
// that watches the interlocks. It does no I/O of its own, so no disk, network
// or terminal can hold it up.
package stop

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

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
	keeping  atomic.Int32 // calls of Keep

	mu        sync.Mutex
	permit    context.Context
	revoke    context.CancelCauseFunc
	held      bool // a hold has stopped the devices, and is not lifted
	mayKeep   bool
	sparing   bool // all that has tripped it is a completed task, and devices may be kept
	overruled *ending.Cause
	latest    *round // nil until its first stop
	tripped   *round // the one that tripping it began
}

// A round is one stop of every target.
type round struct {
	ended  chan struct{}
	report Report
}

func (r *round) end(report Report) {
	r.report = report
	close(r.ended)
}

func (r *round) wait() Report {
	<-r.ended
	return r.report
}

func (r *round) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// NewLatch returns a latch that stops these targets.
func NewLatch(targets []Target) *Latch {
	l := &Latch{}
	for _, target := range targets {
		target.State, target.Stop = cmp.Or(target.State, new(State)), l.stopOf(target)
		l.targets = append(l.targets, target)
	}
	l.armed, l.disarm = context.WithCancelCause(context.Background())
	l.after, l.endAfter = context.WithCancelCause(context.Background())
	l.grant()
	return l
}

// stopOf is a target's stop under this latch. It takes the lock, so it cannot overtake the revoking of the permit.
func (l *Latch) stopOf(target Target) func(context.Context) error {
	return func(ctx context.Context) error {
		l.mu.Lock()
		sparing := l.sparing
		l.mu.Unlock()
		if sparing && target.Kept() && time.Now().Before(target.KeptUntil()) {
			return ErrKept
		}
		return target.Stop(ctx)
	}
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

func (l *Latch) trip(cause ending.Cause, byPerson bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	completed := cause.Reason.Status() == ending.Completed
	if l.armed.Err() == nil {
		l.sparing = l.mayKeep && completed && l.permit.Err() == nil // a hold spares nothing
		l.beginRound(cause)                                         // first, so that its attempts are run ahead of all that disarming wakes
		l.tripped = l.latest
		l.disarm(cause)
		return
	}
	overrules := !completed && l.endSparing()
	if overrules {
		l.overruled = new(cause)
	}
	// The steps that follow a stop are due once its first round has ended, and go on through a round that overrules a keep.
	again := byPerson && (l.latest.hasEnded() || l.tripped.hasEnded() && l.after.Err() == nil)
	if again {
		if l.endAfter(cause); !l.latest.hasEnded() {
			for _, target := range l.targets {
				target.State.markDoubt()
			}
		}
	}
	if again || overrules {
		l.beginRound(ending.Of(context.Cause(l.armed), cause.Reason))
	}
}

// beginRound is called with the lock held. It joins a round that is under way,
// since that goes on stopping whatever is in doubt.
func (l *Latch) beginRound(cause ending.Cause) {
	last, next := l.latest, &round{ended: make(chan struct{})}
	if l.latest = next; last != nil && !last.hasEnded() {
		joined := time.Now()
		go func() {
			report := last.wait()
			report.Cause = cause
			next.end(carryOn(report, l.targets, joined))
		}()
		return
	}
	finish := beginAll(cause, l.targets)
	go func() { next.end(finish()) }()
}

// SpareKept lets a completed task leave each target that is kept as it is. Any other cause
// stops those too, whenever it comes. The caller must go on watching them.
func (l *Latch) SpareKept() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mayKeep = true
}

// Overruled returns what has stopped a target that a completed task had spared, or nil.
func (l *Latch) Overruled() *ending.Cause {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.overruled
}

// endSparing reports whether a target was being spared. The doubt has a round that is under way stop it.
func (l *Latch) endSparing() (spared bool) {
	for _, target := range l.targets {
		if l.sparing && target.Kept() {
			target.State.markDoubt()
			spared = true
		}
	}
	l.sparing = false
	return spared
}

// Wait blocks until the latch has been tripped and its latest stop has ended.
func (l *Latch) Wait() Report { return l.awaitTrip().wait() }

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
	l.keeping.Add(1)
	defer l.keeping.Add(-1)
	return keepStopped(report, l.targets, nil, meanwhile)
}

// Hold revokes the permit and stops the devices, until lift is called. A hold
// that is not confirmed trips the latch.
func (l *Latch) Hold(cause ending.Cause) (report Report, lift func()) {
	l.mu.Lock()
	if l.revoke(cause); l.armed.Err() == nil {
		l.beginRound(cause)
	}
	latest := l.latest
	l.mu.Unlock()
	if report = latest.wait(); !report.Confirmed() {
		l.Trip(cause)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = true
	return report, l.grant
}

// checkHold returns a fault if a device is in doubt again while it is held, unless Keep is there to stop it.
func (l *Latch) checkHold() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	unkept := l.held && l.keeping.Load() == 0
	for _, target := range l.targets {
		if doubt, _ := target.State.Get(); unkept && doubt != nil {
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
