package e2e

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

// A tower watches and commands the arm over a broker, with bare messages.
type tower struct {
	t         *testing.T
	mosquitto *brokertest.Mosquitto
	peer      *brokertest.Peer
	status    supervise.Status // the latest seen
}

func newTower(t *testing.T) *tower {
	t.Helper()
	w := &tower{t: t, mosquitto: brokertest.Start(t)}
	w.join()
	return w
}

func (w *tower) join() {
	w.peer = brokertest.Join(w.t, broker.Config{URL: w.mosquitto.URL}, "s1edge/v1/arm/#")
	w.status = supervise.Status{}
}

func (w *tower) next(channel broker.Channel, match func(payload string) bool) string {
	w.t.Helper()
	return string(w.peer.Next(func(m broker.Message) bool {
		if m.Topic == broker.Status.Of("arm") {
			w.status = supervise.Status{}
			if err := json.Unmarshal(m.Payload, &w.status); err != nil {
				w.t.Errorf("%s: %v", m.Payload, err)
			}
		}
		return m.Topic == channel.Of("arm") && match(string(m.Payload))
	}).Payload)
}

func (w *tower) sees(channel broker.Channel, text string) {
	w.t.Helper()
	w.next(channel, func(payload string) bool { return strings.Contains(payload, text) })
}

func (w *tower) awaits(state supervise.State, reason ending.Reason) {
	w.t.Helper()
	reached := func(string) bool { return w.status.State == state && w.status.Reason == reason }
	if !reached("") {
		w.next(broker.Status, reached)
	}
}

// command returns the error in the ack.
func (w *tower) command(command supervise.Command) string {
	w.t.Helper()
	command.ID, command.Token = rand.Text(), w.status.Token
	payload, _ := json.Marshal(command)
	w.peer.Send(broker.Command.Of("arm"), string(payload))
	var ack supervise.Ack
	w.next(broker.Ack, func(payload string) bool { return json.Unmarshal([]byte(payload), &ack) == nil && ack.ID == command.ID })
	return ack.Error
}

func (w *tower) orders(verb supervise.Verb) {
	w.t.Helper()
	if refusal := w.command(supervise.Command{Command: verb}); refusal != "" {
		w.t.Fatalf("%s: %s", verb, refusal)
	}
}

func (c *cell) serveUnder(w *tower, flags ...string) *rig.Process {
	c.t.Helper()
	process := c.serveOn(w.mosquitto.URL, flags...)
	w.awaits(supervise.Idle, "")
	return process
}

// onTheWay closes once the red block is being carried. The servos answer on.
func (c *cell) onTheWay() <-chan struct{} {
	carried := make(chan struct{})
	announce := sync.OnceFunc(func() { close(carried) })
	c.t.Cleanup(c.Emulator.Observe(func(feetechsim.Packet) {
		if c.Emulator.Where(red) == feetechsim.InGripper && c.Emulator.Joint("shoulder_lift").Moving {
			announce()
		}
	}))
	return carried
}

func TestTheArmWorksWithModelAndSupervisionBothOnMosquitto(t *testing.T) {
	t.Parallel()
	c, w := newCell(t, rig.FastArm, rig.LongDeadline), newTower(t)
	c.Start("bridge", "--broker", w.mosquitto.URL, "--model-url", rig.ModelURL(t, rig.AfterPick(unsureOfPlace))).AwaitLine("ready")
	process := c.serveUnder(w, "--model-url", w.mosquitto.URL)
	w.sees(broker.Readings, `"name":"servos_cool","value":true`)
	c.WantNoActuation(0)

	w.orders(supervise.Start)
	w.awaits(supervise.Waiting, ending.NoConfidentAction)
	c.WantHeld()
	pad := action.Fields{{Name: "pad", Value: action.Text("middle")}}
	if refusal := w.command(supervise.Command{Command: supervise.Choose, Action: "place", Params: pad}); refusal != "" {
		t.Fatal(refusal)
	}
	w.sees(broker.Events, `"type":"end"`)
	w.awaits(supervise.Idle, ending.EnvironmentTerminal)
	c.WantBlock(red, "middle")

	process.Signal(syscall.SIGTERM)
	process.Wait().Want(t, 0)
	w.awaits(supervise.Offline, ending.Signal)
}

