package serial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/serial/internal/protocol"
)

// stopRepeat is how long a stop goes unanswered before it is sent again. It
// outlasts a busy host's pauses, and leaves the repeat 200 ms of a caller's 500.
const stopRepeat = 300 * time.Millisecond

// Stop sends the stop command at once, and waits for its reply. It needs no Connect.
func (b *board) Stop(ctx context.Context) error {
	b.Locked(func() {
		if !b.connected {
			b.takeOver()
		}
	})
	if _, bounded := ctx.Deadline(); !bounded {
		return b.stopWithin(ctx, b.Timeout)
	}
	return b.stop(ctx)
}

// takeOver sets aside the replies that are another process's: those that have
// come, and that of its last operation, if it could pass for the stop's.
func (b *board) takeOver() {
	b.discardInput()
	stopped := b.Protocol.Stop.Expect
	if b.pending.sent == 0 && slices.ContainsFunc(b.Operations, func(o *protocol.Operation) bool { return o.Expect.Overlaps(stopped) }) {
		b.pending.add(&request{kind: operationRequest, expect: stopped, grace: b.Timeout})
	}
}

func (b *board) stopWithin(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return b.stop(ctx)
}

// stop repeats the command until it is confirmed. Repeats with no operation
// between them are one stop, and the reply to any of them confirms it.
func (b *board) stop(ctx context.Context) error {
	var before int
	b.Locked(func() { before = b.stopReplies })
	readyAt := b.host.Port.ReadyAt()
	for written := false; ; written = true {
		r := &request{kind: stopRequest, line: b.Protocol.Stop.Send, expect: b.Protocol.Stop.Expect, grace: b.Timeout}
		booting := time.Now().Before(readyAt)
		if err := b.sendStop(ctx, r); err != nil {
			return b.unconfirmed(r, written, err)
		}
		if r.expect == nil && !booting {
			return nil
		}
		again := time.Now().Add(stopRepeat)
		if booting {
			again = earlier(again, readyAt)
		}
		confirmed, err := b.await(ctx, again, func() bool { return b.stopReplies > before })
		if confirmed || err != nil {
			return b.unconfirmed(r, true, err)
		}
	}
}

// unconfirmed says why a stop's time ran out. It leaves any other error as it is.
func (b *board) unconfirmed(r *request, written bool, err error) error {
	switch {
	case !errors.Is(err, context.DeadlineExceeded):
		return err
	case !written:
		return b.hung(r)
	case r.expect == nil || time.Now().Before(b.host.Port.ReadyAt()):
		return fmt.Errorf("the board on %s is still starting, and may not have heard %q; try again once its `boot` time is over",
			b.host.Port.Path(), r.line)
	default:
		return b.unanswered(r.line, r.expect, "cut its power if it is moving, then check `stop`, `baud`, `line_ending` and `boot`")
	}
}
