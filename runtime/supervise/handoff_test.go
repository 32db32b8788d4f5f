package supervise_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/supervise"
	"s1edge/runtime/trigger"
)

const fast = `"action":"step","params":{"speed":"60"}`

// doubtful runs test on a robot that waits after three refusals.
func doubtful(t *testing.T, test func(*testRobot), start ...string) {
	t.Helper()
	serve(t, func(c *testRobot) {
		c.set(func(w *world) { w.probability = 0.8 })
		c.must(supervise.Start, start...)
		c.settles("waiting no_confident_action", "halt")
		test(c)
	})
}

func TestAChoiceRunsAndIsTracedAsTheOperators(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		handoff := c.status().Handoff
		if handoff.Odds[0].Action != "step" || handoff.Odds[0].Probability != 0.8 || len(handoff.Facts) != 1 || len(handoff.Offers) != 1 {
			t.Errorf("%+v", handoff)
		}
		c.must(supervise.Choose, fast)
		c.settles("waiting no_confident_action", "halt step60 halt")
		c.must(supervise.Choose, fast)
		c.settles("idle environment_terminal", "halt step60 halt step60 halt")
		if traced := c.traced(); strings.Count(traced, `"verdict":"run","by":"operator"`) != 2 || strings.Count(traced, `"waiting":true`) != 2 {
			t.Error(traced)
		}
	})
}

func TestAChoiceMustBeOnOfferAndMeetItsConditions(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.refuses("needs an action", supervise.Choose)
		c.refuses("not on offer", supervise.Choose, `"action":"fly"`)
		c.refuses("not on offer", supervise.Choose, `"action":"finish"`)
		c.refuses("needs a value for speed", supervise.Choose, `"action":"step"`)
		c.refuses("speed=99", supervise.Choose, `"action":"step","params":{"speed":99}`)
		c.refuses(`no parameter "force"`, supervise.Choose, `"action":"step","params":{"speed":20,"force":1}`)
		c.set(func(w *world) { w.blocked = true })
		c.refuses("the way is blocked", supervise.Choose, fast)
		c.settles("waiting no_confident_action", "halt")
	})
}

func TestAChoiceIsForTheOffersThatWereShown(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		shown := c.status().Token
		c.set(func(w *world) { w.narrow = true })
		time.Sleep(time.Second)
		if ack := c.raw(fmt.Sprintf(`{"command":"choose","token":%q,"action":"step"}`, shown), false); !strings.Contains(ack.Error, "token") {
			t.Errorf("%+v", ack)
		}
		c.must(supervise.Choose, `"action":"step"`)
		c.settles("waiting no_confident_action", "halt step20 halt")
	})
}

func TestResumingAsksTheModelAfresh(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.must(supervise.Resume)
		c.settles("waiting no_confident_action", "halt halt")
		c.set(func(w *world) { w.probability = 1 })
		c.must(supervise.Resume)
		c.settles("idle environment_terminal", "halt halt step20 step20 halt")
	})
}

func TestAbortingKeepsTheFirstCause(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.must(supervise.Abort)
		c.settles("idle no_confident_action", "halt halt")
	})
}

func TestAPersonMayFinishATaskThatNothingMeasures(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.must(supervise.Choose, `"action":"finish"`)
		c.settles("idle goal_reached", "halt halt")
	}, `"goal":"Wander."`)
}

func TestAnInterlockEndsTheWait(t *testing.T) {
	doubtful(t, func(c *testRobot) {
		c.set(func(w *world) { w.doorOpen = true })
		c.settles("stopped interlock", "halt halt")
		c.set(func(w *world) { w.doorOpen = false })
		c.refuses("reset it", supervise.Choose, fast)
		c.settles("stopped interlock", "halt halt")
	})
}

// The recheck takes 10 ms, so each stop lands while the answer is on its way.
func TestAStopDuringTheWaitWins(t *testing.T) {
	for _, after := range []time.Duration{0, 5 * time.Millisecond, 10*time.Millisecond - 1} {
		doubtful(t, func(c *testRobot) {
			time.AfterFunc(after, func() { c.send(supervise.Stop) })
			if c.send(supervise.Choose, fast) == "" {
				t.Errorf("a choice was taken over a stop %s later", after)
			}
			c.settles("stopped operator", "halt halt")
		})
		doubtful(t, func(c *testRobot) {
			time.AfterFunc(after, func() { c.send(supervise.Stop) })
			c.send(supervise.Abort)
			time.Sleep(time.Second)
			if got := c.status(); got.State != supervise.Stopped {
				t.Errorf("an abort hid a stop %s later: %+v", after, got)
			}
		})
	}
}

func TestARobotWithNoTasksAsksForAGoal(t *testing.T) {
	serve(t, func(c *testRobot) {
		if got := c.send(supervise.Start); !strings.Contains(got, "has no tasks; give a goal in words") {
			t.Errorf("got %q", got)
		}
	}, func(config *supervise.Config) { config.Tasks = nil })
}

func TestATaskThatIsDoneWhileItWaitsForAPersonEndsAutomaticMode(t *testing.T) {
	for _, doneAt := range []time.Duration{time.Minute + 105*time.Millisecond, 90 * time.Second} { // in its stop, and in the wait
		serve(t, func(c *testRobot) {
			c.set(func(w *world) { w.answer = "escalate" })
			time.Sleep(doneAt)
			before := c.status()
			c.set(func(w *world) { w.place = 2 })
			time.Sleep(time.Second)
			if after := c.status(); before.State == supervise.Idle || !before.Auto || after.State != supervise.Idle || after.Auto {
				t.Errorf("it was %+v, and is %+v", before, after)
			}
		}, func(config *supervise.Config) {
			config.Unattended = supervise.Unattended{Resume: true, Triggers: []trigger.Trigger{{Name: "often", Task: "go", Every: time.Minute}}}
		})
	}
}
