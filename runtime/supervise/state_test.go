package supervise_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
)

const midStep = 500 * time.Millisecond

func TestAServedRobotIsIdleBeforeAndAfterATask(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.settles("idle", "")
		c.refuses("one of: go", supervise.Start, `"task":"og"`)
		c.refuses("not both", supervise.Start, `"task":"go"`, `"goal":"Go."`)
		c.refuses("that is idle", supervise.Pause)
		c.must(supervise.Start)
		c.refuses("that is running", supervise.Start)
		c.settles("idle environment_terminal", "step20 step20 halt")
	})
}

func TestAStopLatchesUntilAResetWhichMovesNothing(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.startFirstStep()
		if ack := c.raw(`{"command":"stop"}`, false); !ack.OK {
			t.Fatal(ack)
		}
		c.set(func(*world) {
			if len(c.motor) != 2 {
				t.Errorf("the stop was acknowledged after %q", c.motor)
			}
		})
		c.refuses("reset it", supervise.Start)
		c.refuses("reset it", supervise.Resume)
		c.settles("stopped operator", "step20 halt")
		c.must(supervise.Reset)
		c.settles("idle", "step20 halt")
		c.must(supervise.Stop)
		c.settles("stopped operator", "step20 halt halt")
	})
}

func TestTheFirstCauseStands(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.startFirstStep()
		c.set(func(w *world) { w.doorOpen = true })
		c.settles("stopped interlock", "step20 halt")
		c.must(supervise.Stop)
		c.settles("stopped interlock", "step20 halt halt")
	})
}

func TestNoResetUntilTheStopIsConfirmed(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.deaf = true })
		c.refuses("NOT CONFIRMED", supervise.Stop)
		c.refuses("NOT CONFIRMED", supervise.Reset)
		if !c.status().Unconfirmed {
			t.Error("the status does not say so")
		}
		c.set(func(w *world) { w.deaf = false })
		c.must(supervise.Reset)
		c.settles("idle", "halt")
	})
}

func TestAResetDoesNotUndoALaterStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.Stop(ending.Because(ending.Operator, "first"))
		time.AfterFunc(time.Millisecond, func() { c.Stop(ending.Because(ending.Operator, "second")) })
		c.refuses("stopped again", supervise.Reset)
		c.settles("stopped operator", "halt")
	})
}

func TestAPauseTakesEffectBetweenActions(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.startFirstStep()
		if c.must(supervise.Pause); c.status().State != supervise.Running || !c.status().Pausing {
			t.Errorf("in mid-step: %+v", c.status())
		}
		c.settles("paused", "step20 halt")
		c.must(supervise.Resume)
		c.settles("idle environment_terminal", "step20 halt step20 halt")
	})
}

func TestAPauseThatIsNotConfirmedIsAStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.deaf = true })
		c.must(supervise.Start)
		c.must(supervise.Pause)
		if c.settles("stopped operator", ""); !c.status().Unconfirmed {
			t.Errorf("%+v", c.status())
		}
	})
}

func TestAnAnswerDoesNotOutliveAPause(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.must(supervise.Start)
		time.Sleep(50 * time.Millisecond)
		c.must(supervise.Pause)
		c.settles("paused", "halt")
		c.set(func(w *world) { w.answer = "escalate" })
		c.must(supervise.Resume)
		c.settles("waiting escalation_requested", "halt halt")
	})
}

func TestAnAbortInMidRunNeedsAResetAndOneAtRestDoesNot(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.startFirstStep()
		c.must(supervise.Abort)
		c.settles("stopped operator", "step20 halt")
		c.must(supervise.Reset)
		c.must(supervise.Start)
		c.must(supervise.Pause)
		c.settles("paused", "step20 halt halt")
		c.must(supervise.Abort)
		c.settles("idle operator", "step20 halt halt halt")
	})
}

func TestNoTaskStartsOnUnsureMemory(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.unsure = "pick was interrupted" })
		c.refuses("pick was interrupted", supervise.Start)
		c.must(supervise.Remember, `"memory":{}`)
		c.must(supervise.Start)
		c.refuses("that is running", supervise.Remember)
	})
}

