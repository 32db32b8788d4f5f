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

// An mqttSupervisor watches and commands the arm over a broker, with bare messages.
type mqttSupervisor struct {
	t         *testing.T
	mosquitto *brokertest.Mosquitto
	peer      *brokertest.Peer
	status    supervise.Status // the latest seen
}

func newSupervisor(t *testing.T) *mqttSupervisor {
	t.Helper()
	s := &mqttSupervisor{t: t, mosquitto: brokertest.Start(t)}
	s.join()
	return s
}

func (s *mqttSupervisor) join() {
	s.peer = brokertest.Join(s.t, broker.Config{URL: s.mosquitto.URL}, "s1edge/v1/arm/#")
	s.status = supervise.Status{}
}

func (s *mqttSupervisor) next(channel broker.Channel, match func(payload string) bool) string {
	s.t.Helper()
	return string(s.peer.Next(func(m broker.Message) bool {
		if m.Topic == broker.Status.Of("arm") {
			s.status = supervise.Status{}
			if err := json.Unmarshal(m.Payload, &s.status); err != nil {
				s.t.Errorf("%s: %v", m.Payload, err)
			}
		}
		return m.Topic == channel.Of("arm") && match(string(m.Payload))
	}).Payload)
}

func (s *mqttSupervisor) awaitMessage(channel broker.Channel, text string) {
	s.t.Helper()
	s.next(channel, func(payload string) bool { return strings.Contains(payload, text) })
}

func (s *mqttSupervisor) awaitState(state supervise.State, reason ending.Reason) {
	s.t.Helper()
	reached := func(string) bool { return s.status.State == state && s.status.Reason == reason }
	if !reached("") {
		s.next(broker.Status, reached)
	}
}

// command returns the error in the ack.
func (s *mqttSupervisor) command(command supervise.Command) string {
	s.t.Helper()
	command.ID, command.Token = rand.Text(), s.status.Token
	payload, _ := json.Marshal(command)
	s.peer.Send(broker.Command.Of("arm"), string(payload))
	var ack supervise.Ack
	s.next(broker.Ack, func(payload string) bool { return json.Unmarshal([]byte(payload), &ack) == nil && ack.ID == command.ID })
	return ack.Error
}

func (s *mqttSupervisor) mustCommand(verb supervise.Verb) {
	s.t.Helper()
	if refusal := s.command(supervise.Command{Command: verb}); refusal != "" {
		s.t.Fatalf("%s: %s", verb, refusal)
	}
}

func (a *armFixture) serveSupervised(s *mqttSupervisor, flags ...string) *rig.Process {
	a.t.Helper()
	process := a.serveOn(s.mosquitto.URL, flags...)
	s.awaitState(supervise.Idle, "")
	return process
}

// onTheWay closes once the red block is being carried. The servos answer on.
func (a *armFixture) onTheWay() <-chan struct{} {
	carried := make(chan struct{})
	announce := sync.OnceFunc(func() { close(carried) })
	a.t.Cleanup(a.Emulator.Observe(func(feetechsim.Packet) {
		if a.Emulator.Where(red) == feetechsim.InGripper && a.Emulator.Joint("shoulder_lift").Moving {
			announce()
		}
	}))
	return carried
}

