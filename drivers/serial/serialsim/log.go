package serialsim

import (
	"context"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/emulation"
)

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
func (b *Board) Lines() []Line { return b.log.Entries() }

// Observe calls see with every line from now until stop is called. The call
// comes after the line has taken effect and before its reply is sent, so see
// may inject a fault at an exact line, or block to stall the board.
func (b *Board) Observe(see func(Line)) (stop func()) { return b.log.Observe(see) }

// Await returns the next line that match accepts, or the context's error.
// match may look at the board, so this also waits for a state of the world.
func (b *Board) Await(ctx context.Context, match func(Line) bool) (Line, error) {
	return emulation.Await(ctx, b.Observe, match)
}
