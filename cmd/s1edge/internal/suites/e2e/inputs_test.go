package e2e

import (
	"bufio"
	"io"
	"slices"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

func TestAnErrorInColourStopsTheCart(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t, rig.Edit{Old: "# error: ^ERR", New: `error: '^E \('`})
	process := c.drive()
	c.board.Noise([]byte("\x1b[0;31mE (5120) motor: overcurrent\x1b[0m\r\n"))
	process.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.DeviceError, `"E (5120) motor: overcurrent"`)
	c.wantStopped()
}

// answerNaN has the board answer its next query of the range with no value.
func (c *cart) answerNaN() <-chan struct{} {
	var once sync.Once
	answered := make(chan struct{})
	c.t.Cleanup(c.board.Observe(func(line serialsim.Line) {
		if line.Text == "RANGE?" {
			once.Do(func() {
				c.board.DropNextReply()
				c.board.Noise([]byte("RANGE nan\r\n"))
				close(answered)
			})
		}
	}))
	return answered
}

func TestOneAnswerWithNoValueDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	// With one poll, no other reply shows that the board is alive.
	c := newEndlessCart(t, rig.Edit{Old: `send: "BUMPER?", `, New: ""}, rig.Edit{Old: "every: 20ms, ", New: ""}, rig.Edit{Old: "until: 'base", New: "# until: 'base"})
	process := c.drive()
	rig.Await(t, "the answer with no value", c.answerNaN())
	rig.Await(t, "the next query", rig.NextLine(t, c.board, serialsim.Poll))
	c.board.SetReading("bumper", driver.Number(1))
	process.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.Interlock, "bumper_clear")
	c.wantStopped()
}

func TestAnAnswerWithNoValueEndsTheDriveThatSteersByIt(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	process := c.drive()
	c.answerNaN()
	process.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.DeviceError, `base.range_cm is unknown: the board said "RANGE nan"`)
	c.wantStopped()
}

// A sensorCart is an endless cart with an interlock on sensors that publish to a real broker.
type sensorCart struct {
	*cart
	server *brokertest.Mosquitto
	sensor *brokertest.Peer
}

func newSensorCart(t *testing.T, readings, interlock string) sensorCart {
	t.Helper()
	server := brokertest.Start(t)
	return sensorCart{
		newEndlessCart(t,
			rig.Edit{Old: "devices:\n", New: "devices:\n  room: {driver: mqtt, broker: '" + server.URL + "', readings: {" + readings + "}}\n"},
			rig.Edit{Old: "interlocks:\n", New: "interlocks:\n  room_safe: " + interlock + "\n"}),
		server, brokertest.Join(t, broker.Config{URL: server.URL}, "#"),
	}
}

// retain returns once the broker has stored a message.
func (c sensorCart) retain(topic, payload string) {
	c.t.Helper()
	rig.Check(c.t, c.sensor.Publish(c.t.Context(), broker.Message{Topic: topic, Payload: []byte(payload), Retained: true}))
	c.sensor.Next(func(m broker.Message) bool { return m.Topic == topic })
}

// startWaiting returns once a run says what it waits for, with nothing live.
func (c sensorCart) startWaiting(what ...string) *rig.Process {
	c.t.Helper()
	process := c.Start("run", c.Robot.File, "--model", "rules")
	rig.WantText(c.t, process.AwaitLine("waiting"), what...)
	c.wantCommands("STOP") // in case a crash left it driving
	return process
}

// release publishes payloads, and returns once the cart drives.
func (c sensorCart) release(topic string, payloads ...string) {
	c.t.Helper()
	driving := rig.NextLine(c.t, c.board, serialsim.Operation)
	for _, payload := range payloads {
		c.sensor.Send(topic, payload)
	}
	rig.Await(c.t, "the cart to drive", driving)
}

func (c sensorCart) wantInterlock(process *rig.Process, detail ...string) {
	c.t.Helper()
	process.Wait().Want(c.t, 1)
	wantEnded(c.t, c.LastTrace(), ending.Interlock, detail...)
	c.wantStopped()
}

func TestTheStartWaitsForASlowSensorAndALostBrokerStopsTheCart(t *testing.T) {
	t.Parallel()
	c := newSensorCart(t, "person: {topic: pir, field: state, type: flag, max_age: 5m, wait: false}", "not room.person")
	process := c.startWaiting("room.person", "nothing has come on pir")
	c.release("pir", `{"state": "OFF"}`)
	c.server.Kill()
	c.wantInterlock(process, "room.person is unknown: not connected to")
}

func TestAWaitSaysThatARetainedMessageWasIgnoredAndEndsAtASignal(t *testing.T) {
	t.Parallel()
	c := newSensorCart(t, "open: {topic: door, type: flag, max_age: 5m, wait: false}", "not room.open")
	c.retain("door", "OFF")
	process := c.startWaiting("a retained message", "ignored", "`retained: true`", "`available: TOPIC`")
	process.Signal(syscall.SIGINT)
	process.Wait().Want(t, 1)
	wantEnded(t, c.LastTrace(), ending.Signal)
	c.wantCommands("STOP")
}

func TestAFieldWithADotKeepsItsValueThroughPartialMessages(t *testing.T) {
	t.Parallel()
	c := newSensorCart(t, "dust: {topic: air, field: PMS.PM2.5, partial: true, max_age: 5m, wait: false}", "room.dust < 50")
	process := c.startWaiting("room.dust")
	c.release("air", `{"linkquality": 80}`, `{"PMS": {"PM1": 3, "PM2.5": 7}}`)
	c.sensor.Send("air", `{"linkquality": 81}`)
	c.sensor.Send("air", `{"PMS": {"PM2.5": 77}}`)
	c.wantInterlock(process, "77")
}

func TestARetainedValueCountsUntilItsSensorGoesOffline(t *testing.T) {
	t.Parallel()
	c := newSensorCart(t, "open: {topic: door/state, type: flag, retained: true, available: door/status}", "not room.open")
	c.retain("door/state", "OFF")
	c.retain("door/status", "online")
	process := c.drive()
	c.retain("door/status", "offline")
	c.wantInterlock(process, "room.open is unknown", "door/status says `offline`")
	if types := c.LastTrace().Types; slices.Contains(types, "waiting") {
		t.Errorf("the records are %v, want no wait", types)
	}
}

func TestOtherFirmwareOnAGantryIsNamed(t *testing.T) {
	t.Parallel()
	for name, banner := range map[string]string{
		"FluidNC": "Grbl 3.7 [FluidNC v3.7.10 (wifi) '$' for help]", "grblHAL": "GrblHAL 1.1f ['$' or '$HELP' for help]",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A pseudo-terminal resets nothing as it opens, so the banner follows the first query.
			terminal, err := port.ServePTY(func(wire io.ReadWriter) error {
				for input := bufio.NewReader(wire); ; {
					if _, err := input.ReadByte(); err != nil {
						return err
					}
					_, _ = io.WriteString(wire, banner+"\r\n") // the read meets the same failure
				}
			})
			rig.Check(t, err)
			defer terminal.Close()
			workspace := rig.New(t)
			gantry := workspace.Example("gantry")
			workspace.Edit(gantry.File, rig.Edit{Old: gantry.Port("gantry"), New: terminal.Path()})
			rig.WantText(t, workspace.Run("doctor", gantry.File, "--model", "rules").Stdout, "it runs "+name)
			rig.WantText(t, workspace.Run("run", gantry.File, "--model", "rules").Stdout, "it runs "+name)
		})
	}
}
