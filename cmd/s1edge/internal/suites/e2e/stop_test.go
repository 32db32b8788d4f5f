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
	doubt := func(request modeltest.Request) modeltest.Response { return choose(request, "place", "middle", 0.8) }
	for name, test := range map[string]struct {
		respond responder
		reason  ending.Reason
		why     string
		steps   int
	}{
		"escalation":     {escalate, ending.EscalationRequested, "asked for a person", 2},
		"silence":        {hang, ending.ModelTimeout, "no answer within 2s", 1},
		"three refusals": {doubt, ending.NoConfidentAction, "3 in a row", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCell(t, fast)
			exit := c.run("--model-url", serve(t, afterPick(test.respond)))
			end := c.wantEnd(exit, test.reason).End
			c.wantHeld()
			c.wantBlock(red, feetechsim.InGripper)
			wantText(t, c.arm.World(), "arm at above_left")
			wantText(t, end.Detail, test.why)
			wantText(t, exit.Stdout, test.why, "\nnext ")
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
			c := newCell(t)
			exit := c.carry(func(process *rig.Process) { process.Signal(signal) }).Wait()
			trace := c.wantEnd(exit, ending.Signal)
			c.wantStoppedOnTheWay()
			wantText(t, trace.End.Detail, unix.SignalName(signal))
			if len(trace.Results) != 2 || trace.Results[1].OK {
				t.Errorf("results are %+v, want the second not ok", trace.Results)
			}
		})
	}
}

func TestInterlockInMidMove(t *testing.T) {
	t.Parallel()
	c := newCell(t)
	exit := c.carry(func(*rig.Process) { c.arm.SetTemperature("elbow_flex", 67) }).Wait()
	wantText(t, c.wantEnd(exit, ending.Interlock).End.Detail, "servos_cool", "67")
	c.wantStoppedOnTheWay()
}

func TestInterlockWhileTheModelThinks(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast, patient)
	url := serve(t, afterPick(func(modeltest.Request) modeltest.Response {
		c.arm.SetTemperature("elbow_flex", 67)
		return modeltest.Hang()
	}))
	wantText(t, c.wantEnd(c.run("--model-url", url), ending.Interlock).End.Detail, "servos_cool")
	c.wantHeld()
	c.wantBlock(red, feetechsim.InGripper)
}

func TestInterlockBeforeTheStart(t *testing.T) {
	t.Parallel()
	c := newCell(t)
	c.arm.SetTemperature("gripper", 67)
	c.wantEnd(c.run("--model", "rules"), ending.Interlock)
	c.wantNoActuation(0)
}

func TestStalledJoint(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast)
	exit := c.carry(func(*rig.Process) { c.arm.Obstruct("shoulder_pan", true) }).Wait()
	wantText(t, c.wantEnd(exit, ending.DeviceError).End.Detail, "shoulder_pan")
	c.wantStoppedOnTheWay()
}

func TestUnconfirmedStopIsLoud(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"for people": nil, "with --json": {"--json"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCell(t, fast)
			exit := c.carry(func(*rig.Process) { c.arm.Silence(true) }, flags...).Wait()
			wantCode(t, exit, 3)
			wantText(t, exit.Stderr, "STOP NOT CONFIRMED", "POWER SWITCH", "arm, after")
			if stop := c.LastTrace().Stop; stop.Confirmed || stop.Cause != ending.DeviceError || stop.Devices[0].Attempts < 2 {
				t.Errorf("the stop is %+v, want one that was retried and not confirmed", stop)
			}
			c.wantBlock(red, feetechsim.InGripper)
		})
	}
}

func TestSecondSignalDoesNotCutTheStopShort(t *testing.T) {
	t.Parallel()
	c := newCell(t, patient)
	asked := make(chan struct{}, 1)
	process := c.start("--model-url", serve(t, func(modeltest.Request) modeltest.Response {
		asked <- struct{}{}
		return modeltest.Hang()
	}))
	rig.Await(t, "the first request", asked)
	// The stop cannot finish without the servos, so each of its packets finds the process alive.
	t.Cleanup(c.arm.Observe(func(feetechsim.Packet) { _ = syscall.Kill(process.Pid(), syscall.SIGINT) }))
	c.wantEnd(process.Wait(), ending.Signal)
	c.wantHeld()
}

func TestClosedOutputDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	command := c.Command("run", c.robot.File, "--model", "rules")
	command.Stdout = writer
	c.wantEnd(c.Launch(command).Wait(), ending.EnvironmentTerminal)
	c.wantBlock(red, "middle")
}
