package pagetest

import (
	"math"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
)

const (
	red      = "red block"
	moveRed  = `[data-task="move_red"]`
	anyPort  = "127.0.0.1:0"
	unsure   = "Unsure:"
	memory   = `[aria-label="Memory"]`
	confirms = "confirmed the stop"
	sag      = 3 // degrees
)

// slow leaves a loaded machine many seconds in which to stop a move.
var slow = rig.Edit{Old: "speed: 90", New: "speed: 20"}

// unsureOfPlace has the red block picked up, and is not sure enough of where it goes.
var unsureOfPlace = rig.AfterPick(rig.Choosing("place", "left", 0.8))

// An armFixture is the arm example, to be served with a dashboard.
type armFixture struct {
	*rig.ArmExample
	t *testing.T
}

func newArm(t *testing.T, edits ...rig.Edit) *armFixture {
	t.Helper()
	return &armFixture{rig.NewArmExample(t, append(edits, rig.LongDeadline)...), t}
}

// page serves the arm with a dashboard of its own, and opens that.
func (a *armFixture) page(flags ...string) *tab {
	a.t.Helper()
	return open(a.t, a.Serve(append(flags, "--listen", anyPort)...).DashboardURL())
}

var anyJoint = []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "gripper"}

// awaitMotion returns once one of the joints is under way, and not merely taking up its load.
func (a *armFixture) awaitMotion(joints ...string) {
	a.t.Helper()
	stood, moved := a.Emulator.Joints(), make(chan struct{})
	announce := sync.OnceFunc(func() { close(moved) })
	defer a.Emulator.Observe(func(feetechsim.Packet) {
		for _, name := range joints {
			if joint := a.Emulator.Joint(name); joint.Moving && math.Abs(float64(joint.Position-stood[name].Position)) > sag {
				announce()
			}
		}
	})()
	rig.Await(a.t, "the arm to move", moved)
}
