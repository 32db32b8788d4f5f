package e2e

import (
	"io"
	"os"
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
	input, keyboard, err := os.Pipe()
	if err != nil {
		c.t.Fatal(err)
	}
	defer input.Close()
	c.t.Cleanup(func() { _ = keyboard.Close() })
	command := c.Command(append(args, c.robot.File, "--ask")...)
	command.Stdin = input
	return c.Launch(command), func(line string) { _, _ = io.WriteString(keyboard, line+"\n") }
}

func unsureOfPlace(request modeltest.Request) modeltest.Response {
	return choose(request, "place", "middle", 0.8)
}

func TestAPersonTakesOverInTheTerminal(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast, patient)
	process, enter := c.atKeyboard("run", "--model-url", serve(t, afterPick(unsureOfPlace)))
	for _, shown := range []string{"confirmed", "waiting", "in_gripper: red block", "0.80", "place pad=left|middle", "choose ACTION"} {
		process.AwaitLine(shown)
	}
	c.wantHeld()
	c.wantBlock(red, feetechsim.InGripper)
	enter("choose place pad=right")
	process.AwaitLine("not on offer with pad=right")
	enter("choose place pad=middle")
	process.AwaitLine("place(pad=middle)  chosen by the operator")

	run := c.wantEnd(process.Wait(), ending.EnvironmentTerminal)
	c.wantBlock(red, "middle")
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
		"s1edge stop": {func(c *cell, _ func(string)) { wantCode(c.t, c.Run("stop", c.robot.File), 0) }, ending.Operator},
		"a hot servo": {func(c *cell, _ func(string)) { c.arm.SetTemperature("elbow_flex", 67) }, ending.Interlock},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCell(t, patient)
			stood := c.arm.Joints()
			process, enter := c.atKeyboard("run", "--model-url", serve(t, escalate))
			process.AwaitLine("choose ACTION")
			test.act(c, enter)
			c.wantEnd(process.Wait(), test.reason)
			c.wantUnmoved(stood)
		})
	}
}

func TestALineTypedAheadAnswersNothing(t *testing.T) {
	t.Parallel()
	c, refused := newCell(t, patient), make(chan struct{})
	stood := c.arm.Joints()
	process, enter := c.atKeyboard("run", "--model-url", serve(t, func(request modeltest.Request) modeltest.Response {
		select {
		case <-refused:
		case <-t.Context().Done():
		}
		return escalate(request)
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
	c := newCell(t, patient)
	c.wantEnd(c.run("--ask", "--model-url", serve(t, escalate)), ending.EscalationRequested)
}

func TestServingFromTheTerminal(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast)
	c.wantRefusal(c.Run("serve", c.robot.File, "--model", "rules"), "--broker", "--ask")
	process, enter := c.atKeyboard("serve", "--model", "rules")
	process.AwaitLine("start [TASK]")
	enter("start move_red")
	process.AwaitLine("completed")
	c.wantBlock(red, "middle")
}
