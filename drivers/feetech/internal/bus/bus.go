// Package bus shares one half-duplex line of STS servos among goroutines, and
// lets a stop go ahead of them all.
//
// It sends only sync reads and sync writes. Both go to the broadcast ID, which
// no reply carries, so an adapter's echo can never be taken for an answer.
package bus

import (
	"context"
	"errors"
	"slices"
	"sync"

	"s1edge/drivers/port"
)

var errPreempted = errors.New("an urgent turn needed the bus")

// A Bus hands out turns, one at a time. What is touched only during turns
// needs no other lock.
type Bus struct {
	port *port.Port
	baud int
	// padding tells a late reply from a fresh one. A reply repeats nothing of
	// its request but the size, so after any read that ends with replies owed,
	// the next asks for a different number of spare bytes.
	padding byte

	mu    sync.Mutex // guards queue, and is never held while waiting
	queue []*Turn    // the first has the bus
}

// A Turn is the sole use of the bus, until the function that was given it returns.
type Turn struct {
	bus     *Bus
	ctx     context.Context
	end     context.CancelCauseFunc
	urgent  bool
	granted chan struct{}
}

// New returns a bus over an open port. It sends nothing.
func New(line *port.Port, baud int) *Bus { return &Bus{port: line, baud: baud} }

// Use waits for a turn and runs work in it. If an urgent turn cuts work short,
// it runs again afterwards, unless ctx is done by then.
func (b *Bus) Use(ctx context.Context, work func(*Turn) error) error {
	for {
		if err := b.run(ctx, false, work); !errors.Is(err, errPreempted) {
			return err
		}
	}
}

// Seize runs work ahead of everyone who waits, and cuts short the turn in
// progress unless that one was seized too.
func (b *Bus) Seize(ctx context.Context, work func(*Turn) error) error {
	return b.run(ctx, true, work)
}

func (b *Bus) run(ctx context.Context, urgent bool, work func(*Turn) error) error {
	turn := &Turn{bus: b, urgent: urgent, granted: make(chan struct{})}
	turn.ctx, turn.end = context.WithCancelCause(ctx)
	defer turn.end(nil)
	b.join(turn)
	defer b.leave(turn)
	select {
	case <-turn.granted:
	case <-turn.ctx.Done():
	}
	if turn.Interrupted() {
		return turn.interruption()
	}
	return work(turn)
}

func (b *Bus) join(turn *Turn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := len(b.queue)
	switch {
	case place == 0:
		close(turn.granted)
	case turn.urgent:
		place = 1
		if holder := b.queue[0]; !holder.urgent {
			holder.end(errPreempted)
		}
	}
	b.queue = slices.Insert(b.queue, place, turn)
}

func (b *Bus) leave(turn *Turn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := slices.Index(b.queue, turn)
	b.queue = slices.Delete(b.queue, place, place+1)
	if place == 0 && len(b.queue) > 0 {
		close(b.queue[0].granted)
	}
}

// interruption says why the turn has ended early, or is nil if it has not.
func (t *Turn) interruption() error {
	if errors.Is(context.Cause(t.ctx), errPreempted) {
		return errPreempted
	}
	return t.ctx.Err()
}

// Interrupted reports whether the turn was cut short, so that its errors say
// nothing about the servos.
func (t *Turn) Interrupted() bool { return t.ctx.Err() != nil }
