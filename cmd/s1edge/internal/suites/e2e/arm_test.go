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

// An armFixture is the arm example, with what these tests do to it and ask of it.
type armFixture struct {
	*rig.ArmExample
	t *testing.T
}

func newArm(t *testing.T, edits ...rig.Edit) *armFixture {
	t.Helper()
	return &armFixture{rig.NewArmExample(t, edits...), t}
}

func (a *armFixture) start(flags ...string) *rig.Process {
	a.t.Helper()
	return a.Start(append([]string{"run", a.Robot.File}, flags...)...)
}

func (a *armFixture) run(flags ...string) rig.Exit {
	a.t.Helper()
	return a.start(flags...).Wait()
}

// pickUpRed is a run that leaves the red block in the gripper.
func (a *armFixture) pickUpRed() {
	a.t.Helper()
	a.wantEnd(a.run("--model", "rules", "--max-steps", "1"), ending.MaxSteps)
	a.WantBlock(red, feetechsim.InGripper)
}

// carry starts the first task, and calls interrupt once the red block is on its
// way from the left pad. The servos answer nothing until it returns.
func (a *armFixture) carry(interrupt func(*rig.Process), flags ...string) *rig.Process {
	a.t.Helper()
	const clearOfLeftPad = -29 // degrees
	process := a.start(append([]string{"--model", "rules"}, flags...)...)
	var once sync.Once
	a.t.Cleanup(a.Emulator.Observe(func(feetechsim.Packet) {
		if a.Emulator.Where(red) == feetechsim.InGripper && a.Emulator.Joint("shoulder_pan").Position > clearOfLeftPad {
			once.Do(func() { interrupt(process) })
		}
	}))
	return process
}

// wantEnd checks the exit code, the ending and the stop of the last run, and
// returns its trace.
func (a *armFixture) wantEnd(exit rig.Exit, reason ending.Reason) rig.Trace {
	a.t.Helper()
	trace := a.LastTrace()
	if trace.End.Reason != reason || trace.End.Status != reason.Status() {
		a.t.Fatalf("the run ended %s (%s: %s), want %s", trace.End.Status, trace.End.Reason, trace.End.Detail, reason)
	}
	if trace.Stop.Cause != reason || !trace.Stop.Confirmed {
		a.t.Fatalf("the stop is %+v, want one confirmed for %s", trace.Stop, reason)
	}
	if reason.Status() == ending.Completed {
		exit.Want(a.t, 0)
	} else {
		exit.Want(a.t, 1)
	}
	return trace
}

// wantStoppedOnTheWay checks that a carry was cut short, with the block kept.
func (a *armFixture) wantStoppedOnTheWay() {
	a.t.Helper()
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)
	rig.WantText(a.t, a.Emulator.World(), "arm between poses")
}

// wantUnmoved checks that the arm stands where it did, and that no goal
// would have taken a joint elsewhere.
func (a *armFixture) wantUnmoved(before map[string]feetechsim.JointState) {
	a.t.Helper()
	const sag = 2 // a joint that takes up its load sinks by less
	for name, joint := range a.Emulator.Joints() {
		if math.Abs(float64(joint.Position-before[name].Position)) > sag {
			a.t.Errorf("%s moved from %.1f to %.1f", name, before[name].Position, joint.Position)
		}
	}
	for _, packet := range a.Emulator.Packets() {
		for name, goal := range packet.Goals {
			if math.Abs(float64(goal-before[name].Position)) > sag {
				a.t.Fatalf("%s stood at %.1f, and was sent to %.1f", name, before[name].Position, goal)
			}
		}
	}
}

func (a *armFixture) wantUntouched() {
	a.t.Helper()
	if packets := a.Emulator.Packets(); len(packets) > 0 {
		a.t.Errorf("the arm received %d packets, want none", len(packets))
	}
}

// wantRefusal checks for exit 2, with a message and nothing else done.
func (a *armFixture) wantRefusal(exit rig.Exit, message ...string) {
	a.t.Helper()
	exit.Want(a.t, 2)
	rig.WantText(a.t, exit.Stderr, message...)
	a.wantUntouched()
	if exit.Stdout != "" || len(a.Traces()) > 0 {
		a.t.Error("a run was begun")
	}
}
