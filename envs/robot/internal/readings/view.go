package readings

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

// largestFacts bounds the facts together, at many times what a model is shown.
const largestFacts = 1 << 20

// A View is the robot at one instant: readings, memory, and the facts that
// follow from them. All that is decided together is decided on one view.
type View struct {
	Readings Snapshot
	Memory   action.Fields
	file     *robotfile.File
	facts    map[string]outcome // those worked out so far
	size     int                // of those
}

type outcome struct {
	value action.Value
	err   error
}

// NewView returns a view in which each fact is worked out when it is first needed.
func NewView(file *robotfile.File, readings Snapshot, memory action.Fields) *View {
	return &View{Readings: readings, Memory: memory, file: file, facts: map[string]outcome{}}
}

// Value is a formula.Source.
func (v *View) Value(ref formula.Ref) (action.Value, error) {
	switch ref.Group {
	case "":
		return v.fact(ref.Name)
	case robotfile.MemoryGroup:
		return v.Memory.Get(ref.Name), nil
	default:
		return v.Readings.Value(ref)
	}
}

func (v *View) fact(name string) (action.Value, error) {
	fact, worked := v.facts[name]
	if !worked {
		at := slices.IndexFunc(v.file.Facts, func(fact robotfile.Named) bool { return fact.Name == name })
		if at < 0 {
			return action.Value{}, fmt.Errorf("%s has no value", name)
		}
		fact.value, fact.err = v.file.Facts[at].Expr.Eval(v.Value)
		if v.size += len(fact.value.String()); v.size > largestFacts {
			fact = outcome{err: fmt.Errorf("with it the facts' size %w of %d MiB; shorten them", formula.ErrLimit, largestFacts>>20)}
		}
		v.facts[name] = fact
	}
	return fact.value, fact.err
}

// Facts returns every fact, as the model is told it.
func (v *View) Facts() action.Fields {
	facts := make(action.Fields, len(v.file.Facts))
	for i, fact := range v.file.Facts {
		value, err := v.fact(fact.Name)
		if err != nil {
			value = robotfile.UnknownFact
		}
		facts[i] = action.Field{Name: fact.Name, Value: value}
	}
	return facts
}

// PastLimit returns the fault of the first expression that builds too much. Unlike
// a stale reading, that is the file's mistake, and "(unknown)" would hide it.
func (v *View) PastLimit(done *formula.Expr) (fault error) {
	check := func(name string, err error) {
		if fault == nil && errors.Is(err, formula.ErrLimit) {
			fault = ending.Because(ending.EnvironmentError, "%s: %v", name, err)
		}
	}
	for _, fact := range v.file.Facts {
		_, err := v.fact(fact.Name)
		check(fact.Name, err)
	}
	for _, text := range v.file.Texts {
		_, err := text.Expr.Eval(v.Value)
		check(text.Name, err)
	}
	_, err := done.Holds(v.Value)
	check("done", err)
	return fault
}

// readingsUnder returns the readings that an expression rests on, through its facts too.
func (v *View) readingsUnder(e *formula.Expr, visited map[string]bool) (under []entry) {
	for _, ref := range e.Refs() {
		if r, isReading := v.Readings.latest[ref]; isReading {
			under = append(under, r)
		}
		for _, fact := range v.file.Facts {
			if ref == (formula.Ref{Name: fact.Name}) && !visited[fact.Name] {
				visited[fact.Name] = true
				under = append(under, v.readingsUnder(fact.Expr, visited)...)
			}
		}
	}
	return under
}

// CheckInterlocks returns a device's fault, or the first interlock that does not hold.
func (v *View) CheckInterlocks() error {
	if v.Readings.Fault != nil {
		return v.Readings.Fault
	}
	for _, interlock := range v.file.Interlocks {
		if err := v.require(interlock); err != nil {
			return err
		}
	}
	return nil
}

// Breached returns the first interlock that is known not to hold.
func (v *View) Breached() error {
	for _, interlock := range v.file.Interlocks {
		if holds, unknown := interlock.Expr.Holds(v.Value); !holds && unknown == nil {
			return v.require(interlock)
		}
	}
	return nil
}

func (v *View) require(interlock robotfile.Named) error {
	if err := interlock.Expr.Require(v.Value); err != nil {
		return ending.Because(ending.Interlock, "interlock %s: %v%s", interlock.Name, err, v.Advice(interlock.Expr))
	}
	return nil
}

// IsDone is false for a `done` that cannot be worked out: success is measured.
func (v *View) IsDone(done *formula.Expr) bool { return done != nil && done.Require(v.Value) == nil }

// Advice returns what a driver says to do about a condition that is known to be false, or "".
func (v *View) Advice(condition *formula.Expr) string {
	if _, err := condition.Holds(v.Value); err != nil {
		return ""
	}
	for _, r := range v.readingsUnder(condition, map[string]bool{}) {
		if r.advice != "" {
			return "; " + r.advice
		}
	}
	return ""
}

// Texts returns the long texts.
func (v *View) Texts() []env.Text {
	var all []env.Text
	for _, text := range v.file.Texts {
		value, err := text.Expr.Eval(v.Value)
		if err != nil {
			value = robotfile.UnknownFact
		}
		all = append(all, env.Text{Name: text.Name, Body: asLines(value)})
	}
	return all
}

// asLines gives each item of a list a line, since a text is split at line ends.
func asLines(value action.Value) string {
	encoded, _ := value.MarshalJSON()
	var items []action.Value
	if json.Unmarshal(encoded, &items) != nil {
		return value.String()
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = item.String()
	}
	return strings.Join(lines, "\n")
}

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
