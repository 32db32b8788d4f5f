package e2e

import (
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

var (
	runPump  = []string{"run", "pump.yaml", "--model", "rules"}
	longRun  = rig.Edit{Old: "lasts: 20s", New: "lasts: 2m, timeout: 1m"}
	asLamp   = rig.Edit{Old: "lasts: 20s", New: "effect: switches, timeout: 1m"}
	keptLamp = []rig.Edit{asLamp, {Old: "driver: mqtt", New: "driver: mqtt\n    keeps: 1h"}, {Old: "rules:", New: "done: pump.running, rules:"}}
)

func TestTheManualsRelays(t *testing.T) {
	t.Parallel()
	type example struct {
		relayKind
		timer string
	}
	rig.Each(t, map[string]example{"Tasmota": {tasmota, "130"}, "ESPHome": {esphome, "0"}, "Zigbee2MQTT": {zigbee, "30"}}, func(t *testing.T, e example) {
		f := newRelayFixture(t, e.relayKind, rig.Edit{Old: "pump.run]", New: "{pump.run: {}, until: pump.running}]"})
		f.Run("try", "pump.yaml", "water", "--sim").Want(t, 0, "running false")
		f.want("OFF", 0)
		f.Run("try", "pump.yaml", "water").Want(t, 0)
		f.await("ON", "OFF")
		f.Run("stop", "pump.yaml").Want(t, 0) // though it is off already
		f.want("OFF", 1)
		f.with(func() {
			if f.timer != e.timer {
				t.Errorf("its own timer is %s, want %s", f.timer, e.timer)
			}
		})
	})
}

func TestARelayThatDoesNotReportIsUnconfirmed(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, esphome, rig.Edit{Old: "ask: {topic: pump/ask}", New: "retained: true"})
	f.say("pump/switch/relay/state", "OFF", true)
	f.Run("stop", "pump.yaml").Want(t, 3, "give running an `ask`")
}

func TestDoctorOnlyAsksARelay(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, tasmota)
	f.with(func() { f.set("ON") })
	exit := f.Run("doctor", "pump.yaml", "--model", "rules")
	rig.WantText(t, exit.Stdout, "reached over a network", "running true")
	f.Run(append(runPump, "--sim", "--live", "pump")...).Want(t, 2, "takes commands")
	f.want("ON", 1)
}

// The broker wants TLS and a password, which the runtime has only from its flags and its environment.
func TestARelayStopsWhenItsRuntimeIsLost(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]syscall.Signal{"killed": syscall.SIGKILL, "frozen": syscall.SIGSTOP, "with its sentinel": 0}, func(t *testing.T, signal syscall.Signal) {
		b := newSecureBroker(t)
		pump := newRelay(t, tasmota, broker.Config{URL: b.url("greenhouse-pump"), CA: b.Path("ca.crt"), PasswordFile: b.Path("greenhouse-pump.password")})
		w, flags := rig.New(t), []string{"--broker", b.url("greenhouse"), "--broker-ca", b.Path("ca.crt")}
		w.Setenv(broker.PasswordVariable, passwordOf("greenhouse"))
		w.Write("pump.yaml", tasmota.example(t)+relayTask)
		w.Edit("pump.yaml", longRun, rig.Edit{Old: "heartbeat: 5s", New: "heartbeat: 2s"})
		run := w.Start(append(append(runPump, "--json"), flags...)...)
		if pump.await("ON"); signal == 0 {
			run.KillWithSentinel() // which leaves the last will
		} else {
			run.Signal(signal)
			rig.WantText(t, run.AwaitLine(`{"type":"stop",`), "runtime_lost", `"confirmed":true`)
		}
		pump.await("OFF")
		exit := run.Wait()
		wantNoPassword(t, exit.Stdout, exit.Stderr)
		pump.with(func() { pump.set("ON") })
		w.Run(append([]string{"stop", "pump.yaml"}, flags...)...).Want(t, 0)
		pump.want("OFF", 2)
	})
}

func TestARelayHasOneController(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, zigbee, longRun)
	run := f.Start(runPump...)
	f.await("ON")
	f.Write("other.yaml", f.Read("pump.yaml"))
	f.Run("run", "other.yaml", "--model", "rules").Want(t, 2, "zigbee2mqtt/pump/set is controlled by another s1edge")
	f.want("ON", 1)
	f.Run("stop", "other.yaml").Want(t, 0)
	run.Wait().Want(t, 1, "`s1edge stop` was run")
	f.want("OFF", 1)
}

