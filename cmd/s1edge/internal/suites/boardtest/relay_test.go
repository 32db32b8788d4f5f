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

// A relayTest is the board, with a relay on it, in one part of the test.
type relayTest struct {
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
		test func(relayTest)
	}{
		{"the board is detected", relayTest.isDetected},
		{"a run switches it, and an escalation releases it", relayTest.isReleasedByEscalation},
		{"the sentinel releases it when the runtime freezes", relayTest.isReleasedBySentinel},
		{"with no sentinel it keeps its level, until a stop", relayTest.isLeftOnWithNoSentinel},
		{"a busy pin is left to its holder", relayTest.isLeftToItsHolder},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.test(relayTest{t, board}) }) {
			return
		}
	}
}

func (r relayTest) isDetected() {
	r.board.await(r.T, "ready on pi3")
	r.do("s1edge run pi4.yaml", "exit 3", "this is a Raspberry Pi 3", "board: pi3")
	r.wantPin("input 0")
}

// This kernel makes an input of a line that is let go, whoever had it. So only
// the level shows that the relay was driven to its safe value first.
func (r relayTest) isReleasedByEscalation() {
	r.switchOn()
	r.do("answer switch_off", "asked")
	r.wantPin("output 0")
	r.do("answer switch_on", "asked")
	r.wantPin("output 1")
	r.do("answer escalate", "exit 1", "escalation_requested", "relay confirmed")
	r.wantPin("input 0")
}

func (r relayTest) isReleasedBySentinel() {
	r.switchOn()
	r.do("freeze", "exit -1", "runtime_lost", "missed its heartbeat", "relay confirmed")
	r.wantPin("input 0")
}

// This is the control for the others: a death alone does not clear the level.
func (r relayTest) isLeftOnWithNoSentinel() {
	r.switchOn()
	r.do("kill-both", "exit -1")
	r.wantPin("input 1")
	r.do("s1edge stop relay.yaml", "exit 0", "relay confirmed")
	r.wantPin("input 0")
}

func (r relayTest) isLeftToItsHolder() {
	r.do("hold 11", "holding")
	r.do("s1edge run relay.yaml", "exit 3", `pin 11 (GPIO17): it is in use by "s1edge"`)
	r.wantPin("output 1")
	r.do("let-go", "let go")
	r.do("s1edge stop relay.yaml", "exit 0")
	r.wantPin("input 0")
}

// switchOn leaves a run waiting for its model, with the relay on.
func (r relayTest) switchOn() {
	r.Helper()
	r.do("s1edge run relay.yaml", "asked")
	r.wantPin("output 0")
	r.do("answer switch_on", "asked")
	r.wantPin("output 1")
}

// do gives the guest a command, and waits for its event, with texts printed on the way.
func (r relayTest) do(command, event string, texts ...string) {
	r.Helper()
	r.board.tell(r.T, command)
	printed := r.board.await(r.T, event)
	r.Logf("%-24s → GPIO%d is %s", command, relayGPIO, r.board.gpio(r.T, relayGPIO))
	rig.WantText(r, printed, texts...)
}

func (r relayTest) wantPin(want string) {
	r.Helper()
	if got := r.board.gpio(r.T, relayGPIO); got != want {
		r.Fatalf("the registers show GPIO%d as %s, want %s", relayGPIO, got, want)
	}
}
