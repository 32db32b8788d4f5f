package robotfile

import (
	"fmt"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// mostKnownValues bounds the work, and the list that a person picks from.
const mostKnownValues = 32

// MemoryValues returns, for each key that holds text, its first value and what the
// actions can store there: a value that is written out, a fixed choice, or what another key holds.
func (f *File) MemoryValues() map[string][]string {
	known, all := map[string][]string{}, []action.Value{}
	learn := func(field action.Field) {
		if text := field.Value.String(); formula.SymbolFor(field.Value).Kind == driver.KindText &&
			len(known[field.Name]) < mostKnownValues && !slices.Contains(known[field.Name], text) {
			known[field.Name] = append(known[field.Name], text)
			if len(all) < mostKnownValues && !slices.Contains(all, field.Value) {
				all = append(all, field.Value)
			}
		}
	}
	for _, field := range f.Memory {
		learn(field)
	}
	for range 2 { // the second time, with the values that the first has found
		for _, held := range slices.Clone(all) {
			for _, a := range f.Actions {
				for _, n := range a.remember {
					for choice := range a.mostChoices() {
						if field, err := n.resolve(a.supposing(choice, held), f.Memory); err == nil {
							learn(field)
						}
					}
				}
			}
		}
	}
	return known
}

func (a *CompiledAction) mostChoices() int {
	most := 1
	for _, param := range a.Params {
		most = max(most, min(len(param.Options), mostKnownValues))
	}
	return most
}

// supposing is a source in which each parameter has its nth choice, and all of memory holds one value.
func (a *CompiledAction) supposing(choice int, held action.Value) formula.Source {
	return func(ref formula.Ref) (action.Value, error) {
		if ref.Group == MemoryGroup {
			return held, nil
		}
		for _, param := range a.Params {
			if ref == (formula.Ref{Name: param.Name}) && len(param.Options) > 0 {
				return param.Options[choice%len(param.Options)].Value, nil
			}
		}
		return action.Value{}, errAtRunTime
	}
}

// SameKind converts value to the kind that slot holds, which expressions rely on.
func SameKind(slot action.Field, value action.Value) (action.Value, error) {
	kind := formula.SymbolFor(slot.Value).Kind
	if single, ok := formula.ToDriver(value); ok {
		if converted, ok := single.As(kind); ok {
			return formula.FromDriver(converted), nil
		}
	}
	return slot.Value, fmt.Errorf("%s holds %s, and %q is not; keep to the kind of its first value", slot.Name, kind, value)
}

// fits reports whether a value of one kind can ever be stored as another.
func fits(given, kept driver.Kind) bool {
	return given == kept || given == driver.KindText || kept == driver.KindText
}