func TestAStoppedRobotStaysStoppedThroughARestartAndAReplug(t *testing.T) {
	t.Parallel()
	c, w := newCell(t), newTower(t)
	carried := c.onTheWay()
	c.serveUnder(w, "--model", "rules")
	w.orders(supervise.Start)
	rig.Await(t, "the carry", carried)
	w.orders(supervise.Stop)
	c.WantHeld()
	c.WantBlock(red, feetechsim.InGripper)

	c.Robot.Unplug("arm")
	w.mosquitto.Restart()
	w.join()
	w.awaits(supervise.Stopped, ending.Operator)
	since := len(c.Emulator.Packets())
	stopped := make(chan struct{})
	announce := sync.OnceFunc(func() { close(stopped) })
	t.Cleanup(c.Emulator.Observe(func(feetechsim.Packet) { announce() }))
	c.Robot.Plug("arm")
	rig.Await(t, "the stop of the arm that came back", stopped)
	rig.WantText(t, w.command(supervise.Command{Command: supervise.Start}), "stopped")

	w.orders(supervise.Reset)
	rig.WantText(t, w.command(supervise.Command{Command: supervise.Start}), "memory is unsure")
	c.WantNoActuation(since)
	memory := action.Fields{{Name: "gripper", Value: action.Text(red)}, {Name: "left", Value: action.Text("nothing")}}
	if refusal := w.command(supervise.Command{Command: supervise.Remember, Memory: memory}); refusal != "" {
		t.Fatal(refusal)
	}
	w.orders(supervise.Start)
	w.awaits(supervise.Idle, ending.EnvironmentTerminal)
	c.WantBlock(red, "middle")
}

func TestAnIdleRobotStaysIdleThroughAReplug(t *testing.T) {
	t.Parallel()
	c, w := newCell(t, rig.FastArm), newTower(t)
	process := c.serveUnder(w, "--model", "rules")
	sound := func(payload string) bool {
		return strings.Contains(payload, `"servos_cool","value":true`) && !strings.Contains(payload, `"fault"`)
	}
	w.next(broker.Readings, sound)
	c.Robot.Unplug("arm")
	w.sees(broker.Readings, `"fault"`)
	c.Robot.Plug("arm")
	w.next(broker.Readings, sound)
	c.WantNoActuation(0)
	if w.status.State != supervise.Idle {
		t.Errorf("%+v", w.status)
	}
	process.Signal(syscall.SIGKILL)
	w.next(broker.Status, func(string) bool { return w.status.State == supervise.Offline })
}

func TestARunStopsWithoutItsHeartbeat(t *testing.T) {
	t.Parallel()
	c, w := newCell(t, rig.LongDeadline, rig.Edit{Old: "sim:\n", New: "supervisor: {heartbeat: 2s}\nsim:\n"}), newTower(t)
	c.wantRefusal(c.run("--model", "rules"), "heartbeat", "--broker")
	process := c.start("--model-url", rig.ModelURL(t, rig.Hang), "--broker", w.mosquitto.URL)
	w.awaits(supervise.Running, "")
	w.peer.Send(broker.Heartbeat.Of("arm"), "here")
	run := c.wantEnd(process.Wait(), ending.SupervisorLost)
	c.WantHeld()
	if !slices.Contains(run.Types, "unanswered") {
		t.Errorf("it never began: %q", run.Types)
	}
}

func TestAFrozenOrAbsentBrokerDoesNotHoldUpARun(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*brokertest.Mosquitto){"frozen": (*brokertest.Mosquitto).Freeze, "absent": (*brokertest.Mosquitto).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, mosquitto := newCell(t, rig.FastArm), brokertest.Start(t)
			lose(mosquitto)
			c.wantEnd(c.run("--model", "rules", "--broker", mosquitto.URL), ending.EnvironmentTerminal)
			c.WantBlock(red, "middle")
		})
	}
}

func TestAServedRobotEndsWithoutItsSentinel(t *testing.T) {
	t.Parallel()
	c := newCell(t)
	process, _ := c.atKeyboard("serve", "--model", "rules")
	process.AwaitLine("start [TASK]")
	process.Sentinel().Signal(syscall.SIGKILL)
	exit := process.Wait()
	exit.Want(t, 1)
	rig.WantText(t, exit.Stdout, "the sentinel", "has died")
}
