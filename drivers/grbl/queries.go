package grbl

import (
	"slices"
	"time"
)

const (
	// pollPeriod is the shortest that GRBL's manual advises for steady polling.
	pollPeriod = 100 * time.Millisecond
	// askAgain is how long a query goes unanswered before it is repeated.
	askAgain = 200 * time.Millisecond
	// burst is how close together the answers come that were held up together.
	burst = 50 * time.Millisecond
)

// queries tells which status query a report answers, since the report does not.
// In doubt it takes the earlier one, so a report never passes for newer than it is.
type queries struct {
	asked, answered     int
	askedAt, answeredAt time.Time
	unansweredSince     time.Time // of the oldest query that awaits an answer
}

// ask reports whether to send a query now, at most one each period, and counts it.
func (q *queries) ask(period time.Duration) bool {
	now := time.Now()
	if q.answered < q.asked && !q.answeredAt.Before(q.askedAt) && q.answeredAt.After(q.unansweredSince) {
		if now.Sub(q.answeredAt) < burst {
			return false
		}
		q.answered = q.asked // the others were lost, or answered as one
	}
	if q.answered < q.asked {
		period = askAgain
	}
	if now.Sub(q.askedAt) < period {
		return false
	}
	if q.answered == q.asked {
		q.unansweredSince = now
	}
	q.asked, q.askedAt = q.asked+1, now
	return true
}

// answer counts a report, and returns its query's number and how old it can be.
func (q *queries) answer() (number int, age time.Duration) {
	q.answered, q.answeredAt = min(q.answered+1, q.asked), time.Now()
	return q.answered, time.Since(q.unansweredSince)
}

// forget is for when the firmware has dropped the queries that it had yet to answer.
func (q *queries) forget() { q.answered, q.askedAt = q.asked, time.Now() }

// silence is how long an answer has been awaited with none coming.
func (q *queries) silence() time.Duration {
	if q.answered == q.asked {
		return 0
	}
	return time.Since(later(q.unansweredSince, q.answeredAt))
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
