package serial

import (
	"context"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
	"s1edge/drivers/serial/internal/protocol"
)

// A readingState is how one reading stands.
type readingState struct {
	received    bool      // it has come unasked
	request     int       // the number of the poll that last brought it
	wantedSince time.Time // its first poll since then; zero if there was none
	missed      bool      // the host has been told that it does not come
}

// Watch polls each reading when it is due, and listens in between.
func (b *board) Watch(ctx context.Context) error {
	for {
		switch err := b.pollAndListen(ctx); {
		case ctx.Err() != nil:
			return nil
		case poll.PortLost(err):
			return err
		case err != nil:
			b.host.Fault(err)
		}
		if r := b.newlyMissed(); r != nil {
			b.host.Fault(b.missing(r))
		}
		b.reportLog(logPeriod)
	}
}

// Refresh waits for the reply to a query that was sent after the call began.
func (b *board) Refresh(ctx context.Context) error {
	var before int
	b.Locked(func() { before = b.pending.sent })
	isOld := func(r *protocol.Reading) bool { return r.Polled && b.states[r].request <= before }
	isDue := func(poll *protocol.Poll) bool { return slices.ContainsFunc(poll.Readings, isOld) }
	for deadline := time.Now().Add(b.recoveryTime()); ; {
		if err := b.poll(ctx, isDue); err != nil {
			return err
		}
		old := -1
		_, err := b.await(ctx, deadline, func() bool {
			old = slices.IndexFunc(b.Readings, isOld)
			return old < 0 || b.nextPoll(isDue) != nil
		})
		switch {
		case err != nil:
			return err
		case old < 0:
			b.reportLog(0)
			return nil
		case !time.Now().Before(deadline):
			return b.missing(b.Readings[old])
		}
	}
}

// pollAndListen sends the polls that are due, and listens until another is.
func (b *board) pollAndListen(ctx context.Context) error {
	resting, next := b.host.Rest.On(), time.Now().Add(idleRecheckPeriod)
	dueAt := func(poll *protocol.Poll) time.Time {
		if resting {
			return b.askedAt[poll].Add(max(poll.Every, poll.MaxAge/2))
		}
		return b.askedAt[poll].Add(poll.Every)
	}
	isDue := func(poll *protocol.Poll) bool { return !time.Now().Before(dueAt(poll)) }
	if err := b.poll(ctx, isDue); err != nil {
		return err
	}
	heldUp := false
	changed := b.Check(func() {
		for _, poll := range b.Polls {
			if !isDue(poll) {
				next = earlier(next, dueAt(poll))
			} else {
				heldUp = true
			}
		}
	})
	if resting && !heldUp { // a run begins with a Refresh, whose replies end this wait
		return b.Listen(ctx, changed, next)
	}
	next = earlier(next, time.Now().Add(recheckPeriod))
	_, err := b.await(ctx, next, func() bool { return b.nextPoll(isDue) != nil })
	return err
}

// poll sends the queries that are due and need not wait.
func (b *board) poll(ctx context.Context, isDue func(*protocol.Poll) bool) error {
	for range b.Polls {
		var poll *protocol.Poll
		b.Locked(func() { poll = b.nextPoll(isDue) })
		if poll == nil {
			break
		}
		if _, err := b.trySend(ctx, b.query(poll)); err != nil {
			return err
		}
	}
	return nil
}

// nextPoll returns the poll that has waited longest of those that can go now,
// so that polls which clash take turns.
func (b *board) nextPoll(isDue func(*protocol.Poll) bool) (next *protocol.Poll) {
	for _, poll := range b.Polls {
		if isDue(poll) && b.mayWrite(b.query(poll)) && (next == nil || b.askedAt[poll].Before(b.askedAt[next])) {
			next = poll
		}
	}
	return next
}

// query makes a poll's request. Its grace leaves time to ask again for a lost
// reply, before the reading is stale or the board counts as silent.
func (b *board) query(poll *protocol.Poll) *request {
	return &request{kind: pollRequest, line: poll.Send, poll: poll, unread: slices.Clone(poll.Readings), grace: min(poll.MaxAge, b.Timeout) / 2}
}

// asked notes that a poll is being sent.
func (b *board) asked(poll *protocol.Poll) {
	b.askedAt[poll] = time.Now()
	for _, r := range poll.Readings {
		if state := b.states[r]; state.wantedSince.IsZero() {
			state.wantedSince = time.Now()
		}
	}
}

// handlePolled reports the readings in a line of a poll's reply. A value may be as
// old as its query, so it is aged from then, and dropped if that is past max_age.
func (b *board) handlePolled(asked *request, line protocol.Line) {
	var samples []driver.Sample
	valueless := b.WithoutValue(asked.unread, line.Text)
	asked.unread = slices.DeleteFunc(asked.unread, func(r *protocol.Reading) bool {
		sample, found := sampleOf(r, line, valueless)
		if sample.Age = time.Since(asked.sentAt); found && sample.Age <= r.MaxAge {
			*b.states[r] = readingState{request: asked.number}
			samples = append(samples, sample)
		}
		return found
	})
	b.report(samples)
}

// handleUnsolicited reports the unsolicited readings in a line, and says if it had any.
func (b *board) handleUnsolicited(line protocol.Line, mayLackValue bool) bool {
	var samples []driver.Sample
	var valueless []*protocol.Reading
	if mayLackValue {
		valueless = b.WithoutValue(b.unsolicited, line.Text)
	}
	for _, r := range b.unsolicited {
		if sample, found := sampleOf(r, line, valueless); found {
			b.states[r].received = true
			samples = append(samples, sample)
		}
	}
	b.report(samples)
	return len(samples) > 0
}

// sampleOf returns what a line says of a reading, if anything.
func sampleOf(r *protocol.Reading, line protocol.Line, valueless []*protocol.Reading) (driver.Sample, bool) {
	if slices.Contains(valueless, r) {
		return driver.Sample{Name: r.Name, Unknown: fmt.Sprintf("the board said %s, in which %#q does not find %s", line, r.Match, r.Kind)}, true
	}
	value, found := r.Parse(line.Text)
	return driver.Sample{Name: r.Name, Value: value}, found
}

func (b *board) report(samples []driver.Sample) {
	if len(samples) > 0 {
		b.host.Report(samples...)
	}
}

// newlyMissed returns a reading that has gone unanswered for the timeout, once for each outage.
func (b *board) newlyMissed() (missed *protocol.Reading) {
	b.Locked(func() {
		for _, r := range b.Readings {
			if state := b.states[r]; !state.missed && !state.wantedSince.IsZero() && time.Since(state.wantedSince) >= b.Timeout {
				state.missed, missed = true, r
				return
			}
		}
	})
	return missed
}

func (b *board) missing(r *protocol.Reading) error {
	poll := b.Polls[slices.IndexFunc(b.Polls, func(poll *protocol.Poll) bool { return slices.Contains(poll.Readings, r) })]
	return b.unanswered(poll.Send, r.Match, fmt.Sprintf("it may have hung or restarted, so check its power, "+
		"`baud`, `line_ending` and `boot`, and the `match` and `max_age` (%s) of %s", r.MaxAge, r.Name))
}
