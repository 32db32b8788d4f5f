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
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	a.pickUpRed()
	a.Robot.Unplug("arm")
	a.Robot.Plug("arm")

	since := len(a.Emulator.Packets())
	exit := a.run("--model-url", rig.ModelURL(t, rig.Escalate))
	a.wantEnd(exit, ending.EscalationRequested)
	rig.WantText(t, exit.Stdout, "left=nothing, middle=nothing, right=blue block, gripper=red block", "--forget")
	a.WantNoActuation(since)
	a.WantBlock(red, feetechsim.InGripper)

	a.wantEnd(a.run("--model", "rules"), ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")
}

func TestSimulationLeavesTheHardwaresMemoryAlone(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	url := rig.ModelURL(t, rig.Escalate)
	a.wantEnd(a.run("--model-url", url, "--remember", "right=green block"), ending.EscalationRequested)
	rig.WantText(t, a.run("--sim", "--max-steps", "1").Stdout, "right=blue block", "red block in the gripper")
	rig.WantText(t, a.run("--model-url", url).Stdout, "left=red block, middle=nothing, right=green block, gripper=nothing")
}

// wantUnsure checks that a run is turned away before it sets any goal.
func (a *armFixture) wantUnsure(interrupted string) {
	a.t.Helper()
	since := len(a.Emulator.Packets())
	exit := a.run("--model", "rules")
	a.wantEnd(exit, ending.MemoryUnsure)
	rig.WantText(a.t, exit.Stdout, interrupted+" was interrupted", "--remember", "--forget")
	a.WantNoActuation(since)
}

func TestRememberSettlesUnsureMemory(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			a := newArm(t)
			a.carry(func(process *rig.Process) { process.Signal(signal) }).Wait()
			a.Edit(a.Robot.File, rig.FastArm)
			a.wantUnsure("place(pad=middle)")

			a.run("--model", "rules", "--remember", "griper=red block").Want(t, 2)
			a.wantUnsure("place(pad=middle)")

			a.wantEnd(a.run("--model", "rules", "--remember", "gripper=red block"), ending.EnvironmentTerminal)
			a.WantBlock(red, "middle")
		})
	}
}

func TestForgetSettlesUnsureMemory(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	a.Emulator.Obstruct("shoulder_lift", true)
	a.wantEnd(a.run("--model", "rules", "--remember", "right=green block"), ending.DeviceError)
	a.Emulator.Obstruct("shoulder_lift", false)
	for a.Emulator.Moving() { // it sags once it is free, and a stop would hold it there
		runtime.Gosched()
	}
	a.wantUnsure("pick(pad=left)")

	exit := a.run("--model", "rules", "--forget")
	a.wantEnd(exit, ending.EnvironmentTerminal)
	rig.WantText(t, exit.Stdout, "right=blue block")
	a.WantBlock(red, "middle")
}
