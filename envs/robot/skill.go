package robot

import (
	"fmt"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// A skill is an action together with the means to offer it and carry it out.
type skill struct {
	action.Action
	bounds   []bounds // one for each of Params
	when     *formula.Expr
	expect   *formula.Expr
	steps    []step
	remember []note
}

// bounds are what limits a parameter's values at each step.
type bounds struct{ from, when *formula.Expr }

// questions is the most that the skill can add to a request.
func (s *skill) questions() int {
	count := len(s.Params)
	for _, param := range s.Params {
		if param.Optional {
			count++
		}
	}
	return count
}

// cost estimates the work of planning one combination of values.
func (s *skill) cost() int {
	const perStep = 10
	cost := len(s.Params)
	for _, condition := range s.conditions() {
		cost += condition.Cost()
	}
	for _, step := range s.steps {
		if cost += perStep; step.lasts != nil {
			cost += step.lasts.Cost()
		}
		for _, arg := range step.arguments {
			cost += arg.value.Cost() + len(arg.OneOf)/perStep
		}
	}
	for _, n := range s.remember {
		cost += n.key.Cost() + n.value.Cost()
	}
	return cost
}

func (s *skill) conditions() []*formula.Expr {
	conditions := []*formula.Expr{s.when}
	for _, b := range s.bounds {
		conditions = append(conditions, b.when)
	}
	return conditions
}

// allowed returns why a combination of values may not run now, or nil.
func (s *skill) allowed(source formula.Source) error {
	for _, condition := range s.conditions() {
		if err := condition.Require(source); err != nil {
			return err
		}
	}
	return nil
}

// ruledOut reports whether a condition is known to be false.
func (s *skill) ruledOut(source formula.Source) bool {
	return slices.ContainsFunc(s.conditions(), func(condition *formula.Expr) bool {
		holds, err := condition.Holds(source)
		return !holds && err == nil
	})
}

// plan checks a combination of values, and resolves every step for it.
func (s *skill) plan(source formula.Source, memory action.Fields) ([]command, error) {
	if err := s.allowed(source); err != nil {
		return nil, err
	}
	commands := make([]command, len(s.steps))
	for i, step := range s.steps {
		var err error
		if commands[i], err = step.resolve(source); err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
	}
	for _, n := range s.remember {
		if _, err := n.slot(source, memory); err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
	}
	return commands, nil
}

// A note is one entry of `remember`. Its errors read on from the action's name.
type note struct {
	at         conf.Node
	key, value formula.Template
}

// slot returns the part of memory that the note is for, as it stands.
func (n note) slot(source formula.Source, memory action.Fields) (action.Field, error) {
	key, err := n.key.Eval(source)
	if err != nil {
		return action.Field{}, fmt.Errorf("cannot work out what to remember: %w", err)
	}
	slot := action.Field{Name: key.String(), Value: memory.Get(key.String())}
	if slot.Value.IsNull() {
		return slot, fmt.Errorf("remembers %q, which memory does not have; %s", key, conf.Suggest(key.String(), fieldNames(memory)))
	}
	return slot, nil
}

// resolve returns what the note would store.
func (n note) resolve(source formula.Source, memory action.Fields) (action.Field, error) {
	slot, err := n.slot(source, memory)
	if err != nil {
		return slot, err
	}
	value, err := n.value.Eval(source)
	if err != nil {
		return slot, fmt.Errorf("cannot work out what to remember: %w", err)
	}
	if slot.Value, err = sameKind(slot, value); err != nil {
		return slot, fmt.Errorf("cannot remember that: %w", err)
	}
	return slot, nil
}

// try is resolve at load, where a value may be unknown and its kind still known.
func (n note) try(source formula.Source, memory action.Fields) error {
	slot, err := n.resolve(source, memory)
	if given, kept := n.value.Symbol(), formula.SymbolFor(slot.Value); err != nil && given.Typed && kept.Typed && !fits(given.Kind, kept.Kind) {
		return fmt.Errorf("remembers %s as %q, which holds %s; keep to the kind of its first value", given.Kind, slot.Name, kept.Kind)
	}
	return err
}

func fieldNames(fields action.Fields) []string {
	return namesOf(fields, func(field action.Field) string { return field.Name })
}
