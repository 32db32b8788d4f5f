package serial

import (
	"slices"
	"time"

	"s1edge/drivers/serial/internal/protocol"
)

// maxPending bounds the queue of a board that stays silent.
const maxPending = 128

type requestKind int

const (
	pollRequest requestKind = iota
	operationRequest
	stopRequest
)

// A request is a line for the board, and the reply that it awaits.
type request struct {
	kind           requestKind
	line           string
	expect         *protocol.Pattern   // of an operation or a stop
	poll           *protocol.Poll      // of a poll
	unread         []*protocol.Reading // of a poll: those still to come
	grace          time.Duration       // how long its reply may take once a later one has come
	follows        int                 // of a stop: how many operations went before it
	cancelsPartial bool                // the board may have held half a line when it was sent
	// awaitsStops holds an operation back while a repeated stop is still to be answered. A process that
	// took over could not tell that reply, from before the operation, from the one to its own stop.
	awaitsStops bool

	number   int // in the order of sending, from 1
	sentAt   time.Time
	passedBy int       // a reply to any request after this number has passed it
	keepTill time.Time // until then it is pending, even if passed
	overdue  time.Time // from then it holds nothing up
	lostAt   time.Time // if set, from then it is lost, even if not passed

	answered bool
	failure  error
}

// patterns returns what its reply may look like.
func (r *request) patterns() []*protocol.Pattern {
	var patterns []*protocol.Pattern
	if r.expect != nil {
		patterns = append(patterns, r.expect)
	}
	for _, reading := range r.unread {
		patterns = append(patterns, reading.Match)
	}
	return patterns
}

func (r *request) accepts(line string) bool {
	return r.expect.Match(line) || slices.ContainsFunc(r.unread, func(reading *protocol.Reading) bool {
		_, found := reading.Parse(line)
		return found
	})
}

// clashes reports whether two requests' replies could be confused. Any two
// operations clash, since an error reply fits both.
func (r *request) clashes(other *request) bool {
	if r.kind == other.kind && (r.kind == operationRequest || r.line == other.line) || r.kind == stopRequest && other.awaitsStops {
		return true
	}
	return slices.ContainsFunc(r.patterns(), func(p *protocol.Pattern) bool {
		return slices.ContainsFunc(other.patterns(), p.Overlaps)
	})
}

// A requestQueue holds the requests that await a reply. A line goes to the oldest
// request that it fits, so a reply may be taken for older than it is, but not
// for newer. Time alone never strikes a request off, because a board that has
// stalled will answer it yet. That takes a sign of life too.
type requestQueue struct {
	timeout  time.Duration
	requests []*request // oldest first
	sent     int        // the number of the last request
	answered int        // the highest number that has had a reply
}

// add notes that r is being sent.
func (q *requestQueue) add(r *request) {
	q.sent++
	r.number, r.passedBy, r.sentAt = q.sent, q.sent, time.Now()
	r.keepTill, r.overdue = r.sentAt.Add(r.grace), r.sentAt.Add(max(r.grace, q.timeout))
	if len(r.patterns()) > 0 {
		q.requests = append(q.requests[max(0, len(q.requests)+1-maxPending):], r)
	}
}

func (q *requestQueue) remove(r *request) {
	q.requests = slices.DeleteFunc(q.requests, func(other *request) bool { return other == r })
}

// abandon notes that nobody waits for an operation any more. The stop that
// follows may end it without a reply, so it is not held to its own long timeout.
func (q *requestQueue) abandon(r *request) {
	r.passedBy = q.sent
	r.keepTill = time.Now().Add(q.timeout)
	r.overdue = r.keepTill
}

// blocks reports whether r must wait for a reply that could be taken for its own.
func (q *requestQueue) blocks(r *request) bool {
	return q.oldest(func(other *request) bool {
		return (time.Now().Before(other.overdue) || !other.lostAt.IsZero()) && other.clashes(r)
	}) != nil
}

// oldest returns the first request still pending that passes a test, or nil.
func (q *requestQueue) oldest(test func(*request) bool) *request {
	now := time.Now()
	q.requests = slices.DeleteFunc(q.requests, func(r *request) bool {
		lost := q.answered > r.passedBy || (!r.lostAt.IsZero() && !now.Before(r.lostAt))
		return lost && !now.Before(r.keepTill)
	})
	if at := slices.IndexFunc(q.requests, test); at >= 0 {
		return q.requests[at]
	}
	return nil
}

// noteReply notes a line of r's reply.
//
// If r is overdue, either the board is working off a backlog, or r was lost and
// this reply is a later request's. Waiting tells which: what has not come after
// a spell of quiet is lost. The spell outlasts the gap between two requests.
func (q *requestQueue) noteReply(r *request) {
	q.answered = max(q.answered, r.number)
	if len(r.unread) == 0 {
		r.answered = true
		q.remove(r)
	}
	if now := time.Now(); !now.Before(r.overdue) {
		for _, other := range q.requests {
			other.lostAt = now.Add(q.timeout * 3 / 2)
		}
	}
}

// failAll fails every request, for a board that has forgotten them.
func (q *requestQueue) failAll(cause error) {
	for _, r := range q.requests {
		r.answered, r.failure = true, cause
	}
	q.requests = nil
}
