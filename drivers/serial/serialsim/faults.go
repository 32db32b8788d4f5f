package serialsim

import (
	"slices"
	"time"

	"s1edge/drivers/internal/lines"
)

type faults struct {
	silent bool
	drops  int
	delay  time.Duration
}

// Silence makes the board say nothing, or speak again. It still obeys.
func (b *Board) Silence(silent bool) {
	defer b.lock()()
	b.faults.silent = silent
}

// DropNextReply loses the answer to one command. Calls add up.
func (b *Board) DropNextReply() {
	defer b.lock()()
	b.faults.drops++
}

// DelayNextReply holds up the answer to one command, and all that the board says after it.
func (b *Board) DelayNextReply(delay time.Duration) {
	defer b.lock()()
	b.faults.delay = delay
}

// Noise sends bytes to the host as they are, with no line ending added.
func (b *Board) Noise(data []byte) {
	defer b.lock()()
	b.queue(output{b.now, slices.Clone(data)})
}

// Reboot restarts the board, as a brown-out does. What it was doing ends, and
// what it was receiving or sending is lost. It eats its input for as long as the
// start takes, and then says its banner. The readings keep their values.
func (b *Board) Reboot(takes time.Duration) {
	defer b.lock()()
	clear(b.running)
	b.splitter, b.outbox, b.startsAt = lines.Splitter{}, nil, b.now.Add(takes)
	b.wake.Send()
}
