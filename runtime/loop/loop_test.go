package loop_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/trace"
)

func TestTheOrderOfARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("left", "step")...)
		end := w.run(t).End
		want := "header begin enable" + strings.Repeat(" observe ask recheck decision move result", 3) + " observe halt on_stop stop end"
		if w.log() != want {
			t.Errorf("got  %s\nwant %s", w.log(), want)
		}
		if end.Status != ending.Completed || end.Reason != ending.EnvironmentTerminal || end.Steps != 3 || end.Executed != 3 || !*end.GoalMet {
			t.Errorf("%+v", end)
		}
		state := w.requests[2].State
		if want := []string{"step 0: left failed: so it went", "step 1: step succeeded: so it went"}; !slices.Equal(state.History, want) ||
			!strings.Contains(state.Observation.Get(loop.StatusFact).String(), "not done") {
			t.Errorf("%+v", state)
		}
	})
}

type endingTest struct {
	script       []answer
	set          func(*testing.T, *world)
	reason       ending.Reason
	status       ending.Status
	steps, moves int
}

func hook(point string, do func(context.Context) error) func(*testing.T, *world) {
	return func(_ *testing.T, w *world) { w.hooks[point] = do }
}

func unmeasured(_ *testing.T, w *world) { w.Task.Measured = false }

var (
	errBroken = errors.New("broken")
	panics    = func(context.Context) error { panic("a bug") }
)

