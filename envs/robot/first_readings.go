package robot

import (
	"context"
	"fmt"
	"slices"
	"time"

	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/env"
)

const firstReadingsPeriod = 20 * time.Millisecond

// awaitFirstReadings holds the start while a reading that the run cannot do
// without has yet to come. A sensor that works sends one within its max_age.
// After that the run goes on, to meet it as it does any unknown value.
func (r *Robot) awaitFirstReadings(ctx context.Context) error {
	began, said := time.Now(), map[string]bool{}
	for {
		now := r.view()
		if now.readings.fault != nil {
			return now.readings.fault
		}
		awaited := r.awaited(now, time.Since(began))
		if len(awaited) == 0 {
			return nil
		}
		for _, g := range awaited {
			what := fmt.Sprintf("%s, %s at most: %s", g.ref, g.maxAge, g.unknown)
			if !said[what] {
				said[what] = true
				env.SayWaiting(ctx, what)
			}
		}
		select {
		case <-time.After(firstReadingsPeriod):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// awaited returns the readings that may still come, and whose absence would end
// the run: at an interlock, at an `until`, or with no action to offer.
func (r *Robot) awaited(now *view, waited time.Duration) []gauge {
	var due []gauge
	for _, d := range r.file.devices {
		for _, reading := range d.Readings {
			if g := now.readings.gauges[formula.Ref{Group: d.name, Name: reading.Name}]; g.awaited && waited < g.maxAge {
				due = append(due, g)
			}
		}
	}
	if len(due) == 0 {
		return nil
	}
	var needed []gauge
	need := func(e *formula.Expr) { needed = append(needed, now.gaugesUnder(e, map[string]bool{})...) }
	for _, interlock := range r.file.interlocks {
		need(interlock.expr)
	}
	stuck := !r.isDone(now)
	for _, s := range r.file.skills {
		if _, _, offered := s.offer(now); offered {
			stuck = false
			for _, step := range s.steps {
				need(step.until)
			}
		}
	}
	if stuck {
		return due
	}
	return slices.DeleteFunc(due, func(g gauge) bool { return !slices.Contains(needed, g) })
}
