package loop_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/model"
)

// guarded is a world with a guard, whose answer is the probability of each step's pick.
type guarded struct {
	*world
	stopAbove *float64
}

func (g guarded) Describe() env.Description {
	about := g.world.Describe()
	about.Guards = []env.Guard{{Question: model.Question{ID: "fire", Type: model.Noul, Instructions: "Is it on fire?"}, StopAbove: g.stopAbove}}
	return about
}

func TestAGuardIsAskedAtEveryStepAndStopsOnlyAboveItsLimit(t *testing.T) {
	for name, test := range map[string]struct {
		stopAbove    *float64
		reason       ending.Reason
		steps, moves int
	}{
		"no limit":       {nil, ending.EnvironmentTerminal, 2, 2},
		"equal":          {new(0.99), ending.EnvironmentTerminal, 2, 2},
		"above at once":  {new(0.5), ending.Guard, 1, 0},
		"above later on": {new(0.95), ending.Guard, 2, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(answer{"step", 0.95}, answer{"step", 0.99})
			w.Env = guarded{w, test.stopAbove}
			end := w.run(t).End
			if end.Reason != test.reason || len(w.requests) != test.steps || strings.Count(w.log(), "move") != test.moves || !strings.Contains(w.log(), "halt") {
				t.Errorf("%s: %+v after %s", name, end, w.log())
			}
			for step, request := range w.requests {
				if request.Questions[len(request.Questions)-1].ID != "fire" {
					t.Errorf("%s: step %d asked %+v", name, step, request.Questions)
				}
			}
		})
	}
}
