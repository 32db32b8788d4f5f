package e2e

import (
	"runtime"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
)

func TestAFreshProcessKeepsTheGripAndTheMemory(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.FastArm, rig.LongDeadline)
	c.pickUpRed()
	c.Robot.Unplug("arm")
	c.Robot.Plug("arm")

	since := len(c.Emulator.Packets())
	exit := c.run("--model-url", rig.ModelURL(t, rig.Escalate))
	c.wantEnd(exit, ending.EscalationRequested)
	rig.WantText(t, exit.Stdout, "left=nothing, middle=nothing, right=blue block, gripper=red block", "--forget")
	c.WantNoActuation(since)
	c.WantBlock(red, feetechsim.InGripper)

	c.wantEnd(c.run("--model", "rules"), ending.EnvironmentTerminal)
	c.WantBlock(red, "middle")
}

func TestSimulationLeavesTheHardwaresMemoryAlone(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.FastArm, rig.LongDeadline)
	url := rig.ModelURL(t, rig.Escalate)
	c.wantEnd(c.run("--model-url", url, "--remember", "right=green block"), ending.EscalationRequested)
	rig.WantText(t, c.run("--sim", "--max-steps", "1").Stdout, "right=blue block", "red block in the gripper")
	rig.WantText(t, c.run("--model-url", url).Stdout, "left=red block, middle=nothing, right=green block, gripper=nothing")
}

// wantUnsure checks that a run is turned away before it sets any goal.
func (c *cell) wantUnsure(interrupted string) {
	c.t.Helper()
	since := len(c.Emulator.Packets())
	exit := c.run("--model", "rules")
	c.wantEnd(exit, ending.MemoryUnsure)
	rig.WantText(c.t, exit.Stdout, interrupted+" was interrupted", "--remember", "--forget")
	c.WantNoActuation(since)
}

func TestRememberSettlesUnsureMemory(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := newCell(t)
			c.carry(func(process *rig.Process) { process.Signal(signal) }).Wait()
			c.Edit(c.Robot.File, rig.FastArm)
			c.wantUnsure("place(pad=middle)")

			c.run("--model", "rules", "--remember", "griper=red block").Want(t, 2)
			c.wantUnsure("place(pad=middle)")

			c.wantEnd(c.run("--model", "rules", "--remember", "gripper=red block"), ending.EnvironmentTerminal)
			c.WantBlock(red, "middle")
		})
	}
}

func TestForgetSettlesUnsureMemory(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.FastArm)
	c.Emulator.Obstruct("shoulder_lift", true)
	c.wantEnd(c.run("--model", "rules", "--remember", "right=green block"), ending.DeviceError)
	c.Emulator.Obstruct("shoulder_lift", false)
	for c.Emulator.Moving() { // it sags once it is free, and a stop would hold it there
		runtime.Gosched()
	}
	c.wantUnsure("pick(pad=left)")

	exit := c.run("--model", "rules", "--forget")
	c.wantEnd(exit, ending.EnvironmentTerminal)
	rig.WantText(t, exit.Stdout, "right=blue block")
	c.WantBlock(red, "middle")
}
