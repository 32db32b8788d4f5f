package robotfile

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// readSteps reads a list of steps, and leaves out those with a mistake.
func (l *loader) readSteps(list conf.Node, scope formula.Scope) []Step {
	const most = 200
	items := list.Items()
	if len(items) > most {
		list.Errorf("there are %d steps here; keep to %d, and split the action", len(items), most)
		return nil
	}
	var steps []Step
	for _, item := range items {
		for _, only := range l.devicesOf(item, scope) {
			before := l.doc.Mistakes()
			if s, ok := l.readStep(Step{at: item, only: only}, scope); ok && l.doc.Mistakes() == before {
				steps = append(steps, s)
			}
		}
	}
	return steps
}

// devicesOf returns each value of arm for a step like ${arm}.move, and one empty field for any other.
func (l *loader) devicesOf(item conf.Node, scope formula.Scope) (choices []action.Field) {
	var head []string
	if item.IsMap() {
		for _, entry := range item.Entries() {
			head = append(head, formula.OfChosenDevice.FindStringSubmatch(entry.Name)...)
		}
	} else if !item.IsList() {
		head = formula.OfChosenDevice.FindStringSubmatch(item.Text())
	}
	if head == nil {
		return []action.Field{{}}
	}
	if len(scope.Names[head[1]].OneOf) == 0 || l.scope.Taken(head[1]) {
		item.Errorf("%s must be a parameter of this action whose `choices` are devices, so that each can be checked now", head[1])
		return nil
	}
	for _, device := range scope.Names[head[1]].OneOf {
		choices = append(choices, action.Field{Name: head[1], Value: action.Text(device)})
	}
	return choices
}

// readStep reads `device.operation`, `device.operation: {arguments}` or
// `wait: time`. The last two may have `until` beside them.
func (l *loader) readStep(s Step, scope formula.Scope) (Step, bool) {
	item := s.at
	if item.IsList() || !item.Exists() {
		item.Errorf("this step is empty or a list; write one operation after each dash")
		return s, false
	}
	if !item.IsMap() {
		return s, l.readOperation(&s, conf.Entry{Name: item.Text(), Key: item}, scope)
	}
	heads := slices.DeleteFunc(item.Entries(), func(e conf.Entry) bool { return e.Name == "until" || e.Name == "lasts" })
	if len(heads) == 0 {
		item.Errorf("this step has no operation; indent `until` and `lasts` to line up with the operation above, with no dash")
		return s, false
	}
	if len(heads) > 1 {
		heads[1].Key.Errorf("%q stands beside %q, where only until and lasts may; "+
			"indent an argument further, or start another step with a dash", heads[1].Name, heads[0].Name)
		return s, false
	}
	s.Until = condition(scope, item, "until")
	lasts := valueOf(item, "lasts")
	switch {
	case heads[0].Name == "wait":
		if lasts.Exists() {
			lasts.Errorf("a wait lasts its own time; remove `lasts`")
		}
		lasts = written(heads[0])
	case !l.readOperation(&s, heads[0], scope):
		return s, false
	case lasts.Exists() && s.Operation.Lasts == 0:
		lasts.Errorf("%s ends by itself; remove `lasts`", s.Name())
	case item.Get("until").Exists() && s.Operation.Instant:
		item.Get("until").Errorf("%s is over at once, and `until` would not undo it; "+
			"use `pulse` if the device has it, or follow this step with a `wait` that has the `until`", s.Name())
	}
	if lasts.Exists() {
		template, _ := scope.Template(lasts)
		s.lasts = &template
	}
	return s, true
}

func (l *loader) readOperation(s *Step, head conf.Entry, scope formula.Scope) bool {
	if _, operation, chosen := strings.Cut(head.Name, "}."); chosen && s.only.Name != "" {
		head.Name = s.only.Value.String() + "." + operation
	}
	deviceName, _, _ := strings.Cut(head.Name, ".")
	at := slices.Index(l.DeviceNames(), deviceName)
	if at >= 0 && !l.Devices[at].Valid && len(l.Devices[at].Operations) == 0 {
		return false
	}
	s.Device, s.Operation = l.operations[head.Name].Device, l.operations[head.Name].Operation
	switch {
	case head.Name == "wait":
		head.Key.Errorf("this wait has no time; write it like `wait: 500ms`")
	case s.Device == nil:
		known := append(slices.Sorted(maps.Keys(l.operations)), "wait")
		head.Key.Errorf("there is no operation %q; %s", head.Name, conf.Suggest(head.Name, known))
	default:
		readArguments(s, head, scope)
	}
	return s.Device != nil
}

func readArguments(s *Step, head conf.Entry, scope formula.Scope) {
	names := namesOf(s.Operation.Args, func(arg driver.Arg) string { return arg.Name })
	if head.Value.Exists() && !head.Value.IsMap() {
		example := ""
		if len(names) > 0 {
			example = ": {" + names[0] + ": …}"
		}
		head.Value.Errorf("%s takes its arguments by name; write `%[1]s%s`", s.Name(), example)
		return
	}
	head.Value.Only(names...)
	for _, arg := range s.Operation.Args {
		if node := head.Value.Get(arg.Name); node.Exists() {
			compile := scope.Template
			if arg.Kind == driver.KindText {
				compile = scope.TextTemplate
			}
			template, _ := compile(node)
			s.arguments = append(s.arguments, argument{arg, template})
		} else if !arg.Optional {
			head.Key.Errorf("%s needs %q; write `%[1]s: {%[2]s: …}`", s.Name(), arg.Name)
		}
	}
}

// trySteps notes what is wrong with steps, as far as it shows at load.
func trySteps(owner string, steps []Step, source formula.Source) {
	for _, s := range steps {
		if s.Device != nil && !s.Device.Valid || !s.isPicked(source) {
			continue
		}
		_, err := s.Resolve(source)
		// Each argument by itself too, in case an earlier one is not known yet.
		for _, arg := range s.arguments {
			if errors.Is(err, errAtRunTime) {
				_, argErr := arg.resolve(s.Device.Name, source)
				if argErr != nil {
					err = argErr
				}
			}
		}
		if err != nil && !errors.Is(err, errAtRunTime) {
			s.at.Errorf("%s %v", owner, err)
		}
	}
}

// OnStopLimit leaves the steps room inside the time that the loop allows them.
const OnStopLimit = 3 * time.Second

func (l *loader) readOnStop(list conf.Node) {
	l.OnStop = l.readSteps(list, l.scope)
	trySteps("on_stop", l.OnStop, atLoad)
	var total time.Duration
	for _, s := range l.OnStop {
		if s.Device != nil && s.Operation.Effect != driver.Switches && s.Operation.Effect != driver.Observes {
			s.at.Errorf("%s moves, and nothing may move after a stop; keep on_stop to lamps and buzzers", s.Name())
			continue
		}
		if s.Device != nil && !s.Device.Valid {
			continue
		}
		if command, err := s.Resolve(atLoad); err == nil || errors.Is(err, errAtRunTime) {
			total += command.Lasts
		}
	}
	if total > OnStopLimit {
		list.Errorf("the on_stop steps take %s; keep them within %s", total, OnStopLimit)
	}
}
