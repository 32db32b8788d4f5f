package feetech

import (
	"fmt"
	"strings"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/policy"
)

// What can limit a goal.
const (
	byRange = iota
	bySpace
	bySpeed
	byGrip
)

var limitNames = [...]string{byRange: "a joint's range", bySpace: "the workspace or a keep-out", bySpeed: "speed", byGrip: "keeping the grip"}

// A ledger counts the goals of a step that the arm was not given as they were asked.
type ledger struct {
	number  int                             // of the goal in hand
	sought  motion.Pose                     // what the setpoint should reach of it
	short   [len(limitNames)]motion.Degrees // how far each limit leaves it unmet
	limited int
	counts  [len(limitNames)]int
	worst   [len(limitNames)]motion.Degrees
}

func (l *ledger) limit(cause int, by motion.Degrees) { l.short[cause] = max(l.short[cause], by) }

// within brings an angle into a joint's range.
func (l *ledger) within(reach, angle motion.Degrees) motion.Degrees {
	l.limit(byRange, angle.Abs()-reach)
	return max(-reach, min(angle, reach))
}

// noteProgress notes how near the setpoint has got to the goal in hand, and enters that goal if another now stands.
func (l *ledger) noteProgress(standing int, setpoint motion.Pose, fenced bool) {
	l.short[bySpace], l.short[bySpeed] = 0, l.sought.Gap(setpoint)
	if fenced {
		l.short[bySpace], l.short[bySpeed] = l.short[bySpeed], 0
	}
	if standing != l.number {
		l.enter()
		l.number = standing
	}
}

func (l *ledger) enter() {
	limited := 0
	for cause, by := range l.short {
		if by > sts.Tick {
			l.counts[cause], l.worst[cause], limited = l.counts[cause]+1, max(l.worst[cause], by), 1
		}
	}
	l.limited += limited
	clear(l.short[:])
}

// account closes the ledger, and says what became of the goals.
func (l *ledger) account(tally policy.Tally) string {
	l.enter()
	var limits, flaws []string
	for cause, count := range l.counts {
		if count > 0 {
			limits = append(limits, fmt.Sprintf("%d by %s, up to %.4g°", count, limitNames[cause], l.worst[cause]))
		}
	}
	if tally.Malformed > 0 {
		flaws = append(flaws, fmt.Sprintf("%d malformed", tally.Malformed))
	}
	if tally.Oldest >= policy.Fresh {
		flaws = append(flaws, fmt.Sprintf("%d with an old seq, up to %d ms", tally.Stale, tally.Oldest.Milliseconds()))
	} else if tally.Stale > 0 {
		flaws = append(flaws, fmt.Sprintf("%d with an old seq", tally.Stale))
	}
	if tally.Overtaken > 0 {
		flaws = append(flaws, fmt.Sprintf("%d overtaken by the next", tally.Overtaken))
	}
	return fmt.Sprintf("of %d goals, %d limited%s and %d ignored%s", tally.Goals, l.limited, aside(limits), tally.Malformed+tally.Stale+tally.Overtaken, aside(flaws))
}

func aside(details []string) string {
	if details == nil {
		return ""
	}
	return " [" + strings.Join(details, "; ") + "]"
}
