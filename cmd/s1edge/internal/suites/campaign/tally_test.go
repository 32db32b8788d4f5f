package campaign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

const (
	onlyTheRecheck = "answers that only the recheck could refuse"
	pluggedInAgain = "devices plugged in during their stop"
	anyFault       = "any fault"
)

func carriedOut(family string) string { return "actions carried out by the " + family }
func struck(fault string) string      { return "struck by " + fault }
func inMotion(fault string) string    { return "struck by " + fault + ", in motion" }

// A tally counts what happened, to show that a campaign tested something.
type tally map[string]int

func (t tally) add(other tally) {
	for what, count := range other {
		t[what] += count
	}
}

func (t tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "\n%7d  %s", t[what], what)
	}
	return text.String()
}

func (t tally) require(test *testing.T, what string, least int) {
	test.Helper()
	if t[what] < least {
		test.Errorf("the campaign is too tame: %q counts %d, and should be %d or more", what, t[what], least)
	}
}

// countStrike leaves out a fault that comes once the robot is stopping anyway.
func (e *episode) countStrike(fault, target string) {
	e.note("FAULT %s (%s)", fault, target)
	if !e.stopAt.IsZero() {
		e.counts["faults during the stop"]++
		return
	}
	for _, name := range []string{fault, anyFault} {
		if e.counts[struck(name)]++; e.acting() && e.moving() {
			e.counts[inMotion(name)]++
		}
	}
}
