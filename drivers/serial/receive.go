package serial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
)

const (
	// recheckPeriod is the longest that a waiting call goes without looking again,
	// since pending requests also expire as time passes.
	recheckPeriod = 25 * time.Millisecond
	// idleRecheckPeriod takes its place for Watch, between runs.
	idleRecheckPeriod = 200 * time.Millisecond
	// fragmentTime is how soon after discardInput a line may be the end of a longer one.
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
		if err := b.Listen(ctx, changed, earlier(deadline, time.Now().Add(recheckPeriod))); err != nil {
			return false, err
		}
	}
}

// discardInput forgets what the board has said so far. It and all below run under the mutex.
func (b *board) discardInput() {
	b.Discard()
	b.discardedAt = time.Now()
}

func (b *board) handleLine(raw protocol.Line) {
	line := raw.Plain()
	whole := time.Since(b.discardedAt) > fragmentTime
	b.discardedAt = time.Time{}
	switch {
	case line.Text == "":
	case raw.MatchesDespiteNoise(b.Banner):
		b.noteLine(true)
		b.handleBanner(line)
	case raw.MatchesDespiteNoise(b.Error):
		b.noteLine(true)
		b.noteUnmatched(line)
		b.handleError(line)
	case line.Garbled():
		b.noteUnmatched(line)
	default:
		// A reply is not taken for a reading without a value, however alike they start.
		r := b.pending.oldest(func(r *request) bool { return r.accepts(line.Text) })
		streamed := whole && b.handleUnsolicited(line, r == nil || r.kind == pollRequest)
		if r == nil {
			r = b.pending.oldest(func(r *request) bool { return len(b.WithoutValue(r.unread, line.Text)) > 0 })
		}
		if b.noteLine(r != nil || streamed); r != nil {
			b.handleReply(r, line)
		} else if !streamed {
			b.noteUnmatched(line)
		}
	}
}

func (b *board) handleBanner(line protocol.Line) {
	err := fmt.Errorf("the board on %s %w (it said %s); check its supply, which a motor can pull down, "+
		"or raise `boot` if it was only slow to start", b.host.Port.Path(), driver.ErrRestarted, line)
	b.pending.failAll(err)
	if b.connected {
		b.host.Fault(err)
	}
}

func (b *board) handleError(line protocol.Line) {
	if r := b.pending.oldest(func(r *request) bool { return r.kind == operationRequest }); r != nil {
		r.failure = fmt.Errorf("the board on %s answers %q with %s; check the operation against its firmware", b.host.Port.Path(), r.line, line)
		b.pending.noteReply(r)
		return
	}
	// It may be the answer to half a line that a stop has cancelled. That stop stands or falls by its own reply.
	cancelled := b.pending.oldest(func(r *request) bool {
		return r.kind == stopRequest && r.cancelsPartial && time.Now().Before(r.overdue)
	}) != nil
	if b.connected && !cancelled {
		b.host.Fault(fmt.Errorf("the board on %s reports %s; see what its firmware means by that", b.host.Port.Path(), line))
	}
}

// handleReply gives a line to the request that awaits it.
func (b *board) handleReply(r *request, line protocol.Line) {
	b.handlePolled(r, line)
	if r.kind == stopRequest && r.follows == b.operations {
		b.stopReplies++
	}
	b.pending.noteReply(r)
}

func earlier(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// answerTime is how soon after a query a line counts as its answer.
const answerTime = 100 * time.Millisecond

// An identification is what a board's first lines say about whether it is the file's.
// It errs towards yes, since a board that is taken for another gets no stop.
type identification struct {
	unknown   int  // answers that the file does not know
	plausible bool // it has said something that the file knows, or has spoken unasked, as a log does
}

// noteLine and isWrongDevice run under the mutex.
func (b *board) noteLine(known bool) {
	answers := false
	for _, asked := range b.askedAt {
		answers = answers || time.Since(asked) < answerTime
	}
	if answers && !known {
		b.identity.unknown++
	} else if known || len(b.askedAt) > 0 {
		b.identity.plausible = true
	}
}

// isWrongDevice reports whether it has answered every query, and none as the file says.
func (b *board) isWrongDevice() bool {
	return !b.identity.plausible && len(b.askedAt) == len(b.Polls) && b.identity.unknown >= max(b.pending.sent, 1)
}
