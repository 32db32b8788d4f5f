package e2e

import (
	"os/exec"
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
)

var (
	// endless makes the first drive last until something stops it.
	endless = []rig.Edit{{Old: "lasts: 3s", New: "lasts: 5m"}, {Old: "start: 200,", New: "start: 200000,"}}
	// slowHeartbeat leaves a frozen runtime to others for as long as a file can.
	slowHeartbeat = rig.Add("sentinel: {heartbeat: 5s}")
)

// A cart is the cart example in a workspace, with an emulated board as its hardware.
type cart struct {
	*rig.Workspace
	t     *testing.T
	Robot *rig.Robot
	board *serialsim.Board
}

func newCart(t *testing.T, edits ...rig.Edit) *cart {
	t.Helper()
	workspace := rig.New(t)
	robot := workspace.Example("cart", slices.Concat(rig.CartTimeouts("30s", "30s"), edits)...)
	return &cart{Workspace: workspace, t: t, Robot: robot, board: robot.Board("base")}
}

func newEndlessCart(t *testing.T, edits ...rig.Edit) *cart {
	t.Helper()
	return newCart(t, slices.Concat(endless, edits)...)
}

// drive starts a run, and returns once the cart moves.
func (c *cart) drive(flags ...string) *rig.Process {
	c.t.Helper()
	return c.driveBy(c.Command(append([]string{"run", c.Robot.File, "--model", "rules"}, flags...)...))
}

func (c *cart) driveBy(command *exec.Cmd) *rig.Process {
	c.t.Helper()
	driving := rig.NextLine(c.t, c.board, serialsim.Operation)
	process := c.Launch(command)
	rig.Await(c.t, "the cart to drive", driving)
	return process
}

// commands returns the stops and operations that a board has received, without repeats.
func commands(board *serialsim.Board) []string {
	var texts []string
	for _, line := range board.Lines() {
		if line.Kind == serialsim.Stop || line.Kind == serialsim.Operation {
			texts = append(texts, line.Text)
		}
	}
	return slices.Compact(texts)
}

func (c *cart) wantCommands(want ...string) {
	c.t.Helper()
	if got := commands(c.board); !slices.Equal(got, want) {
		c.t.Errorf("the board received %q, want %q", got, want)
	}
}

// wantStopped checks that the first drive was stopped, and that none followed.
func (c *cart) wantStopped() {
	c.t.Helper()
	c.wantCommands("STOP", "DRIVE 60", "STOP")
}

// wantEnded checks that a trace ends with a confirmed stop, for this reason.
func wantEnded(t *testing.T, trace rig.Trace, reason ending.Reason, detail ...string) {
	t.Helper()
	if last := len(trace.Types) - 2; last < 0 || !slices.Equal(trace.Types[last:], []string{"stop", "end"}) {
		t.Fatalf("the records are %v, want a stop and an end last", trace.Types)
	}
	if trace.End.Reason != reason || trace.End.Status != reason.Status() || trace.Stop.Cause != reason || !trace.Stop.Confirmed {
		t.Errorf("the run ended %+v after %+v, want a confirmed stop for %s", trace.End, trace.Stop, reason)
	}
	rig.WantText(t, trace.End.Detail, detail...)
}

func TestCartDocks(t *testing.T) {
	t.Parallel()
	c := newCart(t, rig.Edit{Old: "start: 200,", New: "start: 110,"})
	c.drive().Wait().Want(t, 0)
	wantEnded(t, c.LastTrace(), ending.EnvironmentTerminal)
	c.wantCommands("STOP", "DRIVE 60", "STOP", "DRIVE 20", "STOP")
	if left := c.board.Reading("range_cm").Number; left >= 20 {
		t.Errorf("the cart is %.0f cm from the dock", left)
	}
}

func TestBumperStopsTheCart(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	process := c.drive()
	c.board.SetReading("bumper", driver.Number(1))
	process.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.Interlock, "bumper_clear")
	c.wantStopped()
}
