package loop_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

func choosesStep(context.Context, loop.Handoff) (loop.Choice, bool) {
	synctest.Wait()
	return loop.Choice{Call: action.Call{Action: "step"}, Settle: func(error) {}}, true
}

func TestAChoiceThatNoLongerHoldsOnceTheDevicesAreEnabledMovesNothing(t *testing.T) {
	for failure, want := range map[error]ending.Reason{env.Unmet("the pad is full"): ending.MaxSteps, errors.New("no reply"): ending.EnvironmentError} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(sure("escalate")...)
			w.Handoff, w.Limits.Steps = choosesStep, 2
			w.hooks["recheck"] = func(context.Context) error {
				if strings.HasSuffix(w.log(), "decision recheck") {
					return failure
				}
				return nil
			}
			end, log := w.run(t).End, w.log()
			if end.Reason != want || strings.Contains(log, "move") || !strings.Contains(log, "recheck enable decision recheck") || !strings.Contains(log, "result") {
				t.Errorf("after %v: %+v, %s", failure, end, log)
			}
		})
	}
}

// A miscounting world gives more pictures than it has cameras, once it has been asked about.
type miscounting struct{ *world }

func (w miscounting) Name() string { return rules.Name }

func (w miscounting) Describe() env.Description {
	about := w.world.Describe()
	about.Sight = &env.Sight{Capture: func(context.Context) ([]env.Image, error) {
		return make([]env.Image, strings.Count(w.log(), "ask")), nil
	}}
	return about
}

func TestABadCaptureDuringAHandoffDoesNotEndTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("escalate")...)
		w.Env, w.Model, w.Handoff, w.goal = miscounting{w}, miscounting{w}, choosesStep, 1
		if end := w.run(t).End; end.Status != ending.Completed {
			t.Errorf("%+v after %s", end, w.log())
		}
	})
}

func TestAPanicBehindAModelsErrorNeedsAPerson(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		w.hooks["ask"] = failWith(errors.New("503"))
		panicsAt[*trace.Unanswered](t, w)
		if outcome := w.run(t); outcome.End.Reason != ending.ModelError || !strings.Contains(outcome.NeedsPerson, "a bug") {
			t.Errorf("%+v", outcome)
		}
	})
}
