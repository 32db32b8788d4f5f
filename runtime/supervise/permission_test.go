package supervise_test

import (
	"testing"
	"time"

	"s1edge/runtime/env"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
)

// withState is a robot whose motor's stop state a test can reach.
type withState struct {
	env.Environment
	state *stop.State
}

func (w withState) Safety() env.Safety {
	safety := w.Environment.Safety()
	safety.Targets[0].State = w.state
	return safety
}

func TestADiskThatHangsAtAStartHoldsUpMotionButNoStop(t *testing.T) {
	for hangs, want := range map[time.Duration][2]string{
		time.Second:     {"idle environment_terminal", "halt step20 step20 halt"},
		3 * time.Second: {"stopped environment_error", "halt halt"},
	} {
		var permission *supervise.Permission
		state := new(stop.State)
		serve(t, func(c *testRobot) {
			time.AfterFunc(hangs, permission.Stall())
			c.must(supervise.Start)
			state.Doubt(stop.ErrPending)
			time.Sleep(900 * time.Millisecond)
			c.set(func(*world) {
				if len(c.motor) != 1 || c.motor[0] != "halt" {
					t.Errorf("while the disk hung, the motor was told %q", c.motor)
				}
			})
			c.settles(want[0], want[1])
		}, func(config *supervise.Config) {
			permission = supervise.NewPermission(t.TempDir(), "cell")
			config.Env, config.Unattended.Permission = withState{config.Env, state}, permission
		})
	}
}
