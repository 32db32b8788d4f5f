package serial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/lines"
	"s1edge/drivers/serial/internal/protocol"
)

// longestFirstWait bounds Connect's wait for readings that come unasked. A slow
// one that is still missing then is awaited by the runs that need it.
const longestFirstWait = 5 * time.Second

// A board is the driver.Device.
type board struct {
	*protocol.Protocol
	host        driver.Host
	unsolicited []*protocol.Reading // those that are not polled
	buffered    bool                // a network or a pipe lies between, in which replies can wait unseen

	writing *semaphore.Weighted

	*lines.Listener // its mutex guards the rest
	connected       bool
	pending         requestQueue

	discardedAt   time.Time     // when input was discarded; zero once a line has come
	lastUnmatched protocol.Line // the last line that answered nothing, for error messages
	log           consoleLog
	identity      identification
	states        map[*protocol.Reading]*readingState
	askedAt       map[*protocol.Poll]time.Time

	partialLine  bool               // the board may hold half a line
	interrupt    context.CancelFunc // ends the ordinary write in progress
	stopsWaiting int                // for the write lock
	queued       *request           // an operation that waits to be sent
	operations   int                // how many have been sent
	stopReplies  int                // replies to stops that no operation has followed
}

func newBoard(p *protocol.Protocol, logSize int, host driver.Host) *board {
	b := &board{
		Protocol: p, host: host,
		writing: semaphore.NewWeighted(1),
		pending: requestQueue{timeout: p.Timeout}, log: consoleLog{size: logSize},
		states: map[*protocol.Reading]*readingState{}, askedAt: map[*protocol.Poll]time.Time{},
		partialLine: true, // another process may have died in mid-line
		interrupt:   func() {},
	}
	b.Listener = lines.NewListener(host.Port, func(line lines.Line) { b.handleLine(protocol.Line(line)) })
	for _, r := range p.Readings {
		if b.states[r] = new(readingState); !r.Polled {
			b.unsolicited = append(b.unsolicited, r)
		}
	}
	return b
}

// Connect waits for the board to start, and takes its first readings. It sends
// nothing but their queries.
func (b *board) Connect(ctx context.Context) error {
	b.Locked(func() {
		b.discardInput()
		b.partialLine = false // if it is, the first line cancels it, and is sent again
	})
	if _, err := b.await(ctx, b.host.Port.ReadyAt(), func() bool { return false }); err != nil {
		return err
	}
	started := time.Now()
	for _, r := range b.unsolicited {
		deadline := started.Add(min(2*r.MaxAge, longestFirstWait))
		if _, err := b.await(ctx, deadline, func() bool { return b.states[r].received }); err != nil {
			return err
		}
	}
	if err := b.Refresh(ctx); err != nil {
		b.Locked(func() {
			if ctx.Err() == nil && b.isWrongDevice() {
				err = driver.WrongDeviceError{Err: err}
			}
		})
		return err
	}
	b.Locked(func() {
		b.connected = true
		for _, r := range b.unsolicited {
			if !b.states[r].received && 2*r.MaxAge > longestFirstWait {
				b.host.Report(driver.Sample{Name: r.Name, Unknown: fmt.Sprintf("no line that matches %#q has come yet", r.Match), Awaited: true})
			}
		}
	})
	return nil
}

// Enable proves that the stop works, before anything moves.
func (b *board) Enable(ctx context.Context) error {
	return b.stopWithin(ctx, b.recoveryTime())
}

// Do sends an operation once, never again, and waits for its reply.
func (b *board) Do(ctx context.Context, name string, args driver.Args) error {
	at := slices.IndexFunc(b.Operations, func(o *protocol.Operation) bool { return o.Name == name })
	if at < 0 {
		return fmt.Errorf("there is no operation %q; declare it under `operations`", name)
	}
	o := b.Operations[at]
	line, err := o.Line(o.Paced(args, b.host.Pace))
	if err != nil {
		return fmt.Errorf("cannot use %s: %w", name, err)
	}
	timeout := o.Timeout
	if o.Scales() && o.Lasts == 0 { // its reply marks the end of a move that now takes longer
		timeout = time.Duration(float64(timeout) / b.host.Pace.Of(1))
	}
	r := &request{kind: operationRequest, line: line, expect: o.Expect, grace: timeout + b.Timeout}
	defer b.Locked(func() { b.pending.abandon(r) })
	if err := b.sendOperation(ctx, r); err != nil || o.Expect == nil {
		return err
	}
	answered, err := b.await(ctx, time.Now().Add(timeout), func() bool { return r.answered })
	switch {
	case err != nil:
		return err
	case !answered:
		return b.unanswered(line, o.Expect, fmt.Sprintf("check its power, and the `expect` and `timeout` (%s) of %s", timeout, name))
	}
	return r.failure
}

// unanswered words the error for a line that got no reply.
func (b *board) unanswered(line string, expect *protocol.Pattern, fix string) error {
	var last string
	b.Locked(func() {
		if b.lastUnmatched.Text != "" {
			last = fmt.Sprintf(" (its last other line was %s)", b.lastUnmatched)
		}
	})
	return fmt.Errorf("the board on %s does not answer %q with %#q%s; %s", b.host.Port.Path(), line, expect, last, fix)
}
