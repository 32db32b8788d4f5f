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

// startWithAsk starts a command with --ask, and returns what types a line into it.
func (a *armFixture) startWithAsk(args ...string) (*rig.Process, func(line string)) {
	a.t.Helper()
	return a.StartInteractive(append(args, a.Robot.File, "--ask")...)
}

var unsureOfPlace = rig.Choosing("place", "middle", 0.8)

func TestAPersonTakesOverInTheTerminal(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	process, enter := a.startWithAsk("run", "--model-url", rig.ModelURL(t, rig.AfterPick(unsureOfPlace)))
	for _, shown := range []string{"confirmed", "waiting", "in_gripper: red block", "0.80", "place pad=left|middle", "choose ACTION"} {
		process.AwaitLine(shown)
	}
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)
	enter("choose place pad=right")
	process.AwaitLine("not on offer with pad=right")
	enter("choose place pad=middle")
	process.AwaitLine("place(pad=middle)  chosen by the operator")

	run := a.wantEnd(process.Wait(), ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")
	if last := run.Decisions[len(run.Decisions)-1]; last.By != trace.ByOperator || slices.Index(run.Types, "stop") > len(run.Types)-4 {
		t.Errorf("the last decision is by %q, in %q", last.By, run.Types)
	}
}

func TestTheWaitInTheTerminalEnds(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		act    func(*armFixture, func(string))
		reason ending.Reason
	}{
		"abort":       {func(_ *armFixture, enter func(string)) { enter("abort") }, ending.EscalationRequested},
		"stop":        {func(_ *armFixture, enter func(string)) { enter("stop") }, ending.Operator},
		"s1edge stop": {func(a *armFixture, _ func(string)) { a.Run("stop", a.Robot.File).Want(a.t, 0) }, ending.Operator},
		"a hot servo": {func(a *armFixture, _ func(string)) { a.Emulator.SetTemperature("elbow_flex", 67) }, ending.Interlock},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.LongDeadline)
			before := a.Emulator.Joints()
			process, enter := a.startWithAsk("run", "--model-url", rig.ModelURL(t, rig.Escalate))
			process.AwaitLine("choose ACTION")
			test.act(a, enter)
			a.wantEnd(process.Wait(), test.reason)
			a.wantUnmoved(before)
		})
	}
}

func TestALineTypedAheadAnswersNothing(t *testing.T) {
	t.Parallel()
	a, refused := newArm(t, rig.LongDeadline), make(chan struct{})
	before := a.Emulator.Joints()
	process, enter := a.startWithAsk("run", "--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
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
	a.wantEnd(process.Wait(), ending.EscalationRequested)
	a.wantUnmoved(before)
}

func TestWithNobodyAtTheKeyboardTheRunEnds(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.LongDeadline)
	a.wantEnd(a.run("--ask", "--model-url", rig.ModelURL(t, rig.Escalate)), ending.EscalationRequested)
}

func TestServingFromTheTerminal(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	a.wantRefusal(a.Run("serve", a.Robot.File, "--model", "rules"), "--broker", "--ask")
	process, enter := a.startWithAsk("serve", "--model", "rules")
	process.AwaitLine("start [TASK]")
	enter("start move_red")
	process.AwaitLine("completed")
	a.WantBlock(red, "middle")
}