func needsHeartbeat(config *supervise.Config) { config.Heartbeat = 700 * time.Millisecond }

func TestARunNeedsItsHeartbeat(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.refuses("heartbeat", supervise.Start)
		c.Heartbeat()
		c.must(supervise.Start)
		c.settles("stopped supervisor_lost", "step20 halt")
	}, needsHeartbeat)
}

func TestRunOnce(t *testing.T) {
	task := env.Task{Goal: "Get there.", Measured: true}
	for name, test := range map[string]struct {
		before func(*testRobot)
		state  string
		motor  string
	}{
		"no heartbeat":        {func(*testRobot) {}, "offline supervisor_lost", "halt"},
		"a late heartbeat":    {func(c *testRobot) { time.AfterFunc(time.Second, c.Heartbeat) }, "offline supervisor_lost", "step20 halt"},
		"stopped beforehand":  {func(c *testRobot) { c.Heartbeat(); c.must(supervise.Stop) }, "offline operator", "halt halt"},
		"stopped in the wait": {func(c *testRobot) { time.AfterFunc(time.Second, func() { c.send(supervise.Stop) }) }, "offline operator", "halt"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := newTestRobot(t, needsHeartbeat, func(config *supervise.Config) { config.Serve = false })
				test.before(c)
				if end := c.RunOnce(t.Context(), task).End; !strings.HasSuffix(test.state, string(end.Reason)) {
					t.Errorf("%+v", end)
				}
				c.settles(test.state, test.motor)
			})
		})
	}
}

func TestAShadowRunConfirmsNoStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.refuses("NOT CONFIRMED", supervise.Stop)
		if c.settles("stopped operator", ""); !c.status().Unconfirmed {
			t.Errorf("%+v", c.status())
		}
	}, func(config *supervise.Config) { config.Env = env.Shadow(config.Env) })
}

func TestTheTwoCopiesOfAStopAreOneStopUnlessAResetCameBetween(t *testing.T) {
	serve(t, func(c *testRobot) {
		const stop = `{"command":"stop","id":"a"}`
		for _, reset := range []bool{false, true} {
			acks := make(chan supervise.Ack, 1)
			c.ReceiveUrgent([]byte(stop), false, func(ack supervise.Ack) { acks <- ack })
			if ack := <-acks; !ack.OK {
				t.Errorf("%+v", ack)
			}
			if reset {
				c.must(supervise.Reset)
			}
			if ack := c.raw(stop, false); !ack.OK {
				t.Errorf("%+v", ack)
			}
		}
		c.settles("stopped operator", "halt halt halt")
	})
}

// lostInOnStop loses its motor during the steps that follow a stop.
type lostInOnStop struct {
	*testRobot
	state *stop.State
}

func (l lostInOnStop) Safety() env.Safety {
	safety := l.testRobot.Safety()
	safety.Targets[0].State = l.state
	safety.AfterStop = func(context.Context) error {
		l.set(func(w *world) { w.deaf = true })
		l.state.Doubt(stop.ErrPending)
		return nil
	}
	return safety
}

func TestAnAbortIsAcknowledgedFromTheLastWordOnTheStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.must(supervise.Start)
		time.Sleep(500 * time.Millisecond)
		c.refuses("NOT CONFIRMED", supervise.Abort)
	}, func(config *supervise.Config) {
		c := config.Env.(*testRobot)
		config.Env = lostInOnStop{c, new(stop.State)}
		config.Prepare = func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{Env: config.Env, Model: c, Task: task}}
		}
	})
}

func TestAStopThatIsSentUntilItsAckComesIsOneStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.looking = time.Second }) // so that the run is slow to end
		c.must(supervise.Start)
		for range 3 {
			time.Sleep(250 * time.Millisecond)
			c.raw(`{"command":"stop","id":"a"}`, false)
		}
		c.settles("stopped operator", "halt")
	})
}
