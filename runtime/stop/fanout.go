package stop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"s1edge/runtime/ending"
)

const (
	// AttemptDeadline is the time that a device has to confirm one attempt:
	// enough for a servo to brake or a board to reply, many times over.
	AttemptDeadline = 500 * time.Millisecond
	// Patience is how long a stop is retried. It covers a USB device that
	// drops off its bus and enumerates again.
	Patience = 5 * time.Second
	// HeadStart was how long bookkeeping waited once a stop had begun.
	//
	// Deprecated: nothing uses it.
	HeadStart = 3 * time.Millisecond
	// retryPause keeps an attempt that fails at once from spinning.
	retryPause = 20 * time.Millisecond
)

var (
	// ErrNotOpened is a target's answer when it has nothing to stop: its device is
	// not connected and cannot act, or is only being read.
	ErrNotOpened = errors.New("not opened")
	// ErrKept is the outcome of a target that a completed task has left as it is.
	ErrKept = errors.New("kept")
	// ErrHung is an attempt whose Stop did not return.
	ErrHung = errors.New("its driver did not return from the stop")
)

// A Target is a device to stop.
type Target struct {
	Name string
	// Stop returns nil once the device is confirmed stopped.
	Stop func(ctx context.Context) error
	// Boot adds to Patience, for a device that is deaf for a while after its port opens.
	Boot time.Duration
	// State, if set, is kept up to date by each attempt.
	State *State
	// KeptUntil, if set, returns until when a completed task may leave the device as it is.
	// That is zero once it has confirmed a stop.
	KeptUntil func() time.Time
}

// Kept reports whether the device may still be as a task has left it.
func (t Target) Kept() bool { return t.KeptUntil != nil && !t.KeptUntil().IsZero() }

// A Report says how a stop went.
type Report struct {
	Cause   ending.Cause
	Devices []Outcome
	began   time.Time
}

// An Outcome says how one device took a stop.
type Outcome struct {
	Device   string
	Latency  time.Duration // from the start of the stop to the end of its last attempt
	Attempts int
	Err      error // of the last attempt
}

// Confirmed reports whether the device is known not to be moving on our account.
func (o Outcome) Confirmed() bool { return Confirmed(o.Err) }

// Confirmed is Outcome.Confirmed for the result of one attempt.
func Confirmed(attempt error) bool {
	return attempt == nil || errors.Is(attempt, ErrNotOpened) || errors.Is(attempt, ErrKept)
}

// Confirmed reports whether every device confirmed.
func (r Report) Confirmed() bool {
	return !slices.ContainsFunc(r.Devices, func(o Outcome) bool { return !o.Confirmed() })
}

// All stops every target at once, so that none waits on another. It takes no
// context, because nothing may cancel a stop.
func All(cause ending.Cause, targets []Target) Report { return beginAll(cause, targets)() }

// beginAll starts a stop, and returns what sees it through.
func beginAll(cause ending.Cause, targets []Target) (finish func() Report) {
	report, first := Report{Cause: cause, began: time.Now()}, map[int]attempt{}
	for i, target := range targets {
		first[i] = begin(context.Background(), target)
	}
	return func() Report { return keepStopped(report, targets, first, nil) }
}

// carryOn follows a stop that another has joined, and gives what has not confirmed the rest of that one's patience.
func carryOn(report Report, targets []Target, joined time.Time) Report {
	first := map[int]attempt{}
	for i, outcome := range report.Devices {
		if !outcome.Confirmed() {
			first[i] = attempt{joined, begin(context.Background(), targets[i]).wait}
		}
	}
	return keepStopped(report, targets, first, nil)
}

