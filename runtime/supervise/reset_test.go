package supervise_test

import (
	"testing"
	"time"

	"s1edge/runtime/supervise"
	"s1edge/runtime/trigger"
)

func hourly(config *supervise.Config) {
	config.Unattended = supervise.Unattended{Resume: true, Triggers: []trigger.Trigger{{Name: "hourly", Task: "go", Every: time.Hour}}}
}

func TestAResetDoesNotStopARunThatBeganMeanwhile(t *testing.T) {
	serve(t, func(c *testRobot) {
		if err := c.ResetOvertaken(func() { time.Sleep(time.Hour + midStep) }); err != nil {
			t.Error(err)
		}
		c.settles("idle environment_terminal", "step20 step20 halt")
	}, hourly)
}

func TestAResetDoesNotLiftTheStopOfARunThatBeganMeanwhile(t *testing.T) {
	serve(t, func(c *testRobot) {
		if c.ResetOvertaken(func() {
			time.Sleep(time.Hour + midStep)
			c.set(func(w *world) { w.doorOpen = true })
			time.Sleep(time.Second)
		}) == nil {
			t.Error("the reset was taken")
		}
		c.settles("stopped interlock", "step20 halt")
	}, hourly)
}
