package robotfile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
)

// A Step is one item of `do` or `on_stop`, as written.
type Step struct {
	at        conf.Node
	Device    *Device // nil for a wait
	Operation driver.Operation
	arguments []argument
	Until     *formula.Expr
	lasts     *formula.Template
	// only is set in each of the steps that ${arm}.move stands for, to the value that picks it.
	only action.Field
}

func (s Step) isPicked(source formula.Source) bool {
	if s.only.Name == "" {
		return true
	}
	value, _ := source(formula.Ref{Name: s.only.Name}) // a fixed choice is always known
	return value == s.only.Value
}

type argument struct {
	driver.Arg
	value formula.Template
}

// A Command is a step with all of its values worked out and checked.
type Command struct {
	Step
	Args   driver.Args
	Lasts  time.Duration // zero if the operation ends by itself
	OnStop bool          // it is a step of on_stop
}

const longestWait = time.Hour

// Resolve works a step out. Its error reads on from the name of the step's owner.
func (s Step) Resolve(source formula.Source) (Command, error) {
	c := Command{Step: s, Args: driver.Args{}, Lasts: s.Operation.Lasts}
	if s.lasts != nil {
		value, err := s.lasts.Eval(source)
		if err != nil {
			return c, fmt.Errorf("cannot work out a time: %w", err)
		}
		longest := longestWait
		if s.Device != nil {
			longest = s.Operation.Lasts
		}
		c.Lasts, err = conf.ParseDuration(value.String())
		if err != nil || c.Lasts <= 0 || c.Lasts > longest {
			return c, fmt.Errorf("gives %s the time %q; use one above zero and up to %s, with its unit, like 500ms", s.Name(), value, longest)
		}
	}
	for _, arg := range s.arguments {
		value, err := arg.resolve(s.Device.Name, source)
		if err != nil {
			return c, err
		}
		c.Args[arg.Name] = value
	}
	if s.Operation.Check != nil {
		if err := s.Operation.Check(c.Args); err != nil {
			return c, fmt.Errorf("cannot use %s: %w", s.Name(), err)
		}
	}
	return c, nil
}

func (a argument) resolve(device string, source formula.Source) (driver.Value, error) {
	value, err := a.value.Eval(source)
	if err != nil {
		return driver.Value{}, fmt.Errorf("cannot work out %s: %w", a.Name, err)
	}
	if a.Kind == driver.KindObject {
		object, ok := formula.ToObject(value)
		if !ok {
			return object, fmt.Errorf("uses %s %.60s, which is not an object; give one of a reading's, as in ${camera.blocks[block]}", a.Name, value)
		}
		return object, nil
	}
	single, ok := formula.ToDriver(value)
	if !ok {
		return single, fmt.Errorf("uses %s %s, which is not a single value; give %s %s", a.Name, value, device, a.Kind)
	}
	if single, err = a.Accept(device, single); err != nil {
		return single, fmt.Errorf("uses %w", err)
	}
	return single, nil
}

// Name is the step's operation as the file writes it.
func (s Step) Name() string {
	if s.Device == nil {
		return "wait"
	}
	return s.Device.Name + "." + s.Operation.Name
}

func (s Step) String() string {
	text := s.Name()
	if len(s.arguments) > 0 {
		text += "(" + strings.Join(namesOf(s.arguments, func(a argument) string { return a.Name + "=" + a.value.String() }), ", ") + ")"
	}
	switch {
	case s.lasts != nil:
		text += " for " + s.lasts.String()
	case s.Operation.Lasts > 0:
		text += " for " + s.Operation.Lasts.String()
	}
	if s.Until != nil {
		text += ", until " + s.Until.String()
	}
	if s.only.Name != "" {
		text += fmt.Sprintf(", if %s is %s", s.only.Name, s.only.Value)
	}
	return text
}

// DescribeSteps returns steps as people read them.
func DescribeSteps(steps []Step) []string { return namesOf(steps, Step.String) }

// PaceNotes tell a person what a pace does, and above all what it cannot slow.
func (f *File) PaceNotes(pace driver.Pace) []string {
	if pace.Of(1) == 1 {
		return nil
	}
	var unpaced, timed []string
	for _, s := range f.Actions {
		for _, step := range s.Do {
			if o := step.Operation; step.Device != nil && o.Effect == driver.Moves && !o.Paced && !slices.Contains(unpaced, step.Name()) {
				unpaced = append(unpaced, step.Name())
			} else if o.Paced && o.Lasts > 0 && !slices.Contains(timed, step.Name()) {
				timed = append(timed, step.Name())
			}
		}
	}
	notes := []string{fmt.Sprintf("motion is at %.4g%% of its speed", pace.Of(100))}
	if len(unpaced) > 0 {
		notes = append(notes, "these cannot be slowed, and run at FULL SPEED: "+strings.Join(unpaced, ", "))
	}
	if len(timed) > 0 {
		notes = append(notes, "these last no longer than before, and so go less far: "+strings.Join(timed, ", "))
	}
	return notes
}
