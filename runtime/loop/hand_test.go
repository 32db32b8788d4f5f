package loop_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

func TestACallByHandDoesNotOutliveAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Hand = loop.Once(action.Call{Action: "step"})
		w.Pause = func() func(context.Context) {
			if strings.Contains(w.log(), "paused") {
				return nil
			}
			return func(ctx context.Context) { _ = w.at(ctx, "paused") }
		}
		if end := w.run(t).End; end.Reason != ending.ActionRefused || !strings.Contains(w.log(), "halt stop paused") || strings.Contains(w.log(), "move") || strings.Contains(w.log(), "enable") {
			t.Errorf("%+v after %s", end, w.log())
		}
	})
}

func TestAHandThatEndsTheRunDuringAPauseIsHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, began := newWorld(), time.Now()
		w.Hand = func(context.Context, error) (action.Call, error) {
			time.Sleep(time.Second)
			return action.Call{}, ending.Because(ending.Operator, "typed")
		}
		w.Pause = func() func(context.Context) { return func(ctx context.Context) { <-ctx.Done() } }
		if end := w.run(t).End; end.Detail != "typed" || time.Since(began) > 2*time.Second {
			t.Errorf("%+v after %s", end, time.Since(began))
		}
	})
}

func TestAnEmptyCallMakesNothingLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld()
		w.Hand = loop.Once(action.Call{})
		if end := w.run(t).End; end.Reason != ending.ActionRefused || strings.Contains(w.log(), "enable") {
			t.Errorf("%+v after %s", end, w.log())
		}
	})
}
