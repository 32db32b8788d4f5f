package supervise_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trigger"
)

func TestAChoiceOnItsWayDoesNotAnswerANewQuestion(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.set(func(w *world) { w.looking = 5 * time.Second })
		time.Sleep(time.Second) // into an observation
		c.set(func(w *world) { w.narrow, w.looking = true, 0 })
		c.refuses("token", supervise.Choose, `"action":"step"`)
		c.settles("waiting no_confident_action", "halt")
	})
}

func TestAFloodDoesNotLetAReplayIn(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.unsure = "pick was interrupted" })
		token := c.status().Token
		c.raw(start("early", token), false)
		for i := range 2000 {
			c.raw(start(fmt.Sprint(i), token), false)
		}
		c.must(supervise.Remember, `"id":"checked"`)
		if c.raw(start("early", token), false).OK {
			t.Error("the replay was taken")
		}
		c.settles("idle", "")
	})
}

func TestAPausedRobotIsStoppedAsSoonAsItsLatchTrips(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.must(supervise.Start)
		c.must(supervise.Pause)
		c.settles("paused", "halt")
		c.set(func(w *world) { w.doorOpen, w.deaf = true, true })
		time.Sleep(time.Second) // the stop is still being retried
		c.refuses("stopped (interlock)", supervise.Resume)
		c.settles("stopped interlock", "halt")
	})
}

func TestAResetDoesNotLetASingleRunBegin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newTestRobot(t, func(config *supervise.Config) { config.Serve = false })
		c.must(supervise.Stop)
		if c.Do(supervise.Command{Command: supervise.Reset, Token: c.status().Token}) == nil {
			t.Error("it was reset")
		}
		c.RunOnce(t.Context(), env.Task{Goal: "Get there.", Measured: true})
		c.settles("offline operator", "halt halt")
	})
}

func TestTendingGivesWayToAStop(t *testing.T) {
	idling := make(chan bool, 1) // holds a value while Idle runs
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.deaf = true })
		for range 2 { // from idle, and from stopped
			time.Sleep(time.Second)
			if len(idling) == 0 {
				t.Error("the devices get no Idle call at rest")
			}
			time.AfterFunc(time.Second, func() {
				if len(idling) > 0 {
					t.Error("the devices get an Idle call during a stop")
				}
			})
			c.refuses("NOT CONFIRMED", supervise.Stop)
		}
	}, func(config *supervise.Config) {
		config.Idle = func(ctx context.Context, _ bool) { idling <- true; <-ctx.Done(); <-idling }
	})
}

func TestNoCommandIsLeftWaitingForARunThatNeverBegan(t *testing.T) {
	for range 20 { // Serve may see either the start or its own end first
		synctest.Test(t, func(t *testing.T) {
			c := newTestRobot(t, func(config *supervise.Config) {
				config.Idle = func(context.Context, bool) { time.Sleep(time.Second) } // so the start has to wait
			})
			ctx, cancel := context.WithTimeout(t.Context(), midStep)
			defer cancel()
			go c.Serve(ctx)
			synctest.Wait()
			c.must(supervise.Start)
			time.Sleep(midStep + time.Millisecond)
			c.refuses("is ending", supervise.Reset)
			time.Sleep(time.Second)
			if got := c.status(); got.State != supervise.Offline || got.Reason != "operator" {
				t.Errorf("%+v", got)
			}
		})
	}
}

func TestTheReleasedNameOfIdleIsStillCalled(t *testing.T) {
	var calls atomic.Int32
	serve(t, func(c *testRobot) {
		if c.settles("idle", ""); calls.Load() == 0 {
			t.Error("Tend was never called")
		}
	}, func(config *supervise.Config) { config.Tend = func(context.Context, bool) { calls.Add(1) } })
}

func TestNoTriggerStartsWhileMemoryIsCorrected(t *testing.T) {
	serve(t, func(c *testRobot) {
		time.Sleep(9900 * time.Millisecond)
		c.must(supervise.Remember, `"memory":{}`)
		c.set(func(*world) {
			if len(c.motor) > 0 {
				t.Errorf("the motor was told %q before the correction took effect", c.motor)
			}
		})
		if status, _ := c.Status(); status.Triggers[0].Skipped != "memory was being corrected" {
			t.Errorf("%+v", status.Triggers)
		}
	}, func(config *supervise.Config) {
		config.Remember = func(action.Fields) error { time.Sleep(800 * time.Millisecond); return nil }
		config.Unattended = supervise.Unattended{Resume: true, Triggers: []trigger.Trigger{{Name: "often", Task: "go", Every: 10 * time.Second}}}
	})
}
