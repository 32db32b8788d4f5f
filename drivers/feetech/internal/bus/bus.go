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

var errPreempted = errors.New("an urgent transaction needed the bus")

// A Bus runs transactions, one at a time. What is touched only in them
// needs no other lock.
type Bus struct {
	port *port.Port
	baud int
	// padding tells a late reply from a fresh one. A reply repeats nothing of
	// its request but the size, so after any read that ends with replies missing,
	// the next asks for a different number of spare bytes.
	padding byte

	mu    sync.Mutex     // guards queue, and is never held while waiting
	queue []*Transaction // the first has the bus
}

// A Transaction is the sole use of the bus, until the function that was given it returns.
type Transaction struct {
	bus     *Bus
	ctx     context.Context
	end     context.CancelCauseFunc
	urgent  bool
	granted chan struct{}
}

// New returns a bus over an open port. It sends nothing.
func New(line *port.Port, baud int) *Bus { return &Bus{port: line, baud: baud} }

// Use runs work in a transaction of its own. If an urgent one cuts work short,
// it runs again afterwards, unless ctx is done by then.
func (b *Bus) Use(ctx context.Context, work func(*Transaction) error) error {
	for {
		if err := b.run(ctx, false, work); !errors.Is(err, errPreempted) {
			return err
		}
	}
}

// Preempt runs work ahead of everyone who waits, and cuts short the transaction in
// progress unless that one is urgent too.
func (b *Bus) Preempt(ctx context.Context, work func(*Transaction) error) error {
	return b.run(ctx, true, work)
}

func (b *Bus) run(ctx context.Context, urgent bool, work func(*Transaction) error) error {
	tx := &Transaction{bus: b, urgent: urgent, granted: make(chan struct{})}
	tx.ctx, tx.end = context.WithCancelCause(ctx)
	defer tx.end(nil)
	b.join(tx)
	defer b.leave(tx)
	select {
	case <-tx.granted:
	case <-tx.ctx.Done():
	}
	if tx.Interrupted() {
		return tx.interruption()
	}
	return work(tx)
}

func (b *Bus) join(tx *Transaction) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := len(b.queue)
	switch {
	case place == 0:
		close(tx.granted)
	case tx.urgent:
		place = 1
		if holder := b.queue[0]; !holder.urgent {
			holder.end(errPreempted)
		}
	}
	b.queue = slices.Insert(b.queue, place, tx)
}

func (b *Bus) leave(tx *Transaction) {
	b.mu.Lock()
	defer b.mu.Unlock()
	place := slices.Index(b.queue, tx)
	b.queue = slices.Delete(b.queue, place, place+1)
	if place == 0 && len(b.queue) > 0 {
		close(b.queue[0].granted)
	}
}

// interruption says why the transaction has ended early, or is nil if it has not.
func (t *Transaction) interruption() error {
	if errors.Is(context.Cause(t.ctx), errPreempted) {
		return errPreempted
	}
	return t.ctx.Err()
}

// Interrupted reports whether the transaction was cut short, so that its errors say
// nothing about the servos.
func (t *Transaction) Interrupted() bool { return t.ctx.Err() != nil }
