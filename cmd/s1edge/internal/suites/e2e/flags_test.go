package e2e

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/model/modeltest"
)

func TestGateFlagGoesOverTheFile(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline, rig.Edit{Old: "read: 0.5", New: "read: 0.55"})
	url := rig.ModelURL(t, planMoves)
	before := a.Emulator.Joints()
	exit := a.run("--model-url", url, "--gate", "destructive=0.98,write=0.8", "--gate", "finish=0.6")
	got := a.wantEnd(exit, ending.NoConfidentAction).Header.Gate
	if want := (gate.Thresholds{Read: 0.55, Write: 0.8, Destructive: 0.98, Finish: 0.6}); got != want {
		t.Errorf("the gate is %+v, want %+v", got, want)
	}
	rig.WantText(t, exit.Stdout, "read 0.55, write 0.80, destructive 0.98, finish 0.60", "weakest=0.97 needs=0.98", "refused: ")
	a.wantUnmoved(before)

	// Equal passes.
	a.wantEnd(a.run("--model-url", url, "--gate", "destructive=0.97", "--max-steps", "1"), ending.MaxSteps)
	a.WantBlock(red, feetechsim.InGripper)
}

func TestTimeoutEndsTheRun(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.LongDeadline)
	before := a.Emulator.Joints()
	exit := a.run("--model-url", rig.ModelURL(t, rig.Hang), "--timeout", "500ms")
	a.wantEnd(exit, ending.Timeout)
	rig.WantText(t, exit.Stdout, "500ms", "raise --timeout")
	a.wantUnmoved(before)
}

func TestModelFlagNamesTheModel(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.LongDeadline)
	server := modeltest.NewServer(t, rig.Escalate)
	trace := a.wantEnd(a.run("--model-url", server.URL, "--model", "small-2"), ending.EscalationRequested)
	rig.WantText(t, trace.Header.Model, "small-2")
	if got := server.Requests()[0].Model; got != "small-2" {
		t.Errorf("the request names model %q", got)
	}
}
