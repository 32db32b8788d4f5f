package homeassistant

import (
	"fmt"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

func TestProblems(t *testing.T) {
	for _, c := range []struct {
		status              supervise.Status
		person, unconfirmed bool
	}{
		{supervise.Status{State: supervise.Idle}, false, false},
		{supervise.Status{State: supervise.Running}, false, false},
		{supervise.Status{State: supervise.Waiting}, true, false},
		{supervise.Status{State: supervise.Idle, Unsure: "a pick was cut short"}, true, false},
		{supervise.Status{State: supervise.Stopped, Unconfirmed: true, Stopping: true}, true, false},
		{supervise.Status{State: supervise.Idle, Unconfirmed: true}, true, true},
	} {
		if got := stateOf(c.status); got.NeedsPerson != c.person || got.Unconfirmed != c.unconfirmed {
			t.Errorf("%+v is shown as %+v", c.status, got)
		}
	}
}

func TestAFactThatKeepsChangingIsPacedButNeverHidesThatItIsUnknown(t *testing.T) {
	const seconds = 600
	for name, c := range map[string]struct {
		at      func(second int) action.Value
		changes int
	}{
		"jitter": {func(second int) action.Value { return action.Number(float64(second)) }, seconds / 30},
		"clock":  {func(second int) action.Value { return action.Text(fmt.Sprint(second)) }, seconds/10 + 9},
		"news":   {func(second int) action.Value { return action.Flag(second >= 3) }, 2},
	} {
		all, now, changes := facts{}, time.Now(), 0
		var last action.Value
		for second := range seconds {
			now = now.Add(time.Second)
			if all.update([]env.Gauge{{Name: name, Value: c.at(second)}}, now); all[name].value != last {
				last, changes = all[name].value, changes+1
			}
		}
		if all.update(nil, now); changes != c.changes || !all[name].value.IsNull() {
			t.Errorf("%s changed %d times, want %d; once unknown, it is %s", name, changes, c.changes, all[name].value)
		}
	}
}

func TestFactsAreBounded(t *testing.T) {
	all := facts{}
	for i := range 2 * maxFacts {
		all.update([]env.Gauge{{Name: fmt.Sprint(i)}}, time.Now())
	}
	if len(all) != maxFacts {
		t.Errorf("there are %d facts", len(all))
	}
}
