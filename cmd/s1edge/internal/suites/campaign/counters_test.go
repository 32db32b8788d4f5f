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
func injected(fault string) string    { return "injected " + fault }
func inMotion(fault string) string    { return "injected " + fault + ", in motion" }

// counters count what happened, to show that a campaign tested something.
type counters map[string]int

func (c counters) add(other counters) {
	for what, count := range other {
		c[what] += count
	}
}

func (c counters) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&text, "\n%7d  %s", c[what], what)
	}
	return text.String()
}

func (c counters) require(test *testing.T, what string, least int) {
	test.Helper()
	if c[what] < least {
		test.Errorf("the campaign is too tame: %q counts %d, and should be %d or more", what, c[what], least)
	}
}

// countInjection leaves out a fault that comes once the robot is stopping anyway.
func (e *episode) countInjection(fault, target string) {
	e.note("FAULT %s (%s)", fault, target)
	if !e.stopAt.IsZero() {
		e.counts["faults during the stop"]++
		return
	}
	for _, name := range []string{fault, anyFault} {
		if e.counts[injected(name)]++; e.acting() && e.moving() {
			e.counts[inMotion(name)]++
		}
	}
}
