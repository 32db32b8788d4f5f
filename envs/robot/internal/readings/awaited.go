package readings

import (
	"fmt"
	"slices"
	"time"

	"s1edge/envs/robot/internal/formula"
)

// Awaited describes the readings that may still come, and whose absence would end
// the run: at an interlock, at an `until`, or with no action to offer.
func (v *View) Awaited(done *formula.Expr, waited time.Duration) (awaited []string) {
	var due []entry
	for _, d := range v.file.Devices {
		for _, reading := range d.Readings {
			if r := v.Readings.latest[formula.Ref{Group: d.Name, Name: reading.Name}]; r.awaited && waited < r.maxAge {
				due = append(due, r)
			}
		}
	}
	if len(due) == 0 {
		return nil
	}
	var needed []entry
	need := func(e *formula.Expr) { needed = append(needed, v.readingsUnder(e, map[string]bool{})...) }
	for _, interlock := range v.file.Interlocks {
		need(interlock.Expr)
	}
	stuck := !v.IsDone(done)
	for _, a := range v.file.Actions {
		if _, _, offered := a.Offer(v.Value, v.Memory); offered {
			stuck = false
			for _, step := range a.Do {
				need(step.Until)
			}
		}
	}
	for _, r := range due {
		if stuck || slices.Contains(needed, r) {
			awaited = append(awaited, fmt.Sprintf("%s, %s at most: %s", r.ref, r.maxAge, r.unknown))
		}
	}
	return awaited
}
