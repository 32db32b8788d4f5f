package loop

import (
	"context"
	"fmt"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

// A Hand is a person who gives every call, with no model. It is told why the
// last call was refused or went wrong, or nil, and returns the next. The
// ending.Cause in its error ends the run.
type Hand func(ctx context.Context, last error) (action.Call, error)

// ErrSetAside is in what a Hand is told of a call that a pause has overtaken. Any others that it has queued are as stale.
var ErrSetAside error = ending.Because(ending.ActionRefused, "set aside for a pause")

// Once is a Hand that gives one call.
func Once(call action.Call) Hand {
	given := false
	return func(_ context.Context, last error) (action.Call, error) {
		switch {
		case !given:
			given = true
			return call, nil
		case last == nil:
			return call, ending.Because(ending.ActionDone, "%s is done", call)
		}
		return call, last
	}
}

// byHand holds each call to all that an operator's choice is held to. The
// devices are made live only once a call is on offer.
func (r *Run) byHand() error {
	var last error
	for live := false; ; {
		call, stale, err := r.nextCall(last, func() { live = false })
		if err != nil {
			return err
		}
		taken, refusal := r.offered(call)
		if refusal == nil && !live && !stale {
			if stale, err = r.awaitEnable(); err == nil && !stale {
				live, err = true, r.enable()
			}
			if err != nil {
				return err
			}
			taken, refusal = r.offered(call) // that took time
		}
		if stale {
			refusal = fmt.Errorf("%s was %w", call, ErrSetAside)
		}
		if last = refusal; refusal != nil {
			continue
		}
		r.steps++
		result, err := r.execute(taken.Decision, taken.execute)
		if err != nil {
			return err
		} else if !result.OK {
			last = ending.Because(ending.ActionFailed, "%s: %s", taken.Call, result.Text)
		}
	}
}

// nextCall takes up pauses while it waits, since an earlier call may have left an output on.
// A call that comes before a pause has ended is stale: it was given for a moment that has passed.
func (r *Run) nextCall(last error, afterPause func()) (call action.Call, stale bool, err error) {
	const period = 100 * time.Millisecond
	var given action.Call
	waiting, over := context.WithCancel(context.Background())
	go func() {
		defer over()
		var err error
		if given, err = callBounded(r.latch.Armed(), 0, func(ctx context.Context) (action.Call, error) { return r.config.Hand(ctx, last) }); err != nil {
			r.latch.Trip(ending.Of(err, ending.InternalError)) // which also ends a pause
		}
	}()
	for {
		select {
		case <-waiting.Done():
		case <-time.After(period):
		}
		paused, err := r.waitOutPauses()
		if paused {
			afterPause()
		}
		if err != nil {
			return call, false, err
		} else if waiting.Err() != nil {
			return given, paused, context.Cause(r.latch.Armed())
		}
	}
}

// offered checks a call on a new observation. A fault trips the latch, which ends the run.
func (r *Run) offered(call action.Call) (chosen, error) {
	seen, err := r.observe()
	if err != nil {
		return chosen{}, err
	} else if call.Action == "" { // which check takes for a resume
		return chosen{}, ending.Because(ending.ActionRefused, "the call names no action")
	}
	taken, err := r.check(call, seen)
	if err != nil {
		return taken, ending.Because(ending.ActionRefused, "%v%s", err, whyWithheld(call, seen))
	}
	return taken, nil
}

func whyWithheld(call action.Call, seen env.Observation) string {
	for _, w := range seen.Withheld {
		if w.Action == call.Action && (w.Param == "" || call.Params.Get(w.Param).String() == w.Value.String()) {
			return ": " + w.Why
		}
	}
	return ""
}
