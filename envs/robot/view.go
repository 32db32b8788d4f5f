package robot

import (
	"errors"
	"fmt"
	"slices"

	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
)

// unknownFact is what the model is told of a fact that cannot be worked out.
var unknownFact = action.Text("(unknown)")

// largestFacts bounds the facts together, at many times what a model is shown.
const largestFacts = 1 << 20

// A view is the robot at one moment: readings, memory, and the facts that
// follow from them. All that is decided together is decided on one view.
type view struct {
	readings moment
	memory   action.Fields
	facts    []named
	worked   map[string]outcome
	size     int // of the facts worked out so far
}

type outcome struct {
	value action.Value
	err   error
}

func (r *Robot) view() *view {
	return &view{readings: r.panel.now(), memory: r.memory.values(), facts: r.file.facts, worked: map[string]outcome{}}
}

// value is a formula.Source.
func (v *view) value(ref formula.Ref) (action.Value, error) {
	switch ref.Group {
	case "":
		return v.fact(ref.Name)
	case memoryGroup:
		return v.memory.Get(ref.Name), nil
	default:
		return v.readings.value(ref)
	}
}

func (v *view) fact(name string) (action.Value, error) {
	fact, worked := v.worked[name]
	if !worked {
		at := slices.IndexFunc(v.facts, func(fact named) bool { return fact.name == name })
		if at < 0 {
			return action.Value{}, fmt.Errorf("%s has no value", name)
		}
		fact.value, fact.err = v.facts[at].expr.Eval(v.value)
		if v.size += len(fact.value.String()); v.size > largestFacts {
			fact = outcome{err: fmt.Errorf("with it the facts' size %w of %d MiB; shorten them", formula.ErrLimit, largestFacts>>20)}
		}
		v.worked[name] = fact
	}
	return fact.value, fact.err
}

func (v *view) allFacts() action.Fields {
	facts := make(action.Fields, len(v.facts))
	for i, fact := range v.facts {
		value, err := v.fact(fact.name)
		if err != nil {
			value = unknownFact
		}
		facts[i] = action.Field{Name: fact.name, Value: value}
	}
	return facts
}

// pastLimit returns the fault of the first expression that builds too much. Unlike
// a stale reading, that is the file's mistake, and "(unknown)" would hide it.
func (v *view) pastLimit(texts []named, done *formula.Expr) (fault error) {
	check := func(name string, err error) {
		if fault == nil && errors.Is(err, formula.ErrLimit) {
			fault = ending.Because(ending.EnvironmentError, "%s: %v", name, err)
		}
	}
	for _, fact := range v.facts {
		_, err := v.fact(fact.name)
		check(fact.name, err)
	}
	for _, text := range texts {
		_, err := text.expr.Eval(v.value)
		check(text.name, err)
	}
	_, err := done.Holds(v.value)
	check("done", err)
	return fault
}

// gaugesUnder returns the readings that an expression rests on, through its facts too.
func (v *view) gaugesUnder(e *formula.Expr, visited map[string]bool) (under []gauge) {
	for _, ref := range e.Refs() {
		if g, isReading := v.readings.gauges[ref]; isReading {
			under = append(under, g)
		}
		for _, fact := range v.facts {
			if ref == (formula.Ref{Name: fact.name}) && !visited[fact.name] {
				visited[fact.name] = true
				under = append(under, v.gaugesUnder(fact.expr, visited)...)
			}
		}
	}
	return under
}

// advice returns what a driver says to do about a condition that is known to be false, or "".
func (v *view) advice(condition *formula.Expr) string {
	if _, err := condition.Holds(v.value); err != nil {
		return ""
	}
	for _, g := range v.gaugesUnder(condition, map[string]bool{}) {
		if g.advice != "" {
			return "; " + g.advice
		}
	}
	return ""
}

// withParams puts an action's values in front of a source.
func withParams(params action.Fields, rest formula.Source) formula.Source {
	return func(ref formula.Ref) (action.Value, error) {
		if value := params.Get(ref.Name); ref.Group == "" && !value.IsNull() {
			return value, nil
		}
		return rest(ref)
	}
}
