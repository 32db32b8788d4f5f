package serial

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// sendOperation sends an operation as soon as its reply cannot be mistaken.
func (b *board) sendOperation(ctx context.Context, r *request) error {
	r.awaitsStops = b.buffered
	b.Locked(func() { b.queued = r })
	defer b.Locked(func() {
		if b.queued == r {
			b.queued = nil
		}
	})
	for deadline := time.Now().Add(b.recoveryTime()); time.Now().Before(deadline); {
		if sent, err := b.trySend(ctx, r); sent || err != nil {
			return err
		}
		if _, err := b.await(ctx, deadline, func() bool { return b.mayWrite(r) }); err != nil {
			return err
		}
	}
	return fmt.Errorf("%q was not sent, because the board on %s still owes earlier replies; check that nothing holds up its firmware",
		r.line, b.host.Port.Path())
}

// recoveryTime is enough to give up on a lost reply, and ask again.
func (b *board) recoveryTime() time.Duration { return 4 * b.Timeout }

// mayWrite puts a stop ahead of everything, and an operation ahead of the polls that it clashes with.
func (b *board) mayWrite(r *request) bool {
	yields := r.kind == pollRequest && b.queued != nil && b.queued.clashes(r)
	return b.stopsWaiting == 0 && !yields && !b.pending.blocks(r)
}

// trySend sends a poll or an operation, unless it has to wait.
func (b *board) trySend(ctx context.Context, r *request) (sent bool, err error) {
	if err := b.writing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer b.writing.Release(1)
	attempt, cancel := context.WithTimeout(ctx, b.Timeout)
	defer cancel()
	b.Locked(func() { sent, b.interrupt = b.mayWrite(r), cancel })
	if !sent {
		return false, nil
	}
	switch err := b.write(attempt, r); {
	case err == nil:
		return true, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return false, b.hung(r)
	case !errors.Is(err, context.Canceled):
		return false, err
	case r.kind == operationRequest:
		return false, fmt.Errorf("%q was cut short by a stop", r.line)
	default:
		return false, nil
	}
}

// sendStop sends a stop. It waits for no reply, and cuts short a write in progress.
func (b *board) sendStop(ctx context.Context, r *request) error {
	b.Locked(func() {
		b.stopsWaiting++
		b.interrupt()
	})
	defer b.Locked(func() {
		b.stopsWaiting--
		b.Wake()
	})
	if err := b.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.writing.Release(1)
	return b.write(ctx, r)
}

// write puts a request in the queue and on the wire. The caller holds the write lock.
func (b *board) write(ctx context.Context, r *request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var partialLine bool
	b.Locked(func() {
		partialLine, r.follows, r.cancelsPartial = b.partialLine, b.operations, b.partialLine || b.pending.sent == 0
		switch r.kind {
		case operationRequest:
			b.operations++
		case pollRequest:
			b.asked(r.poll)
		}
		b.pending.add(r)
	})
	data := r.line + b.LineEnding
	if partialLine {
		// A bare line ending would turn half of "DRIVE 100" into "DRIVE 1".
		b.host.Port.DiscardOutput()
		data = b.Cancel + b.LineEnding + data
	}
	n, err := b.host.Port.Write(ctx, []byte(data))
	b.Locked(func() {
		if n == 0 {
			b.pending.remove(r)
		}
		// After a write that hung, the next line should not queue behind what is stuck.
		b.partialLine = err != nil && (partialLine || n > 0 || errors.Is(err, context.DeadlineExceeded))
	})
	return err
}

func (b *board) hung(r *request) error {
	return fmt.Errorf("%s does not take %q; the board or its USB adapter has hung, so cut its power if it is moving, and plug it in again",
		b.host.Port.Path(), r.line)
}
