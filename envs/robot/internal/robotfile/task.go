package robotfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
)

// inGoal is how a goal reads a parameter.
var inGoal = regexp.MustCompile(`\$\{ *([^{}]*?) *\}`)

func (l *loader) readTaskParams(section conf.Node) (params []action.Param) {
	const most, mostChoices = 16, 255
	for _, entry := range counted(section, "parameters", most) {
		entry.Value.Only("choices", "default")
		param := action.Param{Name: l.claimName(entry.Key, "a parameter"), Kind: action.KindChoices}
		param.Options = readOptions(entry.Value.Need("choices", "[a, b]"), 1, mostChoices, "use fewer")
		if fallback := entry.Value.Get("default"); fallback.Exists() {
			param.Optional, param.Default = true, readValueOf(param, fallback)
		}
		params = append(params, param)
	}
	return params
}

// checkGoal leaves the goal of a task with no parameters alone, since there a ${…} has always been text.
func checkGoal(goal conf.Node, params []action.Param) {
	names := namesOf(params, func(p action.Param) string { return p.Name })
	for _, read := range inGoal.FindAllStringSubmatch(goal.Text(), -1) {
		if len(names) > 0 && !slices.Contains(names, read[1]) {
			goal.Errorf("this goal reads %q, which is none of its task's parameters; %s", read[1], conf.Suggest(read[1], names))
		}
	}
}

// Task returns the task of that name, or the first if name is empty, with values for its parameters.
func (f *File) Task(name string, given action.Fields) (env.Task, error) {
	names := namesOf(f.Tasks, func(t Task) string { return t.Name })
	switch at := slices.Index(names, name); {
	case len(names) == 0:
		return env.Task{}, errors.New(f.Path + " has no tasks; add one under `tasks:`, or give a goal with --goal")
	case name == "":
		return f.Tasks[0].with(given)
	case at < 0:
		return env.Task{}, fmt.Errorf("%s has no task %q; %s", f.Path, name, conf.Suggest(name, names))
	default:
		return f.Tasks[at].with(given)
	}
}

func (t Task) with(given action.Fields) (env.Task, error) {
	names := namesOf(t.Takes, func(p action.Param) string { return p.Name })
	for i, field := range given {
		switch {
		case len(names) == 0:
			return env.Task{}, fmt.Errorf("task %s takes no parameters; leave out %.64q", t.Name, field.Name)
		case !slices.Contains(names, field.Name):
			return env.Task{}, fmt.Errorf("task %s has no parameter %.64q; %s", t.Name, field.Name, conf.Suggest(field.Name, names))
		case slices.Index(FieldNames(given), field.Name) < i:
			return env.Task{}, fmt.Errorf("%s is given twice; give it once", field.Name)
		}
	}
	var values action.Fields
	for _, param := range t.Takes {
		wanted, choices := given.Get(param.Name), namesOf(param.Options, func(o action.Option) string { return o.Value.String() })
		if wanted.IsNull() && !param.Optional {
			return env.Task{}, fmt.Errorf("task %s needs a value for %s; %s", t.Name, param.Name, conf.Suggest("", choices))
		} else if wanted.IsNull() {
			wanted = param.Default
		}
		value, found := optionNamed(param.Options, wanted)
		if !found {
			return env.Task{}, fmt.Errorf("task %s cannot have %.64q as its %s; %s", t.Name, wanted, param.Name, conf.Suggest(wanted.String(), choices))
		}
		values = append(values, action.Field{Name: param.Name, Value: value})
	}
	task := t.Task
	if len(values) > 0 {
		task.Params = values.Object()
		task.Goal = inGoal.ReplaceAllStringFunc(t.Goal, func(read string) string { return values.Get(inGoal.FindStringSubmatch(read)[1]).String() })
	}
	return task, nil
}

// Find returns the file's task, with the values that wanted has for its parameters.
// For a goal that was typed in, it returns one with no `done` and no rules.
func (f *File) Find(wanted env.Task) Task {
	var values action.Fields
	encoded, _ := wanted.Params.MarshalJSON()
	_ = values.UnmarshalJSON(encoded) // what is no object matches no task below
	for _, t := range f.Tasks {
		if task, err := t.with(values); err != nil || task != wanted {
			continue
		}
		found := Task{Task: wanted, Done: t.Done.With(values)}
		for _, rule := range t.Rules {
			found.Rules = append(found.Rules, rules.Rule(func(facts action.Fields) (action.Call, bool) { return rule(slices.Concat(values, facts)) }))
		}
		return found
	}
	return Task{Task: wanted}
}
