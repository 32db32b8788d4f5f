package robotfile

import (
	"fmt"
	"slices"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

// A CompiledAction is an action together with the means to offer it and carry it out.
type CompiledAction struct {
	action.Action
	bounds   []bounds // one for each of Params
	when     *formula.Expr
	expect   *formula.Expr
	Do       []Step
	remember []memoryWrite
}

// bounds are what limits a parameter's values at each step.
type bounds struct{ from, when *formula.Expr }

// cost estimates the work of planning one combination of values.
func (a *CompiledAction) cost() int {
	const perStep = 10
	cost := len(a.Params)
	for _, condition := range a.conditions() {
		cost += condition.Cost()
	}
	for _, step := range a.Do {
		if cost += perStep; step.lasts != nil {
			cost += step.lasts.Cost()
		}
		for _, arg := range step.arguments {
			cost += arg.value.Cost() + len(arg.OneOf)/perStep
		}
	}
	for _, n := range a.remember {
		cost += n.key.Cost() + n.value.Cost()
	}
	return cost
}

func (a *CompiledAction) conditions() []*formula.Expr {
	conditions := []*formula.Expr{a.when}
	for _, b := range a.bounds {
		conditions = append(conditions, b.when)
	}
	return conditions
}

// ruledOut reports whether a condition is known to be false.
func (a *CompiledAction) ruledOut(source formula.Source) bool {
	return slices.ContainsFunc(a.conditions(), func(condition *formula.Expr) bool {
		holds, err := condition.Holds(source)
		return !holds && err == nil
	})
}

// allowed returns which of the file's conditions a combination of values fails, or nil.
func (a *CompiledAction) allowed(source formula.Source) error {
	for _, condition := range a.conditions() {
		if err := condition.Require(source); err != nil {
			return err
		}
	}
	return nil
}

// plan checks a combination of values, and resolves every step for it.
func (a *CompiledAction) plan(source formula.Source, memory action.Fields) ([]Command, error) {
	if err := a.allowed(source); err != nil {
		return nil, err
	}
	var commands []Command
	for _, step := range a.Do {
		if !step.isPicked(source) {
			continue
		}
		command, err := step.Resolve(source)
		if err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
		commands = append(commands, command)
	}
	for _, n := range a.remember {
		if _, err := n.slot(source, memory); err != nil {
			return nil, fmt.Errorf("it %w", err)
		}
	}
	return commands, planPaths(commands, source)
}

// planPaths has each device that can plan follow its commands, from where it now stands.
func planPaths(commands []Command, source formula.Source) (err error) {
	planners := map[*Device]driver.Planner{}
	for _, c := range commands {
		if c.Device == nil || c.Device.Plan == nil {
			continue
		}
		if planners[c.Device] == nil {
			if planners[c.Device], err = c.Device.Plan(func(reading string) (driver.Value, error) {
				value, err := source(formula.Ref{Group: c.Device.Name, Name: reading})
				single, _ := formula.ToDriver(value)
				return single, err
			}); err != nil {
				return err
			}
		}
		if err := planners[c.Device](c.Operation.Name, c.Args); err != nil {
			return fmt.Errorf("%s: %w", c.Name(), err)
		}
	}
	return nil
}

// A memoryWrite is one entry of `remember`. Its errors read on from the action's name.
type memoryWrite struct {
	at         conf.Node
	key, value formula.Template
}

// slot returns the part of memory that the entry is for, as it stands.
func (n memoryWrite) slot(source formula.Source, memory action.Fields) (action.Field, error) {
	key, err := n.key.Eval(source)
	if err != nil {
		return action.Field{}, fmt.Errorf("cannot work out what to remember: %w", err)
	}
	slot := action.Field{Name: key.String(), Value: memory.Get(key.String())}
	if slot.Value.IsNull() {
		return slot, fmt.Errorf("remembers %q, which memory does not have; %s", key, conf.Suggest(key.String(), FieldNames(memory)))
	}
	return slot, nil
}

// resolve returns what the entry would store.
func (n memoryWrite) resolve(source formula.Source, memory action.Fields) (action.Field, error) {
	slot, err := n.slot(source, memory)
	if err != nil {
		return slot, err
	}
	value, err := n.value.Eval(source)
	if err != nil {
		return slot, fmt.Errorf("cannot work out what to remember: %w", err)
	}
	if slot.Value, err = SameKind(slot, value); err != nil {
		return slot, fmt.Errorf("cannot remember that: %w", err)
	}
	return slot, nil
}

// try is resolve at load, where a value may be unknown and its kind still known.
func (n memoryWrite) try(source formula.Source, memory action.Fields) error {
	slot, err := n.resolve(source, memory)
	if given, kept := n.value.Symbol(), formula.SymbolFor(slot.Value); err != nil && given.Typed && kept.Typed && !fits(given.Kind, kept.Kind) {
		return fmt.Errorf("remembers %s as %q, which holds %s; keep to the kind of its first value", given.Kind, slot.Name, kept.Kind)
	}
	return err
}

// FieldNames returns the names of fields, in order.
func FieldNames(fields action.Fields) []string {
	return namesOf(fields, func(field action.Field) string { return field.Name })
}

// Remembers reports whether the action changes memory.
func (a *CompiledAction) Remembers() bool { return len(a.remember) > 0 }

// Result judges a call whose commands have all run, and returns what it is to remember.
func (a *CompiledAction) Result(call action.Call, commands []Command, now formula.Source, memory action.Fields) (env.Result, action.Fields, error) {
	source := WithParams(call.Params, now)
	// An `expect` that cannot be worked out does not say that the action failed,
	// and memory would be wrong if it had not.
	if holds, err := a.expect.Holds(source); err != nil {
		return env.Result{}, nil, ending.Because(ending.DeviceError, "cannot tell whether %s worked: %v", call, err)
	} else if !holds {
		return env.Result{Text: fmt.Sprintf("afterwards %v", a.expect.Require(source)) + notesOf(commands)}, nil, nil
	}
	var err error
	learned := make(action.Fields, len(a.remember))
	for i, n := range a.remember {
		if learned[i], err = n.resolve(source, memory); err != nil {
			return env.Result{}, nil, fmt.Errorf("%s %w", call, err)
		}
	}
	text, notes := "every step ended well", notesOf(commands)
	if a.expect != nil {
		text = fmt.Sprintf("afterwards `%s` holds", a.expect)
	}
	return env.Result{OK: true, Text: text + notes, Routine: notes == ""}, learned, nil
}

// notesOf returns what the operations have to add to a result, each once.
func notesOf(commands []Command) (text string) {
	for _, c := range commands {
		if c.Operation.Note == "" {
			continue
		}
		if note := fmt.Sprintf(" (%s: %s)", c.Device.Name, c.Operation.Note); !strings.Contains(text, note) {
			text += note
		}
	}
	return text
}
