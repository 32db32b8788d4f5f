package e2e

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

func TestStartWaitsForItsRunAndSuppliesItsHeartbeat(t *testing.T) {
	t.Parallel()
	w, url := rig.New(t), brokertest.Start(t).URL
	w.Write("lifts.yaml", twoLifts+"supervisor: {heartbeat: 20s}\n")
	lifts := w.Emulate("lifts.yaml")
	w.Start("serve", "lifts.yaml", "--model", "rules", "--broker", url)
	ctl := newCtl(t, url)
	ctl.watch("lifts")
	ctl.want(2, "start lifts --json", "add --wait")
	ctl.want(1, "start lifts --wait --with which=back", "start refused", "heartbeat")
	ctl.want(0, "start lifts --wait --heartbeat --with which=back", "send(lift=back, floor=2)", "completed")
	rig.WantText(t, lifts.Board("back").World(), "2")

	exit := ctl.start("start", "lifts", "--wait", "--json", "--with", "which=front").Wait().Want(t, 0)
	if got := rig.ParseTrace(t, exit.Stdout); got.Header.Run != w.LastTrace().Header.Run || !got.Stop.Confirmed ||
		got.End.Reason != ending.EnvironmentTerminal || strings.Count(exit.Stdout, `"type":"end"`) != 1 {
		t.Errorf("it printed %s", exit.Stdout)
	}
}

func TestASignalToAWaitingStartStopsTheArm(t *testing.T) {
	t.Parallel()
	a, url := newArm(t, rig.LongDeadline), brokertest.Start(t).URL
	a.serveOn(url, "--model", "rules")
	ctl := newCtl(t, url)
	ctl.watch("arm")
	waiting := ctl.start("start", "arm", "--wait")
	var once sync.Once
	t.Cleanup(a.Emulator.Observe(func(feetechsim.Packet) {
		if a.Emulator.Joint("shoulder_pan").Position < -5 {
			once.Do(func() { waiting.Signal(syscall.SIGHUP) })
		}
	}))
	waiting.Wait().Want(t, 1, "stopped (operator)", "arm: stop confirmed")
	a.WantHeld()
	a.WantBlock(red, "left")
}

func TestAWaitingStartOutlastsAHandoffAndABrokersRestart(t *testing.T) {
	t.Parallel()
	a, mosquitto := newArm(t, rig.LongDeadline), brokertest.Start(t)
	serving := a.serveOn(mosquitto.URL, "--model-url", rig.ModelURL(t, rig.Escalate))
	ctl := newCtl(t, mosquitto.URL)
	ctl.watch("arm")
	waiting := ctl.start("start", "arm", "--wait")
	waiting.AwaitLine("on offer")
	mosquitto.Restart()
	serving.AwaitLine("escalate")
	waiting.AwaitLine("on offer")
	ctl.want(0, "abort arm")
	waiting.Wait().Want(t, 1, "escalation_requested")
}
