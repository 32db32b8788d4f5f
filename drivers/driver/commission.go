package driver

import "context"

// A Pace is the share of its speed at which a device is to move, from 0 to 1.
// Zero is full speed, so that it need not be set.
type Pace float64

// Of returns a speed at this pace.
func (p Pace) Of(speed float64) float64 {
	if p <= 0 || p >= 1 {
		return speed
	}
	return speed * float64(p)
}

// Places are the named places that a person can teach a device.
type Places struct {
	Key         string // of the map in its section, such as "poses"
	Coordinates []Coordinate
	// Jogged is set if it is taken there by its operations `home` and `jog`, and
	// has the reading `homed`. Otherwise its Device is a Relaxer, and is moved by hand.
	Jogged bool
	// Review, if set, says in a sentence how a place that was just taught lies, or returns "".
	Review func(name string, coordinates map[string]float64) string
}

// A Coordinate is one number of a place.
type Coordinate struct {
	Key       string // in the place, and among the arguments of `jog`
	Reading   string
	Low, High float64
}

// A Relaxer is a Device that a person can take the torque off. Enable puts it back.
type Relaxer interface {
	// Relax returns nil once the joints are limp. Like Stop it needs no Connect,
	// since a device that is too hot to connect is the one that most needs it.
	Relax(ctx context.Context, gripperToo bool) error
}

// An Examiner is a Device with parts that can be checked one by one.
type Examiner interface {
	// Examine actuates nothing, and needs no Connect.
	Examine(ctx context.Context) []Part
}

// A Part is how one piece of a device stands.
type Part struct {
	Detail string // if it is sound
	Err    error  // what is wrong, and what to do
}
