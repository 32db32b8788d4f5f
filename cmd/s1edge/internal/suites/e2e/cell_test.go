package e2e

import (
	"math"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
)

const (
	red  = "red block"
	blue = "blue block"
)

// A cell is the arm example, with what these tests do to it and ask of it.
type cell struct {
	*rig.ArmExample
	t *testing.T
}

func newCell(t *testing.T, edits ...rig.Edit) *cell {
	t.Helper()
	return &cell{rig.NewArmExample(t, edits...), t}
}

func (c *cell) start(flags ...string) *rig.Process {
	c.t.Helper()
	return c.Start(append([]string{"run", c.Robot.File}, flags...)...)
}

func (c *cell) run(flags ...string) rig.Exit {
	c.t.Helper()
	return c.start(flags...).Wait()
}

// pickUpRed is a run that leaves the red block in the gripper.
func (c *cell) pickUpRed() {
	c.t.Helper()
	c.wantEnd(c.run("--model", "rules", "--max-steps", "1"), ending.MaxSteps)
	c.WantBlock(red, feetechsim.InGripper)
}

// carry starts the first task, and calls interrupt once the red block is on its
// way from the left pad. The servos answer nothing until it returns.
func (c *cell) carry(interrupt func(*rig.Process), flags ...string) *rig.Process {
	c.t.Helper()
	const clearOfLeftPad = -29 // degrees
	process := c.start(append([]string{"--model", "rules"}, flags...)...)
	var once sync.Once
	c.t.Cleanup(c.Emulator.Observe(func(feetechsim.Packet) {
		if c.Emulator.Where(red) == feetechsim.InGripper && c.Emulator.Joint("shoulder_pan").Position > clearOfLeftPad {
			once.Do(func() { interrupt(process) })
		}
	}))
	return process
}

// wantEnd checks the exit code, the ending and the stop of the last run, and
// returns its trace.
func (c *cell) wantEnd(exit rig.Exit, reason ending.Reason) rig.Trace {
	c.t.Helper()
	trace := c.LastTrace()
	if trace.End.Reason != reason || trace.End.Status != reason.Status() {
		c.t.Fatalf("the run ended %s (%s: %s), want %s", trace.End.Status, trace.End.Reason, trace.End.Detail, reason)
	}
	if trace.Stop.Cause != reason || !trace.Stop.Confirmed {
		c.t.Fatalf("the stop is %+v, want one confirmed for %s", trace.Stop, reason)
	}
	if reason.Status() == ending.Completed {
		exit.Want(c.t, 0)
	} else {
		exit.Want(c.t, 1)
	}
	return trace
}

// wantStoppedOnTheWay checks that a carry was cut short, with the block kept.
func (c *cell) wantStoppedOnTheWay() {
	c.t.Helper()
	c.WantHeld()
	c.WantBlock(red, feetechsim.InGripper)
	rig.WantText(c.t, c.Emulator.World(), "arm between poses")
}

// wantUnmoved checks that the arm stands where it did, and that no goal
// would have taken a joint elsewhere.
func (c *cell) wantUnmoved(stood map[string]feetechsim.JointState) {
	c.t.Helper()
	const sag = 2 // a joint that takes up its load sinks by less
	for name, joint := range c.Emulator.Joints() {
		if math.Abs(float64(joint.Position-stood[name].Position)) > sag {
			c.t.Errorf("%s moved from %.1f to %.1f", name, stood[name].Position, joint.Position)
		}
	}
	for _, packet := range c.Emulator.Packets() {
		for name, goal := range packet.Goals {
			if math.Abs(float64(goal-stood[name].Position)) > sag {
				c.t.Fatalf("%s stood at %.1f, and was sent to %.1f", name, stood[name].Position, goal)
			}
		}
	}
}

func (c *cell) wantUntouched() {
	c.t.Helper()
	if packets := c.Emulator.Packets(); len(packets) > 0 {
		c.t.Errorf("the arm received %d packets, want none", len(packets))
	}
}

// wantRefusal checks for exit 2, with a message and nothing else done.
func (c *cell) wantRefusal(exit rig.Exit, message ...string) {
	c.t.Helper()
	exit.Want(c.t, 2)
	rig.WantText(c.t, exit.Stderr, message...)
	c.wantUntouched()
	if exit.Stdout != "" || len(c.Traces()) > 0 {
		c.t.Error("a run was begun")
	}
}