var endings = map[string]endingTest{
	"finish":         {sure("step", "finish"), unmeasured, ending.GoalReached, ending.Completed, 2, 1},
	"unsure finish":  {[]answer{{"finish", 0.4}}, unmeasured, ending.FinishUnconfirmed, ending.Incomplete, 3, 0},
	"escalate":       {sure("step", "escalate"), nil, ending.EscalationRequested, ending.Incomplete, 2, 1},
	"three refusals": {[]answer{{"step", 0.89}}, nil, ending.NoConfidentAction, ending.Incomplete, 3, 0},
	"no lottery":     {[]answer{{"step", 0.89}, {"step", 1}}, nil, ending.NoConfidentAction, ending.Incomplete, 3, 0},
	"refusals count in a row": {
		[]answer{{"left", 0.6}, {"left", 0.6}, {"step", 1}, {"left", 0.6}, {"left", 0.6}, {"step", 1}},
		nil, ending.EnvironmentTerminal, ending.Completed, 6, 2,
	},
	"failed rechecks":    {sure("left"), hook("recheck", failWith(env.Unmet("shut"))), ending.NoConfidentAction, ending.Incomplete, 3, 0},
	"a repeat":           {sure("left"), nil, ending.RepeatedAction, ending.Incomplete, 2, 1},
	"a cycle":            {sure("left", "right", "left", "right"), nil, ending.RepeatedAction, ending.Incomplete, 4, 3},
	"refused, no repeat": {[]answer{{"left", 0.6}, {"left", 1}, {"step", 1}}, nil, ending.EnvironmentTerminal, ending.Completed, 4, 3},
	"allowed repeats": {
		sure("left"), func(_ *testing.T, w *world) { w.offers[1].Repeats = 5 }, ending.RepeatedAction, ending.Incomplete, 6, 5,
	},
	"nothing on offer": {sure("step"), func(_ *testing.T, w *world) { w.offers = nil }, ending.NoActionOffered, ending.Incomplete, 0, 0},
	"too many steps":   {sure("step"), func(_ *testing.T, w *world) { w.Limits.Steps = 1 }, ending.MaxSteps, ending.Incomplete, 1, 1},
	"just enough steps": {
		sure("step"), func(_ *testing.T, w *world) { w.Limits.Steps = 2 }, ending.EnvironmentTerminal, ending.Completed, 2, 2,
	},
	"out of time":  {sure("step"), hook("move", untilCancelled), ending.Timeout, ending.Incomplete, 1, 1},
	"silent model": {sure("step"), hook("ask", untilCancelled), ending.ModelTimeout, ending.Failed, 0, 0},
	"deaf model":   {sure("step"), func(t *testing.T, w *world) { w.hooks["ask"] = hang(t) }, ending.ModelTimeout, ending.Failed, 0, 0},
	"late answer": {
		sure("step"), hook("ask", func(ctx context.Context) error { <-ctx.Done(); return nil }), ending.ModelTimeout, ending.Failed, 0, 0,
	},
	"model error":                {sure("step"), hook("ask", failWith(errBroken)), ending.ModelError, ending.Failed, 0, 0},
	"unoffered answer":           {sure("fly"), nil, ending.ModelError, ending.Failed, 0, 0},
	"unoffered finish":           {sure("finish"), nil, ending.ModelError, ending.Failed, 0, 0},
	"model panics":               {sure("step"), hook("ask", panics), ending.InternalError, ending.Failed, 0, 0},
	"watcher panics":             {sure("step"), panicsAt[*trace.Result], ending.InternalError, ending.Failed, 1, 1},
	"watcher panics at the stop": {sure("step", "step"), panicsAt[*trace.Stop], ending.InternalError, ending.Failed, 2, 2},
	"watcher panics at the end":  {sure("step", "step"), panicsAt[*trace.End], ending.InternalError, ending.Failed, 2, 2},
	"Stopping panics": {sure("step", "step"), func(_ *testing.T, w *world) {
		w.Stopping = func(ending.Cause, bool) { panic("a bug") }
	}, ending.InternalError, ending.Failed, 2, 2},
	"driver panics":      {sure("step"), hook("move", panics), ending.InternalError, ending.Failed, 1, 1},
	"device fault":       {sure("step"), hook("move", failWith(ending.Because(ending.DeviceError, "stall"))), ending.DeviceError, ending.Failed, 1, 1},
	"cannot begin":       {sure("step"), hook("begin", failWith(errBroken)), ending.EnvironmentError, ending.Failed, 0, 0},
	"cannot enable":      {sure("step"), hook("enable", failWith(errBroken)), ending.EnvironmentError, ending.Failed, 0, 0},
	"cannot observe":     {sure("step"), hook("observe", failWith(errBroken)), ending.EnvironmentError, ending.Failed, 0, 0},
	"cannot recheck":     {sure("step"), hook("recheck", failWith(errBroken)), ending.EnvironmentError, ending.Failed, 1, 0},
	"no header":          {sure("step"), hook("header", failWith(errBroken)), ending.TraceError, ending.Failed, 0, 0},
	"decision not saved": {sure("step"), hook("decision", failWith(errBroken)), ending.TraceError, ending.Failed, 1, 0},
	"result not saved":   {sure("step"), hook("result", failWith(errBroken)), ending.TraceError, ending.Failed, 1, 1},
	"stop not saved":     {sure("step"), hook("stop", failWith(errBroken)), ending.TraceError, ending.Failed, 2, 2},
	"hung disk":          {sure("step"), func(t *testing.T, w *world) { w.hooks["decision"] = hang(t) }, ending.TraceError, ending.Failed, 1, 0},
}

func panicsAt[R trace.Record](_ *testing.T, w *world) {
	w.Watch = func(record trace.Record, _ []byte) {
		if _, is := record.(R); is {
			panic("a bug")
		}
	}
}

func TestEveryEndingStopsTheRobotOnce(t *testing.T) {
	for name, test := range endings {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(test.script...)
				if test.set != nil {
					test.set(t, w)
				}
				outcome := w.run(t)
				end, log := outcome.End, w.log()
				if end.Reason != test.reason || end.Status != test.status || end.Steps != test.steps || end.Executed != test.moves || end.Detail == "" {
					t.Errorf("%+v", end)
				}
				_, after, _ := strings.Cut(log, "halt")
				if strings.Count(log, "halt") != 1 || !outcome.Stop.Confirmed || strings.Count(log, "move") != test.moves ||
					strings.Contains(after, "move") || !strings.Contains(after, "on_stop") {
					t.Errorf("%s", log)
				}
				if end.Reason != ending.TraceError && !strings.HasSuffix(log, "stop end") {
					t.Errorf("the trace is not closed: %s", log)
				}
			})
		})
	}
}

