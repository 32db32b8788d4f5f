package e2e

import (
	"math"
	"slices"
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

var (
	fast = rig.Edit{Old: "speed: 90", New: "speed: 300"}
	// patient keeps a loaded machine from passing for a silent model.
	patient = rig.Edit{Old: "deadline: 2s", New: "deadline: 100s"}
)

// A cell is the arm example in a workspace, with an emulated arm as its hardware.
type cell struct {
	*rig.Workspace
	t     *testing.T
	robot *rig.Robot
	arm   *feetechsim.Arm
}

func newCell(t *testing.T, edits ...rig.Edit) *cell {
	t.Helper()
	workspace := rig.New(t)
	robot := workspace.Example("arm", edits...)
	return &cell{Workspace: workspace, t: t, robot: robot, arm: robot.Arm("arm")}
}

func (c *cell) start(flags ...string) *rig.Process {
	c.t.Helper()
	return c.Start(append([]string{"run", c.robot.File}, flags...)...)
}

func (c *cell) run(flags ...string) rig.Exit {
	c.t.Helper()
	return c.start(flags...).Wait()
}

// pickUpRed is a run that leaves the red block in the gripper.
func (c *cell) pickUpRed() {
	c.t.Helper()
	c.wantEnd(c.run("--model", "rules", "--max-steps", "1"), ending.MaxSteps)
	c.wantBlock(red, feetechsim.InGripper)
}

// carry starts the first task, and calls interrupt once the red block is on its
// way from the left pad. The servos answer nothing until it returns.
func (c *cell) carry(interrupt func(*rig.Process), flags ...string) *rig.Process {
	c.t.Helper()
	const clearOfLeftPad = -29 // degrees
	process := c.start(append([]string{"--model", "rules"}, flags...)...)
	var once sync.Once
	c.t.Cleanup(c.arm.Observe(func(feetechsim.Packet) {
		if c.arm.Where(red) == feetechsim.InGripper && c.arm.Joint("shoulder_pan").Position > clearOfLeftPad {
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
		wantCode(c.t, exit, 0)
	} else {
		wantCode(c.t, exit, 1)
	}
	return trace
}

func (c *cell) wantBlock(block, place string) {
	c.t.Helper()
	if got := c.arm.Where(block); got != place {
		c.t.Errorf("the %s is %q, want %q", block, got, place)
	}
}

// wantHeld checks that the arm is still, has its torque, and is not straining
// to be elsewhere.
func (c *cell) wantHeld() {
	c.t.Helper()
	const sag = 3
	for name, joint := range c.arm.Joints() {
		if joint.Moving || !joint.Torque || name != "gripper" && math.Abs(float64(joint.Goal-joint.Position)) > sag {
			c.t.Errorf("%s is not held: %+v", name, joint)
		}
	}
}

// wantStoppedOnTheWay checks that a carry was cut short, with the block kept.
func (c *cell) wantStoppedOnTheWay() {
	c.t.Helper()
	c.wantHeld()
	c.wantBlock(red, feetechsim.InGripper)
	wantText(c.t, c.arm.World(), "arm between poses")
}

// wantUnmoved checks that the arm stands where it did, and that no goal
// would have taken a joint elsewhere.
func (c *cell) wantUnmoved(stood map[string]feetechsim.JointState) {
	c.t.Helper()
	const sag = 2 // a joint that takes up its load sinks by less
	for name, joint := range c.arm.Joints() {
		if math.Abs(float64(joint.Position-stood[name].Position)) > sag {
			c.t.Errorf("%s moved from %.1f to %.1f", name, stood[name].Position, joint.Position)
		}
	}
	for _, packet := range c.arm.Packets() {
		for name, goal := range packet.Goals {
			if math.Abs(float64(goal-stood[name].Position)) > sag {
				c.t.Fatalf("%s stood at %.1f, and was sent to %.1f", name, stood[name].Position, goal)
			}
		}
	}
}

// wantNoActuation checks that no goal and no torque was written from packet
// number since on.
func (c *cell) wantNoActuation(since int) {
	c.t.Helper()
	packets := c.arm.Packets()[since:]
	if at := slices.IndexFunc(packets, func(packet feetechsim.Packet) bool { return packet.Actuates }); at >= 0 {
		c.t.Errorf("the arm was sent % x, with goals %v", packets[at].Bytes, packets[at].Goals)
	}
}

func (c *cell) wantUntouched() {
	c.t.Helper()
	if packets := c.arm.Packets(); len(packets) > 0 {
		c.t.Errorf("the arm received %d packets, want none", len(packets))
	}
}

// wantRefusal checks for exit 2, with a message and nothing else done.
func (c *cell) wantRefusal(exit rig.Exit, message ...string) {
	c.t.Helper()
	wantCode(c.t, exit, 2)
	wantText(c.t, exit.Stderr, message...)
	c.wantUntouched()
	if exit.Stdout != "" || len(c.Traces()) > 0 {
		c.t.Error("a run was begun")
	}
}
