package loop_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/stop"
)

// coldModel loads as Ollama does: only while a client waits, and for five idle minutes.
type coldModel struct {
	*world
	takes time.Duration

	state sync.Mutex
	until time.Time
}

func cold(w *world, takes time.Duration) *coldModel {
	c := &coldModel{world: w, takes: takes}
	w.Model, w.Limits.Time = c, 24*time.Hour
	return c
}

func (c *coldModel) keepFor(idle time.Duration) (wasLoaded bool) {
	c.state.Lock()
	defer c.state.Unlock()
	wasLoaded, c.until = time.Now().Before(c.until), time.Now().Add(idle)
	return wasLoaded
}

func (c *coldModel) Load(ctx context.Context, delivered func()) error {
	if delivered(); !c.keepFor(0) {
		select {
		case <-time.After(c.takes):
			_ = c.at(ctx, "loaded")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	c.keepFor(5 * time.Minute)
	return nil
}

func (c *coldModel) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	if err := c.Load(ctx, func() {}); err != nil {
		return model.Reply{}, err
	}
	return c.world.Ask(ctx, request)
}

func wantRun(t *testing.T, w *world, reason ending.Reason, part string) {
	t.Helper()
	if end := w.run(t).End; end.Reason != reason || !strings.Contains(w.log(), part) {
		t.Errorf("%+v after %s", end, w.log())
	}
}

func TestNothingIsLiveUntilAColdModelHasLoaded(t *testing.T) {
	for name, c := range map[string]struct {
		load   time.Duration
		reason ending.Reason
		log    string
	}{
		"a slow load is announced":      {90 * time.Second, ending.EnvironmentTerminal, "header begin waiting loaded enable observe ask"},
		"a quick load goes unmentioned": {900 * time.Millisecond, ending.EnvironmentTerminal, "header begin loaded enable"},
		"a late load ends the run":      {121 * time.Second, ending.ModelTimeout, "header begin waiting halt"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(sure("step")...)
				cold(w, c.load)
				wantRun(t, w, c.reason, c.log)
			})
		})
	}
}

func TestAnInterlockEndsTheWaitForALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		cold(w, time.Minute)
		time.AfterFunc(10*time.Second, func() { w.breakInterlock(errBroken) })
		began := time.Now()
		if wantRun(t, w, ending.Interlock, "header begin waiting halt"); time.Since(began) > 11*time.Second {
			t.Errorf("the run took %s", time.Since(began))
		}
	})
}

func TestADecisionNeverWaitsForALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		c := cold(w, 3*time.Second)
		w.hooks["move"] = func(context.Context) error { c.keepFor(0); return nil }
		end := w.run(t).End
		// The stop and the record of its cause run side by side, so either may come first.
		if log := strings.Replace(w.log(), " unanswered", "", 1); end.Reason != ending.ModelTimeout || !strings.Contains(log, "result observe halt") {
			t.Errorf("%+v after %s", end, w.log())
		}
	})
}

func TestAModelThatWasLostDuringAStopLoadsBeforeTheRunResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("step")...)
		c, pauses := cold(w, 30*time.Second), 0
		w.Pause = func() func(context.Context) {
			if pauses++; pauses != 3 {
				return nil
			}
			return func(context.Context) { c.keepFor(0) }
		}
		wantRun(t, w, ending.EnvironmentTerminal, "halt stop waiting loaded resumed enable")

		w = newWorld(sure("escalate", "step")...)
		c = cold(w, 30*time.Second)
		w.Handoff = func(context.Context, loop.Handoff) (loop.Choice, bool) {
			c.keepFor(0)
			return loop.Choice{Settle: func(error) {}}, true
		}
		wantRun(t, w, ending.EnvironmentTerminal, "stop observe waiting loaded resumed enable")
	})
}

func TestAModelStaysLoadedThroughALongHandoffAndALongAction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(sure("escalate", "step")...)
		cold(w, 30*time.Second)
		w.hooks["move"] = func(context.Context) error { time.Sleep(time.Hour); return nil }
		w.Handoff = func(context.Context, loop.Handoff) (loop.Choice, bool) {
			time.Sleep(time.Hour)
			return loop.Choice{Call: action.Call{Action: "step"}, Settle: func(error) {}}, true
		}
		if wantRun(t, w, ending.EnvironmentTerminal, "recheck enable decision recheck move"); strings.Count(w.log(), "loaded") != 1 {
			t.Errorf("the model was unloaded: %s", w.log())
		}
	})
}

type loaderFunc struct {
	*world
	load func(context.Context, func()) error
}

func (l loaderFunc) Load(ctx context.Context, delivered func()) error { return l.load(ctx, delivered) }

func TestOnlyAServerThatIsLoadingIsWaitedFor(t *testing.T) {
	refuseFor := func(wait time.Duration, status int, reason string) func(context.Context, func()) error {
		until := sync.OnceValue(func() time.Time { return time.Now().Add(wait) })
		return func(_ context.Context, delivered func()) error {
			if delivered(); time.Now().Before(until()) {
				return model.NewStatusError(status, []byte(`{"error":{"message":"`+reason+`"}}`))
			}
			return nil
		}
	}
	for name, test := range map[string]struct {
		load  func(context.Context, func()) error
		waits time.Duration
	}{
		"it says so":     {refuseFor(time.Minute, 503, "Loading model"), time.Minute},
		"it is busy":     {refuseFor(time.Minute, 503, "Overloaded"), 0},
		"its load fails": {refuseFor(time.Minute, 500, "error loading model"), 0},
		"it is down":     {func(context.Context, func()) error { return errors.New("connection refused") }, 0},
		"it panics":      {func(context.Context, func()) error { panic("a bug") }, 0},
		"it is far away": {func(ctx context.Context, _ func()) error { return untilCancelled(ctx) }, 2 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, began := newWorld(sure("step")...), time.Now()
			var waited time.Duration
			w.Model = loaderFunc{w, test.load}
			w.hooks["enable"] = func(context.Context) error { waited = time.Since(began); return nil }
			if wantRun(t, w, ending.EnvironmentTerminal, "enable"); waited != test.waits {
				t.Errorf("%s: the run waited %s, want %s", name, waited, test.waits)
			}
		})
	}
}

type slowToLoad struct {
	*world
	motor *stop.State
}

func (slowToLoad) Load(_ context.Context, delivered func()) error {
	delivered()
	time.Sleep(time.Minute)
	return nil
}

func (s slowToLoad) Safety() env.Safety {
	safety := s.world.Safety()
	safety.Targets[0].State = s.motor
	return safety
}

func TestADeviceInDoubtDoesNotWaitForTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := slowToLoad{newWorld(sure("escalate")...), new(stop.State)}
		w.motor.Doubt(stop.ErrPending)
		w.Env, w.Model = w, w
		if w.run(t); !strings.HasPrefix(w.log(), "header begin halt waiting enable") {
			t.Error(w.log())
		}
	})
}
