package campaign

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// An episode is a scenario being played. One lock covers it, its devices and
// its run, and is never held while waiting.
type episode struct {
	scenario
	// trace returns what has reached the trace's writer.
	trace func() []byte
	// only, if set, lists the rules that bind it. The others are written for a single run.
	only []rule

	mu          sync.Mutex
	began       time.Time
	triggers    []*trigger
	over        bool // the runtime has gone, so no more faults are injected
	asks        int
	answer      *answer   // the latest; it lapses when the model is asked again
	refused     []refusal // on the latest facts
	stopAt      time.Time // in virtual time: when the stop began, or had to
	triggeredAt time.Time // in real time: when the fault was sent

	log        []string
	violations []violation
	counts     counters
}

func newEpisode(s scenario) *episode {
	return &episode{scenario: s, began: time.Now(), counts: counters{}}
}

// lock returns the unlock.
func (e *episode) lock() func() {
	e.mu.Lock()
	return e.mu.Unlock
}

// after calls do later, with the episode locked.
func (e *episode) after(delay time.Duration, do func()) {
	time.AfterFunc(delay, func() {
		defer e.lock()()
		do()
	})
}

func (e *episode) note(format string, args ...any) {
	e.log = append(e.log, fmt.Sprintf("%12s  ", time.Since(e.began).Round(time.Microsecond))+fmt.Sprintf(format, args...))
}

func (e *episode) moving() bool { return slices.ContainsFunc(e.devices, device.moving) }

// acting reports whether an action has begun. An arm also moves, by its sag, when it is enabled.
func (e *episode) acting() bool { return e.answer != nil && e.answer.traced }

// report tells all that a reader of a failure needs.
func (e *episode) report(replay string) string {
	var text strings.Builder
	for _, v := range e.violations {
		fmt.Fprintf(&text, "seed %d: %s: %s\n", e.seed, v.rule.broken(), v.what)
	}
	fmt.Fprintf(&text, "replay: %s\n%s\n%s", replay, strings.Join(e.log, "\n"), e.robotFile(false))
	return text.String()
}