// keepStopped sees through the first attempts, which are by target, and runs meanwhile, which may be nil.
// A target that is put in doubt after it has confirmed is stopped again. Once that work has ended, all such
// stops of one target share one patience, so that restarts cannot keep it going. One that has been given up
// on is tried for as long as anything else goes on, and then once more if it has a doubt that no attempt has met.
func keepStopped(report Report, targets []Target, first map[int]attempt, meanwhile func()) Report {
	outcomes := make([]Outcome, len(targets))
	busy := map[int]bool{} // with whether the others are tried for as long
	ended := make(chan int)
	start := func(i int, prolongs bool, work func()) {
		busy[i] = prolongs
		go func() { work(); ended <- i }()
	}
	report.began = cmp.Or(report.began, time.Now())
	await := func(i int, next attempt) (confirmed bool) {
		err := next.wait()
		outcomes[i] = Outcome{targets[i].Name, time.Since(report.began), outcomes[i].Attempts + 1, err}
		return Confirmed(err)
	}
	stop := func(i int, first attempt) {
		start(i, true, func() { withRetries(targets[i], first, func(next attempt) bool { return await(i, next) }) })
	}
	copy(outcomes, report.Devices)
	for i, first := range first {
		stop(i, first)
	}
	if meanwhile != nil {
		start(len(targets), true, meanwhile)
	}
	asked, lastPatience, hadLast := maps.Clone(busy), map[int]time.Time{}, map[int]bool{}
	for paused := false; ; {
		prolonged := slices.Contains(slices.Collect(maps.Values(busy)), true)
		for i, target := range targets {
			if _, isBusy := busy[i]; isBusy {
				continue
			}
			doubt, _ := target.State.Get()
			lost := doubt != nil && outcomes[i].Confirmed()
			if lost {
				outcomes[i].Err = doubt
			}
			switch since := cmp.Or(lastPatience[i], time.Now()); {
			case lost && time.Since(since) < Patience+target.Boot:
				if stop(i, attempt{since, begin(context.Background(), target).wait}); len(asked) == 0 {
					lastPatience[i] = since
				}
			case errors.Is(outcomes[i].Err, ErrKept) && !target.Kept(): // it has confirmed a stop since
				outcomes[i].Err = nil
			case outcomes[i].Confirmed():
			case prolonged && paused, !prolonged && target.State.untried() && !hadLast[i]:
				hadLast[i] = !prolonged
				start(i, false, func() { await(i, begin(context.Background(), target)) })
			}
		}
		if len(busy) == 0 {
			return Report{report.Cause, outcomes, report.began}
		}
		select {
		case i := <-ended:
			delete(busy, i)
			delete(asked, i)
			paused = false
		case <-time.After(retryPause):
			paused = true
		}
	}
}

// withRetries gives await the first attempt, and then more, until one is confirmed or the patience is spent.
func withRetries(target Target, first attempt, await func(attempt) (confirmed bool)) {
	for next := first; !await(next) && time.Since(first.began) < Patience+target.Boot; next = begin(context.Background(), target) {
		time.Sleep(retryPause)
	}
}

// Attempt tries a stop once. It survives a Stop that panics or never returns.
// One that ctx cuts short is recorded as ErrCalledOff at worst, unless it hangs.
func Attempt(ctx context.Context, target Target) error { return begin(ctx, target).wait() }

// An attempt is under way.
type attempt struct {
	began time.Time
	wait  func() error
}

func begin(ctx context.Context, target Target) attempt {
	limited, cancel := context.WithTimeout(ctx, AttemptDeadline)
	answered, before, began := make(chan error, 1), target.State.beginAttempt(), time.Now()
	go func() { answered <- ending.Catch(func() error { return target.Stop(limited) }) }()
	return attempt{began, func() (err error) {
		defer cancel()
		select {
		case err = <-answered:
		case <-time.After(AttemptDeadline + retryPause - time.Since(began)): // the pause lets it give its own reason
			err = ErrHung
		}
		if ctx.Err() != nil && !errors.Is(err, ErrHung) {
			target.State.recordCalledOff(err, before)
			return err
		}
		return target.State.recordAttempt(err, before)
	}}
}
