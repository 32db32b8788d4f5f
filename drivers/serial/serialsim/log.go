package serialsim

import (
	"context"
	"slices"
	"time"

	"s1edge/drivers/driver"
)

// logSize is how many lines are remembered at least: minutes of polling.
const logSize = 20_000

// A Kind is what the board took a line for.
type Kind int

// The kinds of line. One with an argument that the protocol does not allow is Unknown.
const (
	Unknown Kind = iota
	Stop
	Operation
	Poll
)

func (k Kind) String() string { return [...]string{"unknown", "stop", "operation", "poll"}[k] }

// A Line is a command that reached the board.
type Line struct {
	At   time.Time
	Text string // without its ending
	Kind Kind

	// The rest is set only if Kind is Operation.
	Operation string
	Effect    driver.Effect
	Args      driver.Args
}

// Lines returns what has been received, oldest first. It forgets all but the
// last 20,000 or more. What was eaten during a start is not among them.
func (b *Board) Lines() []Line {
	defer b.lock()()
	return slices.Clone(b.log)
}

// Observe calls see with every line from now until stop is called. The call
// comes after the line has taken effect and before its reply is sent, so see
// may inject a fault at an exact line, or block to stall the board.
func (b *Board) Observe(see func(Line)) (stop func()) {
	defer b.lock()()
	b.observers = append(b.observers, &see)
	return func() {
		defer b.lock()()
		b.observers = slices.DeleteFunc(b.observers, func(other *func(Line)) bool { return other == &see })
	}
}

// Await returns the next line that match accepts, or the context's error.
// match may look at the board, so this also waits for a state of the world.
func (b *Board) Await(ctx context.Context, match func(Line) bool) (Line, error) {
	found := make(chan Line, 1)
	defer b.Observe(func(line Line) {
		if match(line) {
			select {
			case found <- line:
			default:
			}
		}
	})()
	select {
	case line := <-found:
		return line, nil
	case <-ctx.Done():
		return Line{}, ctx.Err()
	}
}

// record logs a line, and returns the call that tells the observers.
func (b *Board) record(line Line) (notify func()) {
	if len(b.log) == 2*logSize {
		b.log = slices.Delete(b.log, 0, logSize)
	}
	b.log = append(b.log, line)
	observers := slices.Clone(b.observers)
	return func() {
		for _, see := range observers {
			(*see)(line)
		}
	}
}
