package serial

import (
	"context"
	"fmt"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
)

const (
	// glance is the longest that a waiting call goes without looking again,
	// since the ledger also changes as time passes.
	glance = 25 * time.Millisecond
	// restingGlance takes its place for Watch, between runs.
	restingGlance = 200 * time.Millisecond
	// fragmentTime is how soon after tuning in a line may be the end of a longer one.
	fragmentTime = 100 * time.Millisecond
)

// await listens to the board until holds is true or the deadline has come, and
// says which. holds runs under the mutex.
func (b *board) await(ctx context.Context, deadline time.Time, holds func() bool) (held bool, err error) {
	for {
		changed := b.Check(func() { held = holds() })
		switch {
		case held:
			return true, nil
		case ctx.Err() != nil:
			return false, ctx.Err()
		case !time.Now().Before(deadline):
			return false, nil
		}
		if err := b.Listen(ctx, changed, earlier(deadline, time.Now().Add(glance))); err != nil {
			return false, err
		}
	}
}

// tuneIn forgets what the board has said so far. It and all below run under the mutex.
func (b *board) tuneIn() {
	b.Discard()
	b.tunedIn = time.Now()
}

func (b *board) hear(raw protocol.Line) {
	line := raw.Plain()
	whole := time.Since(b.tunedIn) > fragmentTime
	b.tunedIn = time.Time{}
	switch {
	case line.Text == "":
	case raw.Raises(b.Banner):
		b.noteLine(true)
		b.hearBanner(line)
	case raw.Raises(b.Error):
		b.noteLine(true)
		b.remark(line)
		b.hearError(line)
	case line.Garbled():
		b.remark(line)
	default:
		// A reply is not taken for a reading without a value, however alike they start.
		r := b.ledger.oldest(func(r *request) bool { return r.accepts(line.Text) })
		streamed := whole && b.hearUnasked(line, r == nil || r.kind == pollRequest)
		if r == nil {
			r = b.ledger.oldest(func(r *request) bool { return len(b.Blanks(r.unread, line.Text)) > 0 })
		}
		if b.noteLine(r != nil || streamed); r != nil {
			b.hearReply(r, line)
		} else if !streamed {
			b.remark(line)
		}
	}
}

func (b *board) hearBanner(line protocol.Line) {
	err := fmt.Errorf("the board on %s %w (it said %s); check its supply, which a motor can pull down, "+
		"or raise `boot` if it was only slow to start", b.host.Port.Path(), driver.ErrRestarted, line)
	b.ledger.void(err)
	if b.connected {
		b.host.Fault(err)
	}
}

func (b *board) hearError(line protocol.Line) {
	if r := b.ledger.oldest(func(r *request) bool { return r.kind == operationRequest }); r != nil {
		r.failure = fmt.Errorf("the board on %s answers %q with %s; check the operation against its firmware", b.host.Port.Path(), r.line, line)
		b.ledger.credit(r)
		return
	}
	// It may be the answer to half a line that a stop has spoiled. That stop stands or falls by its own reply.
	spoiled := b.ledger.oldest(func(r *request) bool { return r.kind == stopRequest && r.spoils && time.Now().Before(r.overdue) }) != nil
	if b.connected && !spoiled {
		b.host.Fault(fmt.Errorf("the board on %s reports %s; see what its firmware means by that", b.host.Port.Path(), line))
	}
}

// hearReply gives a line to the request that is owed it.
func (b *board) hearReply(r *request, line protocol.Line) {
	b.hearPolled(r, line)
	if r.kind == stopRequest && r.follows == b.operations {
		b.stopsHeard++
	}
	b.ledger.credit(r)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
