package robotfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/internal/actions"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
)

// Questions are named ACTION__PARAM, so underscores come singly and inside.
func isActionName(name string) bool {
	words := strings.Split(strings.ReplaceAll(name, "-", "_"), "_")
	return !slices.ContainsFunc(words, func(word string) bool { return !conf.MadeOf(word, "", unicode.L, unicode.M, unicode.N) })
}

func (l *loader) readActions(root conf.Node) {
	section := root.Need("actions", "{name: {description: …, do: […]}}")
	const mostInAll = 255
	for _, entry := range counted(section, "actions", mostInAll) {
		l.Actions = append(l.Actions, l.readAction(entry))
	}
	enabled, questions := actions.Count(l.Offers())
	if most := l.Limits.Options - 2; enabled > most {
		section.Errorf("there are %d actions, and a question has room for %d beside escalate and finish; "+
			"merge some with a parameter, or raise model.max_options if your model takes more", enabled, most)
	}
	if questions += 2 + len(l.Guards); questions > action.MaxQuestions {
		section.Errorf("the parameters make %d questions, and a request holds %d; use fewer parameters", questions, action.MaxQuestions)
	}
}

func (l *loader) readAction(entry conf.Entry) *CompiledAction {
	section, before := entry.Value, l.doc.Mistakes()
	if entry.Name == action.Escalate || entry.Name == action.Finish {
		entry.Key.Errorf("%q is an answer that the model always has; give this action another name", entry.Name)
	} else if !isActionName(entry.Name) || len(entry.Name) > 128 {
		entry.Key.Errorf("%q cannot name an action; use a few words of letters and digits, joined by single underscores", entry.Name)
	}
	section.Only("description", "when", "params", "do", "expect", "remember", "risk", "gate", "repeats", "disabled")
	a := &CompiledAction{Action: action.Action{
		Name:        entry.Name,
		Description: settings.Prose(section.Get("description")),
		Repeats:     section.Get("repeats").IntIn(1, 1e9, 1),
		Disabled:    section.Get("disabled").Flag(),
	}}
	scope := l.readParams(a, section.Get("params"))
	a.when, a.expect = condition(scope, section, "when"), condition(scope, section, "expect")
	paramsValid := l.doc.Mistakes() == before

	do := section.Need("do", "[device.operation]")
	if a.Do = l.readSteps(do, scope); do.IsList() && len(do.Items()) == 0 {
		do.Errorf("action %q has no steps; list at least one under `do`", a.Name)
	}
	for _, item := range section.Get("remember").Entries() {
		key, keyOK := scope.Template(item.Key)
		value, valueOK := scope.Template(written(item))
		if keyOK && valueOK {
			a.remember = append(a.remember, memoryWrite{key: key, value: value, at: item.Key})
			a.Remember = append(a.Remember, fmt.Sprintf("%s: %s", key, value))
		}
	}
	a.When, a.Expect, a.Steps = a.when.String(), a.expect.String(), DescribeSteps(a.Do)
	l.readTier(a, section)
	if paramsValid {
		l.tryEveryCombination(a, section)
	}
	return a
}

// readTier gives an action the highest tier of its steps. The file may raise it.
func (l *loader) readTier(a *CompiledAction, section conf.Node) {
	tiers := map[driver.Effect]action.Risk{driver.Observes: action.Read, driver.Switches: action.Write}
	a.Risk, a.Why = action.Read, "its steps only observe or wait"
	for _, step := range a.Do {
		tier, declared := tiers[step.Operation.Effect]
		if !declared {
			tier = action.Destructive
		}
		if step.Device != nil && tier.Above(a.Risk) {
			a.Risk, a.Why = tier, fmt.Sprintf("%s %s", step.Name(), step.Operation.Effect)
		}
	}
	actions.Raise(&a.Action, fmt.Sprintf("action %q", a.Name), section, l.Gate)
}

// maxCost bounds the work of trying all the combinations of a file, which is
// done at load and again at every step. It is in the units of formula's Cost.
const maxCost = 2_000_000

// errAtRunTime stands for every value that is not known at load.
var errAtRunTime = errors.New("known only at run time")

// atLoad is the source of a file that is being read.
func atLoad(formula.Ref) (action.Value, error) { return action.Value{}, errAtRunTime }

// tryEveryCombination resolves an action's steps with each combination of its
// fixed values, so that a mistake shows now and not beside a moving robot.
func (l *loader) tryEveryCombination(a *CompiledAction, section conf.Node) {
	fixed := slices.DeleteFunc(slices.Clone(a.Params), func(p action.Param) bool { return p.Kind == action.KindFrom })
	if countCombinations(fixed) > maxCombinations {
		section.Get("params").Errorf("the parameters of %q have over %d combinations; split the action", a.Name, maxCombinations)
		return
	}
	if l.cost > maxCost {
		return
	}
	if l.cost += countCombinations(fixed) * float64(a.cost()); l.cost > maxCost {
		section.Errorf("with action %q, the file has too many combinations of values to check at every step; use fewer values or fewer steps", a.Name)
		return
	}
	before := l.doc.Mistakes()
	for params := range combinations(fixed) {
		source := WithParams(params, atLoad)
		if a.ruledOut(source) {
			continue
		}
		owner := fmt.Sprintf("action %q", a.Name)
		trySteps(owner, a.Do, source)
		for _, n := range a.remember {
			if err := n.try(source, l.Memory); err != nil && !errors.Is(err, errAtRunTime) && l.scope.Groups[MemoryGroup] != nil {
				n.at.Errorf("%s %v", owner, err)
			}
		}
		const enough = 20
		if l.doc.Mistakes() > before+enough {
			return
		}
	}
}
