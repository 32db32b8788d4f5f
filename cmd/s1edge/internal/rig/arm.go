package rig

import (
	"math"
	"slices"
	"testing"

	"s1edge/drivers/feetech/feetechsim"
)

// Edits of the arm example.
var (
	FastArm = Edit{"speed: 90", "speed: 300"}
	// LongDeadline keeps a busy machine from passing for a silent model.
	LongDeadline = Edit{"deadline: 2s", "deadline: 100s"}
)

// An ArmExample is a workspace with the arm example in it, and an emulated arm as its hardware.
type ArmExample struct {
	*Workspace
	Robot    *Robot
	Emulator *feetechsim.Arm
}

// NewArmExample returns one that lasts until the test ends.
func NewArmExample(t testing.TB, edits ...Edit) *ArmExample {
	t.Helper()
	workspace := New(t)
	robot := workspace.Example("arm", edits...)
	return &ArmExample{workspace, robot, robot.Arm("arm")}
}

// Serve starts `s1edge serve` on the arm.
func (a *ArmExample) Serve(flags ...string) *Process {
	a.t.Helper()
	return a.Start(append([]string{"serve", a.Robot.File}, flags...)...)
}

// WantBlock checks where a block is: on a pad, or feetechsim.InGripper.
func (a *ArmExample) WantBlock(block, place string) {
	a.t.Helper()
	if got := a.Emulator.Where(block); got != place {
		a.t.Errorf("the %s is %q, want %q", block, got, place)
	}
}

// WantHeld checks that the arm is still, has its torque, and is not straining to be elsewhere.
func (a *ArmExample) WantHeld() {
	a.t.Helper()
	const sag = 3 // degrees
	for name, joint := range a.Emulator.Joints() {
		if joint.Moving || !joint.Torque || name != "gripper" && math.Abs(float64(joint.Goal-joint.Position)) > sag {
			a.t.Errorf("%s is not held: %+v", name, joint)
		}
	}
}

// WantNoActuation checks that no goal and no torque was written from packet number since on.
func (a *ArmExample) WantNoActuation(since int) {
	a.t.Helper()
	packets := a.Emulator.Packets()[since:]
	if at := slices.IndexFunc(packets, func(packet feetechsim.Packet) bool { return packet.Actuates }); at >= 0 {
		a.t.Errorf("the arm was sent % x, with goals %v", packets[at].Bytes, packets[at].Goals)
	}
}
