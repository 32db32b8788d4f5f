package e2e

import (
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestModelEndsTheRunWithTheBlockHeld(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		respond rig.Responder
		reason  ending.Reason
		why     string
		steps   int
	}{
		"escalation":     {rig.Escalate, ending.EscalationRequested, "asked for a person", 2},
		"silence":        {rig.Hang, ending.ModelTimeout, "no answer within 2s", 1},
		"three refusals": {unsureOfPlace, ending.NoConfidentAction, "3 in a row", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.FastArm)
			exit := a.run("--model-url", rig.ModelURL(t, rig.AfterPick(test.respond)))
			end := a.wantEnd(exit, test.reason).End
			a.WantHeld()
			a.WantBlock(red, feetechsim.InGripper)
			rig.WantText(t, a.Emulator.World(), "arm at above_left")
			rig.WantText(t, end.Detail, test.why)
			rig.WantText(t, exit.Stdout, test.why, "\nnext ")
			if end.Steps != test.steps || end.Executed != 1 {
				t.Errorf("%d steps and %d executed, want %d and 1", end.Steps, end.Executed, test.steps)
			}
		})
	}
}

func TestSignalInMidMove(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGABRT} {
		t.Run(unix.SignalName(signal), func(t *testing.T) {
			t.Parallel()
			a := newArm(t)
			exit := a.carry(func(process *rig.Process) { process.Signal(signal) }).Wait()
			trace := a.wantEnd(exit, ending.Signal)
			a.wantStoppedOnTheWay()
			rig.WantText(t, trace.End.Detail, unix.SignalName(signal))
			if len(trace.Results) != 2 || trace.Results[1].OK {
				t.Errorf("results are %+v, want the second not ok", trace.Results)
			}
		})
	}
}

func TestInterlockInMidMove(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	exit := a.carry(func(*rig.Process) { a.Emulator.SetTemperature("elbow_flex", 67) }).Wait()
	rig.WantText(t, a.wantEnd(exit, ending.Interlock).End.Detail, "servos_cool", "67")
	a.wantStoppedOnTheWay()
}

func TestInterlockWhileTheModelThinks(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	url := rig.ModelURL(t, rig.AfterPick(func(modeltest.Request) modeltest.Response {
		a.Emulator.SetTemperature("elbow_flex", 67)
		return modeltest.Hang()
	}))
	rig.WantText(t, a.wantEnd(a.run("--model-url", url), ending.Interlock).End.Detail, "servos_cool")
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)
}

func TestInterlockBeforeTheStart(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	a.Emulator.SetTemperature("gripper", 67)
	a.wantEnd(a.run("--model", "rules"), ending.Interlock)
	a.WantNoActuation(0)
}

func TestStalledJoint(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	exit := a.carry(func(*rig.Process) { a.Emulator.Obstruct("shoulder_pan", true) }).Wait()
	rig.WantText(t, a.wantEnd(exit, ending.DeviceError).End.Detail, "shoulder_pan")
	a.wantStoppedOnTheWay()
}

func TestUnconfirmedStopIsLoud(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"for people": nil, "with --json": {"--json"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArm(t, rig.FastArm)
			exit := a.carry(func(*rig.Process) { a.Emulator.Silence(true) }, flags...).Wait()
			exit.Want(t, 3)
			rig.WantText(t, exit.Stderr, "STOP NOT CONFIRMED", "POWER SWITCH", "arm, after")
			if stop := a.LastTrace().Stop; stop.Confirmed || stop.Cause != ending.DeviceError || stop.Devices[0].Attempts < 2 {
				t.Errorf("the stop is %+v, want one that was retried and not confirmed", stop)
			}
			a.WantBlock(red, feetechsim.InGripper)
		})
	}
}

func TestSecondSignalDoesNotCutTheStopShort(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.LongDeadline)
	asked := make(chan struct{}, 1)
	process := a.start("--model-url", rig.ModelURL(t, func(modeltest.Request) modeltest.Response {
		asked <- struct{}{}
		return modeltest.Hang()
	}))
	rig.Await(t, "the first request", asked)
	// The stop cannot finish without the servos, so each of its packets finds the process alive.
	t.Cleanup(a.Emulator.Observe(func(feetechsim.Packet) { _ = syscall.Kill(process.Pid(), syscall.SIGINT) }))
	a.wantEnd(process.Wait(), ending.Signal)
	a.WantHeld()
}

func TestClosedOutputDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	reader, writer, err := os.Pipe()
	rig.Check(t, err)
	defer writer.Close()
	reader.Close()
	command := a.Command("run", a.Robot.File, "--model", "rules")
	command.Stdout = writer
	a.wantEnd(a.Launch(command).Wait(), ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")
}
