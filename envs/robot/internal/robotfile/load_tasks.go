package robotfile

import (
	"fmt"
	"strings"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
)

// A Task is one entry of `tasks`.
type Task struct {
	env.Task
	Done  *formula.Expr
	Rules rules.Policy
	Takes []action.Param
}

func (l *loader) readTasks(section conf.Node) {
	// Rules stand in for the model, so they know no more than it does.
	factsOnly := l.scope.WithoutGroups().Inner()
	for _, text := range l.Texts {
		factsOnly.Names[text.Name] = formula.Symbol{Kind: driver.KindText, Typed: true}
	}
	actions := l.Offers()
	for _, entry := range section.Entries() {
		entry.Value.Only("goal", "done", "rules", "params")
		t, scope, factsOnly := Task{Takes: l.readTaskParams(entry.Value.Get("params"))}, l.scope.Inner(), factsOnly.Inner()
		for _, param := range t.Takes {
			scope.Names[param.Name], factsOnly.Names[param.Name] = paramSymbol(param), paramSymbol(param)
		}
		t.Done = condition(scope, entry.Value, "done")
		goal := entry.Value.Need("goal", "what to achieve, in a sentence")
		t.Task = env.Task{Name: entry.Name, Goal: settings.Prose(goal), Measured: entry.Value.Get("done").Exists()}
		if t.Goal == "" {
			goal.Errorf("task %q has an empty goal; say what to achieve, in a sentence", t.Name)
		}
		checkGoal(goal, t.Takes)
		for _, item := range entry.Value.Get("rules").Items() {
			t.Rules = append(t.Rules, l.readRule(item, actions, factsOnly, t.Measured))
		}
		l.Tasks = append(l.Tasks, t)
	}
}

func (l *loader) readRule(item conf.Node, actions action.Offers, factsOnly formula.Scope, measured bool) rules.Rule {
	item.Only("when", "do", "with")
	for _, name := range formula.Mentions(item.Get("when").Text()) {
		if _, isGroup := l.scope.Groups[name]; isGroup {
			item.Get("when").Errorf("this rule reads %s, but rules read facts only, as the model does; make it a fact", name)
			return nil
		}
	}
	when := condition(factsOnly, item, "when")
	if len(actions) == 0 {
		return nil // that is the mistake, and not the rule
	}
	picks := append(namesOf(l.Actions, func(s *CompiledAction) string { return s.Name }), action.Escalate)
	if !measured {
		picks = append(picks, action.Finish)
	}
	name := item.Need("do", "an action's name").OneOf(picks...)
	if name == "" {
		return nil
	}
	offer, _ := actions.Find(name)
	item.Get("with").Only(namesOf(offer.Params, func(p action.Param) string { return p.Name })...)
	values := make([]ruleValue, len(offer.Params))
	for i, param := range offer.Params {
		values[i] = readRuleValue(item, param, factsOnly)
	}
	return func(facts action.Fields) (action.Call, bool) {
		source := factSource(facts)
		call := action.Call{Action: name}
		for i, param := range offer.Params {
			value, err := values[i](source)
			if err != nil {
				return call, false
			}
			value, _ = optionNamed(param.Options, value)
			call.Params = append(call.Params, action.Field{Name: param.Name, Value: value})
		}
		holds, _ := when.Holds(source) // a rule that cannot be worked out does not hold
		return call, holds
	}
}

// A ruleValue gives one parameter of a rule's call.
type ruleValue func(formula.Source) (action.Value, error)

func readRuleValue(rule conf.Node, param action.Param, factsOnly formula.Scope) ruleValue {
	node, value := rule.Get("with").Get(param.Name), param.Default
	switch {
	case strings.Contains(node.Text(), "${"):
		template, _ := factsOnly.Template(node)
		return template.Eval
	case node.Exists():
		value = readValueOf(param, node)
	case len(param.Options) == 1 && !param.Optional:
		value = param.Options[0].Value
	case !param.Optional:
		rule.Errorf("this rule does not say which %s; add `with: {%[1]s: …}`", param.Name)
	}
	return func(formula.Source) (action.Value, error) { return value, nil }
}

func factSource(facts action.Fields) formula.Source {
	return func(ref formula.Ref) (action.Value, error) {
		if value := facts.Get(ref.Name); value != UnknownFact && !value.IsNull() {
			return value, nil
		}
		return action.Value{}, fmt.Errorf("%s is unknown", ref)
	}
}
