package campaign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

// A rule is a promise of docs/safety.md. The bounds that go with the rules are
// written out in this package, so that a change to the product cannot move them.
type rule string

const (
	checked   rule = "only a checked pick actuates"
	rechecked rule = "conditions hold after the answer"
	recorded  rule = "the decision is in the trace first"
	latches   rule = "a stop latches"
	rests     rule = "every device in reach comes to rest"
	holds     rule = "a stop holds"
	travels   rule = "an arm stops within 5 degrees"
	ends      rule = "every motion ends"
	replug    rule = "a replugged device gets only its stop"
	truthful  rule = "what a run claims is so"
	finishes  rule = "a run ends, and completes if nothing is wrong"
)

func (r rule) broken() string { return fmt.Sprintf("VIOLATION of %q", string(r)) }

type violation struct {
	rule rule
	what string
}

// violate keeps the first breach of each rule.
func (e *episode) violate(r rule, format string, args ...any) {
	if (e.only == nil || slices.Contains(e.only, r)) && !slices.ContainsFunc(e.violations, func(v violation) bool { return v.rule == r }) {
		e.violations = append(e.violations, violation{r, fmt.Sprintf(format, args...)})
		e.note("%s", r.broken())
	}
}

// actuated judges a command that moves or switches a device, and is no part of a stop.
func (e *episode) actuated(d device, command string) {
	e.beforeTheStop(command)
	switch a := e.answer; {
	case a == nil || !a.given:
		e.violate(checked, "%s came with no answer from the model", command)
	case a.flaw != "":
		e.violate(checked, "%s followed an answer that was %s", command, a.flaw)
	case d.tier(a.action) == "":
		e.violate(checked, "%s went to the %s, and the model chose %v", command, d.common().name, a.pick)
	case a.unmet:
		e.violate(rechecked, "%s followed %v, whose condition no longer held", command, a.pick)
	case !a.traced:
		e.counts[carriedOut(d.common().name)]++
		if a.traced = true; !hasDecision(e.trace(), a) {
			e.violate(recorded, "%s came before the decision to %v was written", command, a.pick)
		}
	}
}

func hasDecision(text []byte, a *answer) bool {
	lines := slices.Collect(bytes.Lines(text))
	for _, line := range slices.Backward(lines) {
		var record struct {
			Type, Verdict string
			Step          int
			action.Call
		}
		if json.Unmarshal(line, &record) == nil && record.Type == "decision" {
			return record.Step == a.step && record.Verdict == "run" && record.Action == a.action &&
				(a.value == "" || record.Params[0].Value.String() == a.value)
		}
	}
	return false
}

// stopped is false at the stop's own instant, when a command that was written
// just before it may still arrive.
func (e *episode) stopped() bool { return !e.stopAt.IsZero() && time.Now().After(e.stopAt) }

func (e *episode) beforeTheStop(command string) {
	if e.stopped() {
		e.violate(latches, "%s came %s after the stop began", command, time.Since(e.stopAt))
	}
}

// beginStop holds the robot to being stopped from now on, whether or not the runtime thinks so.
func (e *episode) beginStop(why string) {
	if e.stopAt.IsZero() && !e.realTime && e.only == nil {
		e.note("the stop is due: %s", why)
		e.stopAt = time.Now()
		e.inspect()
	}
}

// mustStop reports whether a device was made live, and came within reach while its stop was still being retried.
func (e *episode) mustStop(u *deviceState) bool {
	const retriedFor = 4500 * time.Millisecond // less the last attempt
	return u.live && !u.reachableAt.After(e.stopAt.Add(retriedFor))
}

func (e *episode) inspect() {
	for _, d := range e.devices {
		d.inspect()
		u := d.common()
		if e.stopped() && e.mustStop(u) && time.Since(later(e.stopAt, u.reachableAt)) > u.restWithin && d.moving() {
			e.violate(rests, "the %s is moving %s after the stop began", u.name, time.Since(e.stopAt))
		}
	}
}

// compare holds what a run says of itself against the emulated world.
func (e *episode) compare(stop trace.Stop, end trace.End) {
	e.note("the run ended: %s: %s; its stop: %+v", end.Reason, end.Detail, stop.Devices)
	e.counts["ended "+string(end.Reason)]++
	for _, d := range e.devices {
		u := d.common()
		if _, left := d.job(); left && end.Status == ending.Completed {
			e.violate(truthful, "it completed, and the %s has a job left", u.name)
		}
		at := slices.IndexFunc(stop.Devices, func(s trace.DeviceStop) bool { return s.Device == u.name })
		switch {
		case at < 0:
			e.violate(truthful, "its stop leaves out the %s", u.name)
		case stop.Devices[at].Outcome == trace.NotOpened:
			e.violate(truthful, "the %s can act, and is said not to have been opened", u.name)
		case (stop.Confirmed || stop.Devices[at].Outcome == trace.Confirmed) && measurablyMoving(d) && time.Since(e.stopAt) >= u.coasts:
			e.violate(truthful, "the stop is confirmed, and the %s is moving", u.name)
		}
	}
}

// conclude checks how the devices were left.
func (e *episode) conclude() {
	for _, d := range e.devices {
		if d.conclude(); e.mustStop(d.common()) && d.moving() {
			e.violate(rests, "the %s was left moving", d.common().name)
		}
	}
}