func TestAStopThatFailsOverMQTTIsUnconfirmed(t *testing.T) {
	t.Parallel()
	rig.Each(t, map[string]func(*relayFixture, *rig.Process){
		"a dead broker": func(f *relayFixture, _ *rig.Process) { f.broker.Kill() },
		"a frozen broker": func(f *relayFixture, run *rig.Process) {
			f.broker.Freeze()
			run.Signal(syscall.SIGINT)
		},
		"a stuck relay": func(f *relayFixture, run *rig.Process) {
			f.with(func() { f.stuck = true })
			run.Signal(syscall.SIGINT)
		},
	}, func(t *testing.T, fail func(*relayFixture, *rig.Process)) {
		f := newRelayFixture(t, tasmota, longRun)
		run := f.Start(runPump...)
		f.await("ON")
		fail(f, run)
		run.Wait().Want(t, 3)
		f.want("ON", 1)
	})
}

func TestALostLinkEndsTheRunAndOnlyTheStopFollows(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, esphome, longRun, rig.Edit{Old: "rules: [{do: water}]}}", New: "rules: [{do: water}]}}\ntriggers: {boot: {on_start: true, task: water}}"})
	serving := f.Start("serve", "pump.yaml", "--model", "rules", "--auto")
	f.await("ON")
	f.broker.Restart()
	f.await("OFF")
	serving.AwaitLine("device_error")
	f.want("OFF", 1)
}

func TestAKeptRelay(t *testing.T) {
	t.Parallel()
	boot := rig.Edit{Old: "\nmodel:", New: "\ntriggers: {boot: {on_start: true, task: water}}\nmodel:"}
	rig.Each(t, map[string]func(*relayFixture, *rig.Process){
		"a stop":    func(f *relayFixture, _ *rig.Process) { f.Run("stop", "pump.yaml").Want(f.t, 0) },
		"a crash":   func(_ *relayFixture, serving *rig.Process) { serving.Signal(syscall.SIGKILL) },
		"an outage": func(f *relayFixture, _ *rig.Process) { f.broker.Restart() },
	}, func(t *testing.T, end func(*relayFixture, *rig.Process)) {
		f := newRelayFixture(t, esphome, append([]rig.Edit{boot}, keptLamp...)...)
		statuses := brokertest.Join(t, broker.Config{URL: f.broker.URL}, broker.Status.Of("greenhouse"))
		serving := f.Start("serve", "pump.yaml", "--model", "rules", "--auto")
		f.await("ON")
		statuses.Next(having(`"state":"idle"`, `"kept":true`))
		f.want("ON", 1)
		end(f, serving)
		f.await("OFF")
	})
}

func TestAKeptRelayGoesOffInTimeAndCanGoOnAgain(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, zigbee, keptLamp...)
	f.Edit("pump.yaml", rig.Edit{Old: "keeps: 1h", New: "keeps: 1s"}, rig.Edit{Old: "\nmodel:", New: "\ntriggers: {often: {every: 1s, task: water}}\nmodel:"})
	f.Start("serve", "pump.yaml", "--model", "rules", "--auto")
	f.await("ON", "OFF", "ON")
}

func TestAnOutageWhileIdleDoesNoLastingHarm(t *testing.T) {
	t.Parallel()
	f := newRelayFixture(t, tasmota, append([]rig.Edit{{Old: "\nmodel:", New: "\ntriggers: {late: {every: 24h, task: water}}\nmodel:"}}, keptLamp...)...)
	statuses := brokertest.Join(t, broker.Config{URL: f.broker.URL}, broker.Status.Of("greenhouse"))
	f.Start("serve", "pump.yaml", "--model", "rules", "--auto")
	ready := having(`"state":"idle"`, `"auto":true`, `"connected":true,"stopped":true`)
	statuses.Next(ready)
	f.broker.Kill()
	f.with(func() { f.set("ON") }) // by its button, unheard
	f.broker.Restart()
	f.await("ON", "OFF")
	brokertest.Join(t, broker.Config{URL: f.broker.URL}, broker.Status.Of("greenhouse")).Next(ready)
	newCtl(t, f.broker.URL).want(0, "start greenhouse water")
	f.await("ON")
}
