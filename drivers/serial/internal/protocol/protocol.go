// Package protocol is a board's line protocol, as its robot file declares it.
// The driver speaks one side of it and the emulator the other. It does no I/O.
package protocol

import (
	"time"

	"s1edge/drivers/driver"
)

// A Protocol is all that a board can be told, and all that it can say.
type Protocol struct {
	LineEnding string
	Cancel     string        // put after half a command, it makes the board reject it
	Timeout    time.Duration // for a reply that has no timeout of its own
	Banner     *Pattern      // what the board says when it starts; may be nil
	Error      *Pattern      // what it says when something is wrong; may be nil
	Stop       Stop
	Operations []*Operation
	Readings   []*Reading
	Polls      []*Poll
}

// Stop is the command that brings the board to its safe state.
type Stop struct {
	Send   string
	Expect *Pattern // nil if the board does not reply
}

// An Operation is a command with its arguments and its reply.
type Operation struct {
	Name    string
	Effect  driver.Effect
	Args    []*Arg
	Send    Template
	Expect  *Pattern // nil if the board does not reply
	Timeout time.Duration
	Lasts   time.Duration
}

// A Reading is a value that the board puts in a line.
type Reading struct {
	driver.Reading
	Match  *Pattern // its first group is the value
	Polled bool     // if not, the board sends it unasked

	shape lineShape
}

// Parse returns the reading's value, if the line holds one.
func (r *Reading) Parse(line string) (driver.Value, bool) {
	text, found := r.Match.Capture(line)
	value, valid := driver.Text(text).As(r.Kind)
	return value, found && valid
}

// A Poll is a query, with the readings that its reply holds.
type Poll struct {
	Send     string
	Readings []*Reading
	Every    time.Duration // the shortest of its readings'
	MaxAge   time.Duration // the shortest of its readings'
}
