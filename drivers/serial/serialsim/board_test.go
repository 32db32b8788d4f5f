package serialsim_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/port/porttest"
	"s1edge/drivers/serial"
	"s1edge/drivers/serial/serialsim"
)

const robot = `base:
  port: /dev/cart
  boot: 1s
  banner: ^READY
  error: ^ERR
  stop: {send: STOP, expect: ^STOPPED}
  operations:
    drive: {args: {speed: {min: -100, max: 100}}, send: "DRIVE ${speed}", expect: ^OK, lasts: 3s}
    home: {send: HOME, expect: ^HOMED, timeout: 9s}
    lamp: {effect: switches, args: {lit: {type: flag, on: HIGH, off: LOW}}, send: "LAMP ${lit}", expect: ^LAMP}
  readings:
    range: {send: "R?", match: '^R (\d{3})'}
    volts: {send: "V?", match: '^V (\d+\.\d)$'}
    lamp: {send: "L?", match: 'lamp=(ON|OFF)', type: flag}
sim:
  readings: {range: {start: 90, min: 0}, volts: 12, lamp: {start: off, line: "L lamp=${lamp}"}}
  stop: {sets: {lamp: off}}
  operations:
    drive: {rates: {range: {per_second: -0.5, times: speed}}}
    home: {takes: 2s, sets: {range: 100}}
    lamp: {sets: {lamp: "${lit}"}, reply: "LAMP is ${lit}"}
`

// A bench is an emulator with the test at the other end of its wire.
type bench struct {
	*serialsim.Board
	t    *testing.T
	wire *porttest.Wire
}

func withBench(t *testing.T, test func(*testing.T, *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		doc := testkit.Parse(robot)
		board := serial.Driver().Configure(doc.Root().Get("base")).Emulate(doc.Root().Get("sim"))
		if err := doc.Err(); err != nil {
			t.Fatal(err)
		}
		b := &bench{Board: board.(*serialsim.Board), t: t}
		b.plugIn()
		b.exchange("DRIVE 10\n", time.Second, "READY\r\n") // it is eaten
		test(t, b)
	})
}

func (b *bench) plugIn() {
	b.wire = testkit.Plug(b.t, b.Serve)
}

// exchange sends bytes, and checks all that the board says for a while.
func (b *bench) exchange(send string, wait time.Duration, want string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.t.Context(), wait)
	defer cancel()
	port, buffer, got := b.wire.Port("/dev/cart"), make([]byte, 100), ""
	_, err := port.Write(ctx, []byte(send))
	for n := 0; err == nil; got += string(buffer[:n]) {
		n, err = port.Read(ctx, buffer)
	}
	if got != want {
		b.t.Errorf("after %q the board said %q, want %q", send, got, want)
	}
}

func (b *bench) wantWorld(want string) {
	b.t.Helper()
	if got := b.World(); got != want {
		b.t.Errorf("the world is %q, want %q", got, want)
	}
}

const moment = time.Millisecond

func TestRepliesFitTheirPatterns(t *testing.T) {
	withBench(t, func(t *testing.T, b *bench) {
		b.exchange("R?\nV?\r\nL?\r", moment, "R 090\r\nV 12.0\r\nL lamp=OFF\r\n")
		b.exchange("LAMP HIGH\nL?\nSTOP\nL?\n", moment, "LAMP is true\r\nL lamp=ON\r\nSTOPPED\r\nL lamp=OFF\r\n")
		b.exchange("DRIVE 101\nLAMP 1\n", moment, "ERR\r\nERR\r\n")
		var kinds []string
		for _, line := range b.Lines()[2:] {
			kinds = append(kinds, line.Kind.String())
		}
		if want := []string{"poll", "operation", "poll", "stop", "poll", "unknown", "unknown"}; !slices.Equal(kinds, want) {
			t.Errorf("the lines were taken for %q, want %q", kinds, want)
		}
	})
}

func TestItKeepsDrivingAndKeepsHalfALineWithoutAHost(t *testing.T) {
	withBench(t, func(_ *testing.T, b *bench) {
		b.exchange("DRIVE 20\nST", time.Second, "OK\r\n")
		b.wire.Unplug()
		b.wantWorld(`running "DRIVE 20", range 80, volts 12, lamp false`)
		<-time.After(time.Minute)
		b.wantWorld(`running "DRIVE 20", range 0, volts 12, lamp false`)
		b.plugIn()
		b.exchange("OP\n", moment, "STOPPED\r\n")
		b.wantWorld("at rest, range 0, volts 12, lamp false")
	})
}

func TestAnOperationThatTakesTime(t *testing.T) {
	withBench(t, func(t *testing.T, b *bench) {
		b.exchange("HOME\nSTOP\n", time.Minute, "STOPPED\r\n")
		b.exchange("HOME\nR?\n", time.Second, "R 090\r\n")
		moved := b.Moving()
		b.exchange("", 2*time.Second, "HOMED\r\n")
		if !moved || b.Moving() || b.Reading("range").Number != 100 {
			t.Errorf("it moved: %t, and ended with %s", moved, b.World())
		}
	})
}

func TestFaults(t *testing.T) {
	withBench(t, func(t *testing.T, b *bench) {
		b.SetReading("range", driver.Number(5))
		b.DropNextReply()
		b.exchange("V?\nR?\n", moment, "R 005\r\n")

		b.DelayNextReply(time.Second)
		b.exchange("V?\nR?\n", time.Second-moment, "")
		b.exchange("", 2*moment, "V 12.0\r\nR 005\r\n")

		b.Silence(true)
		b.exchange("DRIVE 1\nST", time.Second, "")
		b.Silence(false)
		moved := b.Moving()

		b.Reboot(time.Second)
		b.Noise([]byte{0xff})
		b.exchange("DRIVE 1\n", 2*time.Second, "\xffREADY\r\n")
		b.exchange("OP\n", moment, "ERR\r\n")
		if !moved || b.Moving() {
			t.Errorf("it moved while silent: %t, and after the reboot: %t", moved, b.Moving())
		}
	})
}