// Wherever the loop is stuck, and even if that call ignores its context, the
// stop goes out within the monitor's period and nothing moves afterwards.
func TestAStopWaitsForNothing(t *testing.T) {
	triggers := map[ending.Reason]func(*world, *loop.Run, context.CancelCauseFunc){
		ending.Signal: func(_ *world, _ *loop.Run, cancel context.CancelCauseFunc) {
			cancel(ending.Because(ending.Signal, "SIGINT"))
		},
		ending.Operator: func(_ *world, run *loop.Run, _ context.CancelCauseFunc) {
			run.Stop(ending.Because(ending.Operator, "STOP"))
		},
		ending.Interlock: func(w *world, _ *loop.Run, _ context.CancelCauseFunc) { w.breakInterlock(errBroken) },
	}
	for _, point := range []string{"enable", "observe", "ask", "recheck", "decision", "move", "result"} {
		for reason, trigger := range triggers {
			t.Run(point+"/"+string(reason), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w, stuck, free := newWorld(sure("step")...), make(chan struct{}), make(chan struct{})
					w.hooks[point] = func(context.Context) error { close(stuck); <-free; return nil }
					ctx, cancel := context.WithCancelCause(t.Context())
					defer cancel(nil)
					run, ended := loop.New(w.Config), make(chan loop.Outcome)
					go func() { ended <- run.Run(ctx) }()
					<-stuck
					trigger(w, run, cancel)
					time.Sleep(21 * time.Millisecond)
					if !strings.Contains(w.log(), point+" halt") {
						t.Errorf("not stopped: %s", w.log())
					}
					if point == "enable" || point == "move" { // these have a moment to return
						time.Sleep(25 * time.Millisecond)
					}
					if !strings.Contains(w.log(), point+" halt on_stop") {
						t.Errorf("on_stop did not follow: %s", w.log())
					}
					close(free)
					got := (<-ended).End.Reason
					time.Sleep(time.Minute)
					if _, after, _ := strings.Cut(w.log(), "halt"); got != reason || strings.Contains(after, "move") || strings.Contains(after, "ask") {
						t.Errorf("ended with %s: %s", got, w.log())
					}
				})
			})
		}
	}
}

func TestTheLastDecisionDoesNotHoldUpItsStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, began := newWorld(sure("escalate")...), time.Now()
		w.hooks["decision"] = hang(t)
		w.hooks["halt"] = func(context.Context) error {
			if waited := time.Since(began); waited > 0 {
				t.Errorf("the stop waited %s for the disk", waited)
			}
			return nil
		}
		if end := w.run(t).End; end.Reason != ending.EscalationRequested {
			t.Errorf("%+v", end)
		}
	})
}

func TestNothingIsMadeLiveAgainstAnInterlockOrAfterACancel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		w.interlock = errBroken
		if end := w.run(t).End; end.Reason != ending.Interlock || strings.Contains(w.log(), "enable") {
			t.Errorf("%s: %s", end.Reason, w.log())
		}
		w = newWorld(sure("step")...)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if end := loop.New(w.Config).Run(ctx).End; end.Reason != ending.Operator || strings.Contains(w.log(), "begin") {
			t.Errorf("%s: %s", end.Reason, w.log())
		}
	})
}

func TestAnUnconfirmedStopIsReportedWhateverTheEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		w.hooks["halt"], w.hooks["on_stop"] = failWith(errBroken), untilCancelled
		outcome := w.run(t)
		if outcome.End.Status != ending.Completed || outcome.Stop.Confirmed || outcome.Stop.Devices[0].Error != "broken" || outcome.Stop.OnStop == "" {
			t.Errorf("%+v", outcome)
		}
	})
}

type warmWorld struct{ *world }

func (w warmWorld) Warm(ctx context.Context) {
	<-ctx.Done()
	_ = w.at(ctx, "gave up warming")
}

func TestAModelThatNeverWarmsHoldsTheRunUpForOneDeadlineOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		w.Model = warmWorld{w}
		if end := w.run(t).End; end.Reason != ending.EnvironmentTerminal || !strings.Contains(w.log(), "gave up warming") {
			t.Errorf("%+v after %s", end, w.log())
		}
	})
}
