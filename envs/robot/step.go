package robot

import (
	"fmt"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
)

// A step is one item of `do` or `on_stop`, as written.
type step struct {
	at        conf.Node
	device    *device // nil for a wait
	operation driver.Operation
	arguments []argument
	until     *formula.Expr
	lasts     *formula.Template
}

type argument struct {
	driver.Arg
	value formula.Template
}

// A command is a step with all of its values worked out and checked.
type command struct {
	step
	args  driver.Args
	lasts time.Duration // zero if the operation ends by itself
}

const longestWait = time.Hour

// resolve works a step out. Its error reads on from the name of the step's owner.
func (s step) resolve(source formula.Source) (command, error) {
	c := command{step: s, args: driver.Args{}, lasts: s.operation.Lasts}
	if s.lasts != nil {
		value, err := s.lasts.Eval(source)
		if err != nil {
			return c, fmt.Errorf("cannot work out a time: %w", err)
		}
		longest := longestWait
		if s.device != nil {
			longest = s.operation.Lasts
		}
		c.lasts, err = time.ParseDuration(strings.ReplaceAll(value.String(), " ", ""))
		if err != nil || c.lasts <= 0 || c.lasts > longest {
			return c, fmt.Errorf("gives %s the time %q; use one above zero and up to %s, with its unit, like 500ms", s.name(), value, longest)
		}
	}
	for _, arg := range s.arguments {
		value, err := arg.resolve(s.device.name, source)
		if err != nil {
			return c, err
		}
		c.args[arg.Name] = value
	}
	if s.operation.Check != nil {
		if err := s.operation.Check(c.args); err != nil {
			return c, fmt.Errorf("cannot use %s: %w", s.name(), err)
		}
	}
	return c, nil
}

func (a argument) resolve(device string, source formula.Source) (driver.Value, error) {
	value, err := a.value.Eval(source)
	if err != nil {
		return driver.Value{}, fmt.Errorf("cannot work out %s: %w", a.Name, err)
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

func (s step) name() string {
	if s.device == nil {
		return "wait"
	}
	return s.device.name + "." + s.operation.Name
}

func (s step) String() string {
	text := s.name()
	if len(s.arguments) > 0 {
		text += "(" + strings.Join(namesOf(s.arguments, func(a argument) string { return a.Name + "=" + a.value.String() }), ", ") + ")"
	}
	switch {
	case s.lasts != nil:
		text += " for " + s.lasts.String()
	case s.operation.Lasts > 0:
		text += " for " + s.operation.Lasts.String()
	}
	if s.until != nil {
		text += ", until " + s.until.String()
	}
	return text
}

func describeSteps(steps []step) []string { return namesOf(steps, step.String) }
