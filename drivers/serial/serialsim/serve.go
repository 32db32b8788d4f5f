package serialsim

import (
	"context"
	"io"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/lines"
	"s1edge/drivers/serial/internal/protocol"
)

// outboxSize bounds what waits to be said. Beyond it, output is lost.
const outboxSize = 1000

// An output is output that waits for its time. Those behind it wait too.
type output struct {
	at   time.Time
	data []byte
}

// Serve obeys the lines that come until the wire fails, and returns that failure.
func (b *Board) Serve(wire io.ReadWriter) error {
	b.plugIn()
	return emulation.Serve(wire, b.wake, func(data []byte) {
		for _, line := range b.split(data) {
			replies, notify := b.execute(line)
			notify()
			unlock := b.lock()
			b.reply(replies...)
			unlock()
		}
	}, b.due)
}

// plugIn starts the board the first time. Later, what it said to nobody is lost.
func (b *Board) plugIn() {
	defer b.lock()()
	if b.powered {
		b.outbox = nil
	} else if b.config.Boot > 0 {
		b.startsAt = b.now.Add(b.config.Boot)
	}
	b.powered = true
}

func (b *Board) split(data []byte) []lines.Line {
	defer b.lock()()
	if !b.startsAt.IsZero() {
		return nil
	}
	return b.splitter.Split(data)
}

// execute acts on a line. notify tells the observers, once the lock is free.
func (b *Board) execute(received lines.Line) (replies []string, notify func()) {
	defer b.lock()()
	if !b.startsAt.IsZero() {
		return nil, func() {} // an observer has rebooted it
	}
	p, line := b.config.Protocol, Line{At: b.now, Text: received.Text}
	if line.Text == p.Stop.Send {
		line.Kind = Stop
		clear(b.running)
		return []string{b.apply(b.config.Stop, nil)}, b.log.Add(line)
	}
	if at := slices.IndexFunc(p.Polls, func(poll *protocol.Poll) bool { return poll.Send == line.Text }); at >= 0 {
		line.Kind = Poll
		return b.readingLines(p.Polls[at].Readings), b.log.Add(line)
	}
	for _, o := range p.Operations {
		args, found := o.Parse(line.Text)
		if !found {
			continue
		}
		line.Kind, line.Operation, line.Effect, line.Args = Operation, o.Name, o.Effect, args
		a := &activity{Operation: o, Behaviour: b.config.Operations[o.Name], args: args, line: line.Text}
		b.running[o.Name], a.replyAt = a, b.now.Add(a.Takes)
		if a.Takes == 0 {
			replies = []string{b.finish(a)}
		}
		return replies, b.log.Add(line)
	}
	return []string{b.config.Error}, b.log.Add(line)
}

// reply queues the answer to one command, through the faults that await it.
func (b *Board) reply(lines ...string) {
	defer b.wake.Send()
	if !slices.ContainsFunc(lines, func(line string) bool { return line != "" }) {
		return
	}
	if b.faults.drops > 0 {
		b.faults.drops--
		return
	}
	if b.faults.delay > 0 {
		b.queue(output{at: b.now.Add(b.faults.delay)})
		b.faults.delay = 0
	}
	b.say(lines...)
}

// say ends lines as Arduino's println does, whatever the host sends.
func (b *Board) say(lines ...string) {
	for _, line := range lines {
		if line != "" {
			b.queue(output{b.now, []byte(line + "\r\n")})
		}
	}
}

func (b *Board) queue(u output) {
	if !b.faults.silent && len(b.outbox) < outboxSize {
		b.outbox = append(b.outbox, u)
		b.wake.Send()
	}
}

// due returns what is to be said now, and when there may be more, if ever.
func (b *Board) due() (data []byte, next time.Time) {
	defer b.lock()()
	times := append(b.stream(), b.startsAt)
	for len(b.outbox) > 0 && !b.outbox[0].at.After(b.now) {
		data, b.outbox = append(data, b.outbox[0].data...), b.outbox[1:]
	}
	if len(b.outbox) > 0 {
		times = append(times, b.outbox[0].at)
	}
	if a := b.nextToReply(); a != nil {
		times = append(times, a.replyAt)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) > 0 {
		next = slices.MinFunc(times, time.Time.Compare)
	}
	return data, next
}

// stream says the unsolicited readings if one is due, and returns when each is next.
func (b *Board) stream() (times []time.Time) {
	const longestGap = 100 * time.Millisecond
	if !b.startsAt.IsZero() {
		return nil
	}
	unsolicited := slices.DeleteFunc(slices.Clone(b.config.Protocol.Readings), func(r *protocol.Reading) bool { return r.Polled })
	due := slices.ContainsFunc(unsolicited, func(r *protocol.Reading) bool { return !b.streamAt[r.Name].After(b.now) })
	if due {
		b.say(b.readingLines(unsolicited)...)
	}
	for _, r := range unsolicited {
		if due {
			b.streamAt[r.Name] = b.now.Add(min(r.MaxAge/4, longestGap))
		}
		times = append(times, b.streamAt[r.Name])
	}
	return times
}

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
