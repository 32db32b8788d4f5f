package robotfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	"s1edge/envs/internal/actions"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// maxCombinations bounds the work of offering one action, since every
// combination of its values is tried.
const maxCombinations = 10_000

// Offer returns the action with just the values that could run now. A value is
// offered if it is part of some combination that could; the recheck then tests
// the very combination that was picked.
func (a *CompiledAction) Offer(now formula.Source, memory action.Fields) (offer action.Action, withheld []action.Withheld, offered bool) {
	refuse := func(why string) (action.Action, []action.Withheld, bool) {
		return action.Action{}, append(withheld, action.Withheld{Action: a.Name, Why: why}), false
	}
	params, err := a.candidates(now)
	if err != nil {
		return refuse(err.Error())
	}
	open, closed := map[action.Field]bool{}, map[action.Field]error{}
	obstacle := "" // to a combination that the file's conditions allow
	for values := range combinations(params) {
		source := WithParams(values, now)
		if _, err = a.plan(source, memory); err != nil && obstacle == "" && a.allowed(source) == nil {
			obstacle = fmt.Sprintf(" (%s: %v)", action.Call{Action: a.Name, Params: values}, err)
		}
		offered = offered || err == nil
		for _, value := range values {
			open[value], closed[value] = open[value] || err == nil, err
		}
	}
	if len(params) == 0 && !offered {
		return refuse(err.Error())
	}
	offer = a.Action
	offer.Params = params
	for i, param := range params {
		params[i].Options = nil
		params[i].Optional = param.Optional && open[action.Field{Name: param.Name, Value: param.Default}]
		for _, option := range param.Options {
			if value := (action.Field{Name: param.Name, Value: option.Value}); open[value] {
				params[i].Options = append(params[i].Options, option)
			} else {
				withheld = append(withheld, action.Withheld{Action: a.Name, Param: param.Name, Value: option.Value, Why: closed[value].Error()})
			}
		}
	}
	if !offered {
		return refuse(fmt.Sprintf("no value of %s is left%s", params[0].Name, obstacle))
	}
	return offer, withheld, true
}

// candidates returns the action's parameters with every value that they have
// now, or why the action is out whatever the values.
func (a *CompiledAction) candidates(now formula.Source) ([]action.Param, error) {
	if a.Disabled {
		return nil, errors.New("it is disabled")
	}
	readsParam := slices.ContainsFunc(a.when.Refs(), func(ref formula.Ref) bool {
		return ref.Group == "" && slices.ContainsFunc(a.Params, func(p action.Param) bool { return p.Name == ref.Name })
	})
	if !readsParam {
		if err := a.when.Require(now); err != nil {
			return nil, err
		}
	}
	params := slices.Clone(a.Params)
	for i, b := range a.bounds {
		if b.from == nil {
			continue
		}
		list, err := b.from.Eval(now)
		if err == nil {
			params[i].Options, err = optionsOf(list)
		}
		if err != nil {
			return nil, fmt.Errorf("%s has no values: %w", params[i].Name, err)
		}
		if len(params[i].Options) == 0 && !params[i].Optional {
			return nil, fmt.Errorf("no value of %s is left", params[i].Name)
		}
	}
	if countCombinations(params) > maxCombinations {
		return nil, fmt.Errorf("its values make over %d combinations", maxCombinations)
	}
	return params, nil
}

// optionsOf reads the value of a `from`: a list, or a map of values to meanings.
func optionsOf(computed action.Value) ([]action.Option, error) {
	encoded, _ := computed.MarshalJSON()
	var values []action.Value
	var meanings action.Fields
	if json.Unmarshal(encoded, &values) != nil && json.Unmarshal(encoded, &meanings) != nil {
		return nil, fmt.Errorf("%.40s is not a list", computed)
	}
	var options []action.Option
	for _, meaning := range meanings {
		options = append(options, action.Option{Value: action.Text(meaning.Name), Meaning: meaning.Value.String()})
	}
	for _, value := range values {
		if _, single := formula.ToDriver(value); !single {
			return nil, fmt.Errorf("its list holds %.40s, which is not a single value", value)
		}
		options = append(options, action.Option{Value: value})
	}
	return actions.Distinct(options), nil
}

// valuesOf lists all that a parameter can be.
func valuesOf(param action.Param) []action.Value {
	var values []action.Value
	for _, option := range param.Options {
		values = append(values, option.Value)
	}
	if param.Optional && !slices.Contains(values, param.Default) {
		values = append(values, param.Default)
	}
	return values
}

// countCombinations is a float, since the count can pass any integer.
func countCombinations(params []action.Param) float64 {
	count := 1.0
	for _, param := range params {
		count *= float64(len(valuesOf(param)))
	}
	return count
}

// combinations yields every way to give each parameter a value.
func combinations(params []action.Param) iter.Seq[action.Fields] {
	return func(yield func(action.Fields) bool) {
		if len(params) == 0 {
			yield(nil)
			return
		}
		last := params[len(params)-1]
		values := valuesOf(last)
		for others := range combinations(params[:len(params)-1]) {
			for _, value := range values {
				if !yield(append(slices.Clip(others), action.Field{Name: last.Name, Value: value})) {
					return
				}
			}
		}
	}
}

// WithParams puts an action's values in front of a source.
func WithParams(params action.Fields, rest formula.Source) formula.Source {
	return func(ref formula.Ref) (action.Value, error) {
		if value := params.Get(ref.Name); ref.Group == "" && !value.IsNull() {
			return value, nil
		}
		return rest(ref)
	}
}

// Recheck tests the very combination of values that was picked, and resolves every step for it.
func (a *CompiledAction) Recheck(now formula.Source, memory action.Fields, call action.Call) ([]Command, error) {
	params, err := a.candidates(now)
	if err != nil {
		return nil, err
	}
	if _, err := (action.Offers{{Name: a.Name, Params: params}}).Match(call); err != nil {
		return nil, err
	}
	return a.plan(WithParams(call.Params, now), memory)
}
