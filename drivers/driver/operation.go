package driver

import (
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/frame"
)

// An Effect is what an operation does to the world.
type Effect int

// The effects. Moves is the zero value, so that an undeclared effect is motion.
const (
	Moves Effect = iota
	Switches
	Observes
)

func (e Effect) String() string {
	switch e {
	case Observes:
		return "observes"
	case Switches:
		return "switches"
	default:
		return "moves"
	}
}

// An Operation is one thing that a device can be told to do.
type Operation struct {
	Name   string
	Effect Effect
	Args   []Arg
	// Lasts is set if the device keeps going after Do has returned. The
	// runtime then ends the operation with Stop, after this long at most.
	Lasts time.Duration
	// Attended goes with Lasts if Do itself goes on until its context is done, or until the operation is over sooner.
	Attended bool
	// Timeout is a time, at full speed, that Do never takes unless it has hung. The
	// runtime then stops the robot. Without this or Lasts, only the run's time limit does.
	Timeout time.Duration
	// Instant is set if it only sets a state, so that there is nothing for `until` to end.
	Instant bool
	// Paced is set if it moves at its Host's Pace.
	Paced bool
	// Check, if set, refuses arguments that fit Args and are still wrong.
	Check func(Args) error
	// Note, if set, is added to an action's result, to say what its success does not show.
	Note string
}

// An Arg is one argument of an operation.
type Arg struct {
	Name     string
	Kind     Kind
	Optional bool
	Min, Max float64  // a number's range
	OneOf    []string // the only texts allowed; nil allows any
}

// Args holds an operation's arguments by name.
type Args map[string]Value

// Accept returns v as the argument's kind, or says why it does not fit.
// The error reads on from "action X uses".
func (a Arg) Accept(device string, v Value) (Value, error) {
	converted, ok := v.As(a.Kind)
	switch {
	case !ok:
		return v, fmt.Errorf("%s %q, which is not %s; give %s %s", a.Name, v, a.Kind, device, a.Kind)
	case a.Kind == KindNumber && (converted.Number < a.Min || converted.Number > a.Max):
		return v, fmt.Errorf("%s %s, which %s does not allow; use a value from %g to %g", a.Name, v, device, a.Min, a.Max)
	case a.Kind == KindText && a.OneOf != nil && !slices.Contains(a.OneOf, converted.Text):
		return v, fmt.Errorf("%s %q, which %s does not have; %s", a.Name, v, device, conf.Suggest(converted.Text, a.OneOf))
	}
	return converted, nil
}

// A Reading is one thing that a device reports.
type Reading struct {
	Name   string
	Kind   Kind
	Unit   string
	OneOf  []string      // every text that it can be, if they are known
	MaxAge time.Duration // past this age it is unknown
	Advice string        // what to do when it trips an interlock, if anything in particular
	Frame  *frame.Frame  // what its objects were mapped through, if they came in pixels
}

// A Sample is a reading's value, as just measured.
type Sample struct {
	Name  string
	Value Value
	Age   time.Duration // how long ago it may have been measured, if not just now
	// Unknown, if set, says why there is no Value. The value before it no longer counts.
	Unknown string
	// Awaited goes with Unknown if the first value has yet to come. A run that
	// needs it waits to start, for the reading's MaxAge at most.
	Awaited bool
}
