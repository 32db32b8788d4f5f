// Package metrics counts what robots do, and writes it as Prometheus reads it. A robot on a broker
// may say anything, so a label is one of a fixed list, or is bounded in length and in number.
package metrics

import (
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const (
	maxRobots = 10_000
	// other is last in a list, and stands for all that is not in it.
	other = "other"
)

var (
	reasons = [...]ending.Reason{
		ending.EnvironmentTerminal, ending.GoalReached, ending.ActionDone,
		ending.EscalationRequested, ending.NoConfidentAction, ending.NoActionOffered, ending.RepeatedAction, ending.FinishUnconfirmed,
		ending.MemoryUnsure, ending.MaxSteps, ending.Timeout, ending.ActionRefused, ending.ActionFailed, ending.ShadowEnded,
		ending.ModelTimeout, ending.ModelError, ending.DeviceError, ending.EnvironmentError, ending.TraceError, ending.InternalError,
		ending.Signal, ending.Operator, ending.Interlock, ending.Guard, ending.SupervisorLost, ending.RuntimeLost, ending.AutoWithdrawn, other,
	}
	verdicts = [...]gate.Verdict{gate.Run, gate.Refused, gate.Finish, gate.Escalate, other}
	// latencyBounds are in seconds.
	latencyBounds = [...]float64{0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 30}
)

func placeIn[T comparable](list []T, item T) int {
	if place := slices.Index(list, item); place >= 0 {
		return place
	}
	return len(list) - 1
}

// Counts are what has been heard of each robot. The zero value is ready, for any goroutine.
type Counts struct {
	mu     sync.Mutex
	robots map[string]*tally
}

type tally struct {
	runs        [len(reasons)]float64
	verdicts    [len(verdicts)]float64
	within      [len(latencyBounds)]float64 // answers, by bound
	answers     float64
	seconds     float64 // that they took
	unanswered  float64
	unconfirmed float64
	inDoubt     bool // the last of those is still unconfirmed
}

func (c *Counts) change(robot string, change func(*tally)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.robots == nil {
		c.robots = map[string]*tally{}
	}
	if c.robots[robot] == nil {
		if len(c.robots) >= maxRobots {
			return
		}
		c.robots[robot] = &tally{}
	}
	change(c.robots[robot])
}

// Record counts one line of a robot's trace.
func (c *Counts) Record(robot string, line []byte) {
	field := func(name string) gjson.Result { return gjson.GetBytes(line, name) }
	switch field("type").Str {
	case "end":
		c.change(robot, func(t *tally) { t.runs[placeIn(reasons[:], ending.Reason(field("reason").Str))]++ })
	case "unanswered":
		c.change(robot, func(t *tally) { t.unanswered++ })
	case "decision":
		if field("by").Str != trace.ByOperator {
			c.change(robot, func(t *tally) { t.decide(gate.Verdict(field("verdict").Str), field("latency_ms").Num/1000) })
		}
	}
}

func (t *tally) decide(verdict gate.Verdict, seconds float64) {
	const day = 86_400 // keeps the sum finite
	t.verdicts[placeIn(verdicts[:], verdict)]++
	t.answers++
	t.seconds += min(max(seconds, 0), day)
	for i, bound := range latencyBounds {
		if seconds <= bound {
			t.within[i]++
		}
	}
}

// Status counts a stop that has failed, once, however often it is tried again.
func (c *Counts) Status(status supervise.Status) {
	c.change(status.Robot, func(t *tally) {
		switch {
		case status.Unconfirmed && !status.Stopping && !t.inDoubt:
			t.unconfirmed++
			t.inDoubt = true
		case !status.Unconfirmed && status.State != supervise.Offline: // a will knows nothing of the devices
			t.inDoubt = false
		}
	})
}

func (c *Counts) of(robot string) tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.robots[robot]; t != nil {
		return *t
	}
	return tally{}
}
