package pagetest

import (
	"math"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/model/modeltest"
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

var (
	fast = rig.Edit{Old: "speed: 90", New: "speed: 300"}
	// slow leaves a loaded machine many seconds in which to stop a move.
	slow = rig.Edit{Old: "speed: 90", New: "speed: 20"}
	// patient keeps a loaded machine from passing for a silent model.
	patient = rig.Edit{Old: "deadline: 2s", New: "deadline: 100s"}
)

// A cell is the arm example in a workspace, with an emulated arm as its hardware.
type cell struct {
	*rig.Workspace
	t    *testing.T
	file string
	arm  *feetechsim.Arm
}

func newCell(t *testing.T, edits ...rig.Edit) *cell {
	t.Helper()
	workspace := rig.New(t)
	robot := workspace.Example("arm", append(edits, patient)...)
	return &cell{workspace, t, robot.File, robot.Arm("arm")}
}

func (c *cell) serve(flags ...string) *rig.Process {
	c.t.Helper()
	return c.Start(append([]string{"serve", c.file}, flags...)...)
}

// page serves the arm with a dashboard of its own, and opens that.
func (c *cell) page(flags ...string) *tab {
	c.t.Helper()
	return open(c.t, urlOf(c.serve(append(flags, "--listen", anyPort)...)))
}

var anyJoint = []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "gripper"}

// awaitMotion returns once one of the joints is under way, and not merely taking up its load.
func (c *cell) awaitMotion(joints ...string) {
	c.t.Helper()
	stood, moved := c.arm.Joints(), make(chan struct{})
	announce := sync.OnceFunc(func() { close(moved) })
	defer c.arm.Observe(func(feetechsim.Packet) {
		for _, name := range joints {
			if joint := c.arm.Joint(name); joint.Moving && math.Abs(float64(joint.Position-stood[name].Position)) > sag {
				announce()
			}
		}
	})()
	rig.Await(c.t, "the arm to move", moved)
}

// wantHeld checks that the arm is still, has its torque, and is not straining to be elsewhere.
func (c *cell) wantHeld() {
	c.t.Helper()
	for name, joint := range c.arm.Joints() {
		if joint.Moving || !joint.Torque || name != "gripper" && math.Abs(float64(joint.Goal-joint.Position)) > sag {
			c.t.Errorf("%s is not held: %+v", name, joint)
		}
	}
}

func (c *cell) wantRedOn(place string) {
	c.t.Helper()
	if got := c.arm.Where(red); got != place {
		c.t.Errorf("the red block is %q, want %q", got, place)
	}
}

func (c *cell) wantNoActuation(since int) {
	c.t.Helper()
	for _, packet := range c.arm.Packets()[since:] {
		if packet.Actuates {
			c.t.Fatalf("the arm was sent % x, with goals %v", packet.Bytes, packet.Goals)
		}
	}
}

// modelURL starts a model server.
func modelURL(t *testing.T, respond func(modeltest.Request) modeltest.Response) string {
	return modeltest.NewServer(t, respond).URL
}

func choose(request modeltest.Request, action, pad string, probability float64) modeltest.Response {
	return modeltest.Reply(modeltest.Answers(request.Questions, map[string]string{"next_action": action, action + "__pad": pad}, probability))
}

func hang(modeltest.Request) modeltest.Response { return modeltest.Hang() }

func escalate(request modeltest.Request) modeltest.Response {
	return choose(request, "escalate", "", 0.97)
}

// unsureOfPlace has the red block picked up, and is not sure enough of where it goes.
func unsureOfPlace(request modeltest.Request) modeltest.Response {
	if len(request.State.History) == 0 {
		return choose(request, "pick", "left", 0.97)
	}
	return choose(request, "place", "left", 0.8)
}
