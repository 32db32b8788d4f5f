package serial

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// stopRepeat is how long a stop goes unanswered before it is sent again. It
// outlasts a busy host's pauses, and fits twice in the time that a caller allows.
const stopRepeat = 250 * time.Millisecond

// Stop sends the stop command at once, and waits for its reply. It needs no Connect.
func (b *board) Stop(ctx context.Context) error {
	b.locked(func() {
		if !b.connected {
			b.tuneIn() // what is waiting there answers another process
		}
	})
	if _, bounded := ctx.Deadline(); !bounded {
		return b.stopWithin(ctx, b.Timeout)
	}
	return b.stop(ctx)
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
	b.locked(func() { before = b.stopsHeard })
	readyAt := b.host.Port.ReadyAt()
	for written := false; ; written = true {
		r := &request{kind: stopRequest, line: b.Protocol.Stop.Send, expect: b.Protocol.Stop.Expect, patience: b.Timeout}
		booting := time.Now().Before(readyAt)
		if err := b.seize(ctx, r); err != nil {
			return b.unconfirmed(r, written, err)
		}
		if r.expect == nil && !booting {
			return nil
		}
		again := time.Now().Add(stopRepeat)
		if booting {
			again = earlier(again, readyAt)
		}
		confirmed, err := b.await(ctx, again, func() bool { return b.stopsHeard > before })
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
