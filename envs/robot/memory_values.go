package robot

import (
	"errors"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// mostKnownValues bounds the work, and the list that a person picks from.
const mostKnownValues = 32

// memoryValues returns, for each key that holds text, its first value and what the
// actions can store there: a value that is written out, a fixed choice, or what another key holds.
func (f *File) memoryValues() map[string][]string {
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
	for _, field := range f.memory {
		learn(field)
	}
	for range 2 { // the second time, with the values that the first has found
		for _, held := range slices.Clone(all) {
			for _, s := range f.skills {
				for _, n := range s.remember {
					for choice := range s.mostChoices() {
						if field, err := n.resolve(s.supposing(choice, held), f.memory); err == nil {
							learn(field)
						}
					}
				}
			}
		}
	}
	return known
}

func (s *skill) mostChoices() int {
	most := 1
	for _, param := range s.Params {
		most = max(most, min(len(param.Options), mostKnownValues))
	}
	return most
}

// supposing is a source in which each parameter has its nth choice, and all of memory holds one value.
func (s *skill) supposing(choice int, held action.Value) formula.Source {
	return func(ref formula.Ref) (action.Value, error) {
		if ref.Group == memoryGroup {
			return held, nil
		}
		for _, param := range s.Params {
			if ref == (formula.Ref{Name: param.Name}) && len(param.Options) > 0 {
				return param.Options[choice%len(param.Options)].Value, nil
			}
		}
		return action.Value{}, errors.New("only a run can tell")
	}
}