func TestTheArmWorksWithModelAndSupervisionBothOnMosquitto(t *testing.T) {
	t.Parallel()
	a, s := newArm(t, rig.FastArm, rig.LongDeadline), newSupervisor(t)
	a.Start("bridge", "--broker", s.mosquitto.URL, "--model-url", rig.ModelURL(t, rig.AfterPick(unsureOfPlace))).AwaitLine("ready")
	process := a.serveSupervised(s, "--model-url", s.mosquitto.URL)
	s.awaitMessage(broker.Readings, `"name":"servos_cool","value":true`)
	a.WantNoActuation(0)

	s.mustCommand(supervise.Start)
	s.awaitState(supervise.Waiting, ending.NoConfidentAction)
	a.WantHeld()
	pad := action.Fields{{Name: "pad", Value: action.Text("middle")}}
	if refusal := s.command(supervise.Command{Command: supervise.Choose, Action: "place", Params: pad}); refusal != "" {
		t.Fatal(refusal)
	}
	s.awaitMessage(broker.Events, `"type":"end"`)
	s.awaitState(supervise.Idle, ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")

	process.Signal(syscall.SIGTERM)
	process.Wait().Want(t, 0)
	s.awaitState(supervise.Offline, ending.Signal)
}

func TestAStoppedRobotStaysStoppedThroughARestartAndAReplug(t *testing.T) {
	t.Parallel()
	a, s := newArm(t), newSupervisor(t)
	carried := a.onTheWay()
	a.serveSupervised(s, "--model", "rules")
	s.mustCommand(supervise.Start)
	rig.Await(t, "the carry", carried)
	s.mustCommand(supervise.Stop)
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)

	a.Robot.Unplug("arm")
	s.mosquitto.Restart()
	s.join()
	s.awaitState(supervise.Stopped, ending.Operator)
	since := len(a.Emulator.Packets())
	stopped := make(chan struct{})
	announce := sync.OnceFunc(func() { close(stopped) })
	t.Cleanup(a.Emulator.Observe(func(feetechsim.Packet) { announce() }))
	a.Robot.Plug("arm")
	rig.Await(t, "the stop of the arm that came back", stopped)
	rig.WantText(t, s.command(supervise.Command{Command: supervise.Start}), "stopped")

	s.mustCommand(supervise.Reset)
	rig.WantText(t, s.command(supervise.Command{Command: supervise.Start}), "memory is unsure")
	a.WantNoActuation(since)
	memory := action.Fields{{Name: "gripper", Value: action.Text(red)}, {Name: "left", Value: action.Text("nothing")}}
	if refusal := s.command(supervise.Command{Command: supervise.Remember, Memory: memory}); refusal != "" {
		t.Fatal(refusal)
	}
	s.mustCommand(supervise.Start)
	s.awaitState(supervise.Idle, ending.EnvironmentTerminal)
	a.WantBlock(red, "middle")
}

func TestAnIdleRobotStaysIdleThroughAReplug(t *testing.T) {
	t.Parallel()
	a, s := newArm(t, rig.FastArm), newSupervisor(t)
	process := a.serveSupervised(s, "--model", "rules")
	sound := func(payload string) bool {
		return strings.Contains(payload, `"servos_cool","value":true`) && !strings.Contains(payload, `"fault"`)
	}
	s.next(broker.Readings, sound)
	a.Robot.Unplug("arm")
	s.awaitMessage(broker.Readings, `"fault"`)
	a.Robot.Plug("arm")
	s.next(broker.Readings, sound)
	a.WantNoActuation(0)
	if s.status.State != supervise.Idle {
		t.Errorf("%+v", s.status)
	}
	process.Signal(syscall.SIGKILL)
	s.next(broker.Status, func(string) bool { return s.status.State == supervise.Offline })
}

func TestARunStopsWithoutItsHeartbeat(t *testing.T) {
	t.Parallel()
	a, s := newArm(t, rig.LongDeadline, rig.Edit{Old: "sim:\n", New: "supervisor: {heartbeat: 2s}\nsim:\n"}), newSupervisor(t)
	a.wantRefusal(a.run("--model", "rules"), "heartbeat", "--broker")
	process := a.start("--model-url", rig.ModelURL(t, rig.Hang), "--broker", s.mosquitto.URL)
	s.awaitState(supervise.Running, "")
	s.peer.Send(broker.Heartbeat.Of("arm"), "here")
	run := a.wantEnd(process.Wait(), ending.SupervisorLost)
	a.WantHeld()
	if !slices.Contains(run.Types, "unanswered") {
		t.Errorf("it never began: %q", run.Types)
	}
}

func TestAFrozenOrAbsentBrokerDoesNotHoldUpARun(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*brokertest.Mosquitto){"frozen": (*brokertest.Mosquitto).Freeze, "absent": (*brokertest.Mosquitto).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, mosquitto := newArm(t, rig.FastArm), brokertest.Start(t)
			lose(mosquitto)
			a.wantEnd(a.run("--model", "rules", "--broker", mosquitto.URL), ending.EnvironmentTerminal)
			a.WantBlock(red, "middle")
		})
	}
}

func TestAServedRobotEndsWithoutItsSentinel(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	process, _ := a.startWithAsk("serve", "--model", "rules")
	process.AwaitLine("start [TASK]")
	process.Sentinel().Signal(syscall.SIGKILL)
	exit := process.Wait()
	exit.Want(t, 1)
	rig.WantText(t, exit.Stdout, "the sentinel", "has died")
}
