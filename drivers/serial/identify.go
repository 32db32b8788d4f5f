package serial

import (
	"time"
)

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
