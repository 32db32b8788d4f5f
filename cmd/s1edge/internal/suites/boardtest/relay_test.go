package boardtest

import (
	"flag"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var kernelFolder = flag.String("kernel", "", "the folder that has the board's vmlinuz and board.dtb")

func TestMain(m *testing.M) { rig.Main(m) }

const relayGPIO = 17 // at pin 11

const relayFile = `version: 1
name: relay
devices:
  relay: {driver: output, pin: 11, moves: false, safe: off, max_on: 10m}
actions:
  switch_on: {description: Switch the relay on., do: [relay.on]}
  switch_off: {description: Switch the relay off., do: [relay.off]}
tasks:
  click: {goal: Switch the relay.}
model: {url: "http://127.0.0.1/v1/systemone", name: stand-in, deadline: 5m}
sentinel: {heartbeat: 3s}
`

// A bench is the board, with a relay on it, in one part of the test.
type bench struct {
	*testing.T
	board *machine
}

// The parts share one boot, and each leaves the relay's level at 0.
func TestRelayOnARaspberryPi(t *testing.T) {
	if *kernelFolder == "" {
		t.Skip("it boots an emulated Raspberry Pi, which needs qemu and a kernel; run `make test-board`")
	}
	board := boot(t, *kernelFolder, makeInitrd(t, map[string]string{
		"relay.yaml": relayFile + "board: auto\n", "pi4.yaml": relayFile + "board: pi4\n",
	}))
	for _, part := range []struct {
		name string
		test func(bench)
	}{
		{"the board is detected", bench.isDetected},
		{"a run switches it, and an escalation releases it", bench.isReleasedByEscalation},
		{"the sentinel releases it when the runtime freezes", bench.isReleasedBySentinel},
		{"with no sentinel it keeps its level, until a stop", bench.isLeftOnWithNoSentinel},
		{"a busy pin is left to its holder", bench.isLeftToItsHolder},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.test(bench{t, board}) }) {
			return
		}
	}
}

func (b bench) isDetected() {
	b.board.await(b.T, "ready on pi3")
	b.do("s1edge run pi4.yaml", "exit 1", "this is a Raspberry Pi 3", "board: pi3")
	b.wantPin("input 0")
}

// This kernel makes an input of a line that is let go, whoever had it. So only
// the level shows that the relay was driven to its safe value first.
func (b bench) isReleasedByEscalation() {
	b.switchOn()
	b.do("answer switch_off", "asked")
	b.wantPin("output 0")
	b.do("answer switch_on", "asked")
	b.wantPin("output 1")
	b.do("answer escalate", "exit 1", "escalation_requested", "relay confirmed")
	b.wantPin("input 0")
}

func (b bench) isReleasedBySentinel() {
	b.switchOn()
	b.do("freeze", "exit -1", "runtime_lost", "missed its heartbeat", "relay confirmed")
	b.wantPin("input 0")
}

// This is the control for the others: a death alone does not clear the level.
func (b bench) isLeftOnWithNoSentinel() {
	b.switchOn()
	b.do("kill-both", "exit -1")
	b.wantPin("input 1")
	b.do("s1edge stop relay.yaml", "exit 0", "relay confirmed")
	b.wantPin("input 0")
}

func (b bench) isLeftToItsHolder() {
	b.do("hold 11", "holding")
	b.do("s1edge run relay.yaml", "exit 3", `pin 11 (GPIO17): it is in use by "s1edge"`)
	b.wantPin("output 1")
	b.do("let-go", "let go")
	b.do("s1edge stop relay.yaml", "exit 0")
	b.wantPin("input 0")
}

// switchOn leaves a run waiting for its model, with the relay on.
func (b bench) switchOn() {
	b.Helper()
	b.do("s1edge run relay.yaml", "asked")
	b.wantPin("output 0")
	b.do("answer switch_on", "asked")
	b.wantPin("output 1")
}

// do gives the guest a command, and waits for its news, with texts printed on the way.
func (b bench) do(command, news string, texts ...string) {
	b.Helper()
	b.board.tell(b.T, command)
	printed := b.board.await(b.T, news)
	b.Logf("%-24s → GPIO%d is %s", command, relayGPIO, b.board.gpio(b.T, relayGPIO))
	rig.WantText(b, printed, texts...)
}

func (b bench) wantPin(want string) {
	b.Helper()
	if got := b.board.gpio(b.T, relayGPIO); got != want {
		b.Fatalf("the registers show GPIO%d as %s, want %s", relayGPIO, got, want)
	}
}
