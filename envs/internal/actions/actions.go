// Package actions holds the rules that are the same for a robot's actions and an outside environment's.
package actions

import (
	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/gate"
)

// Raise applies the `risk` and `gate` of an action's section, which can never lower its tier,
// or ask less than that tier does. subject names the action in a mistake.
func Raise(a *action.Action, subject string, section conf.Node, thresholds gate.Thresholds) {
	node := section.Get("risk")
	switch risk := action.Risk(node.OneOf("read", "write", "destructive")); {
	case risk == "":
	case a.Risk.Above(risk):
		node.Errorf("%s is %s because %s, and `risk` can only raise that; remove it", subject, a.Risk, a.Why)
	case risk.Above(a.Risk):
		a.Risk, a.Why = risk, "the file raises it from "+string(a.Risk)
	}
	if node, needs := section.Get("gate"), thresholds.For(*a); node.Exists() {
		if a.Gate = node.NumberIn(0, 1, 1); a.Gate < needs {
			node.Errorf("%s is %s, which needs %g, and its own `gate` can only raise that; remove it, or raise it", subject, a.Risk, needs)
		}
	}
}

// Count returns how many actions are enabled, and the most questions that their parameters add to a request.
func Count(all []action.Action) (enabled, questions int) {
	for _, a := range all {
		if a.Disabled {
			continue
		}
		enabled++
		for _, param := range a.Params {
			if questions++; param.Optional {
				questions++
			}
		}
	}
	return enabled, questions
}

// Distinct leaves out the options that a question cannot hold: an empty name, or one name twice.
func Distinct(options []action.Option) (distinct []action.Option) {
	taken := map[string]bool{"": true}
	for _, option := range options {
		if name := option.Value.String(); !taken[name] {
			taken[name], distinct = true, append(distinct, option)
		}
	}
	return distinct
}
