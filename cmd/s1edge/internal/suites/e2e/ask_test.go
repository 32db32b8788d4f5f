package e2e

import (
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/trace"
)

// atKeyboard starts a command with --ask, and returns what types a line into it.
func (c *cell) atKeyboard(args ...string) (*rig.Process, func(line string)) {
	c.t.Helper()
	return c.StartInteractive(append(args, c.Robot.File, "--ask")...)
}

var unsureOfPlace = rig.Choosing("place", "middle", 0.8)

func TestAPersonTakesOverInTheTerminal(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.FastArm, rig.LongDeadline)
	process, enter := c.atKeyboard("run", "--model-url", rig.ModelURL(t, rig.AfterPick(unsureOfPlace)))
	for _, shown := range []string{"confirmed", "waiting", "in_gripper: red block", "0.80", "place pad=left|middle", "choose ACTION"} {
		process.AwaitLine(shown)
	}
	c.WantHeld()
	c.WantBlock(red, feetechsim.InGripper)
	enter("choose place pad=right")
	process.AwaitLine("not on offer with pad=right")
	enter("choose place pad=middle")
	process.AwaitLine("place(pad=middle)  chosen by the operator")

	run := c.wantEnd(process.Wait(), ending.EnvironmentTerminal)
	c.WantBlock(red, "middle")
	if last := run.Decisions[len(run.Decisions)-1]; last.By != trace.ByOperator || slices.Index(run.Types, "stop") > len(run.Types)-4 {
		t.Errorf("the last decision is by %q, in %q", last.By, run.Types)
	}
}

func TestTheWaitInTheTerminalEnds(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		act    func(*cell, func(string))
		reason ending.Reason
	}{
		"abort":       {func(_ *cell, enter func(string)) { enter("abort") }, ending.EscalationRequested},
		"stop":        {func(_ *cell, enter func(string)) { enter("stop") }, ending.Operator},
		"s1edge stop": {func(c *cell, _ func(string)) { c.Run("stop", c.Robot.File).Want(c.t, 0) }, ending.Operator},
		"a hot servo": {func(c *cell, _ func(string)) { c.Emulator.SetTemperature("elbow_flex", 67) }, ending.Interlock},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCell(t, rig.LongDeadline)
			stood := c.Emulator.Joints()
			process, enter := c.atKeyboard("run", "--model-url", rig.ModelURL(t, rig.Escalate))
			process.AwaitLine("choose ACTION")
			test.act(c, enter)
			c.wantEnd(process.Wait(), test.reason)
			c.wantUnmoved(stood)
		})
	}
}

func TestALineTypedAheadAnswersNothing(t *testing.T) {
	t.Parallel()
	c, refused := newCell(t, rig.LongDeadline), make(chan struct{})
	stood := c.Emulator.Joints()
	process, enter := c.atKeyboard("run", "--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		select {
		case <-refused:
		case <-t.Context().Done():
		}
		return rig.Escalate(request)
	}))
	enter("choose pick pad=left")
	process.AwaitLine("refused")
	close(refused)
	process.AwaitLine("choose ACTION")
	enter("abort")
	c.wantEnd(process.Wait(), ending.EscalationRequested)
	c.wantUnmoved(stood)
}

func TestWithNobodyAtTheKeyboardTheRunEnds(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.LongDeadline)
	c.wantEnd(c.run("--ask", "--model-url", rig.ModelURL(t, rig.Escalate)), ending.EscalationRequested)
}

func TestServingFromTheTerminal(t *testing.T) {
	t.Parallel()
	c := newCell(t, rig.FastArm)
	c.wantRefusal(c.Run("serve", c.Robot.File, "--model", "rules"), "--broker", "--ask")
	process, enter := c.atKeyboard("serve", "--model", "rules")
	process.AwaitLine("start [TASK]")
	enter("start move_red")
	process.AwaitLine("completed")
	c.WantBlock(red, "middle")
}
