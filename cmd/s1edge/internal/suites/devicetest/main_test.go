// Package devicetest runs the built binary against devices that are programs, or are across a network.
package devicetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "device" {
		beDevice(os.Args[2], os.Args[3])
		return
	}
	// Many cases only sit out the 5 s for which a stop is tried.
	os.Args = slices.Insert(os.Args, 1, "-test.parallel=16")
	rig.Main(m)
}

const (
	file    = "winch.yaml"
	command = "command: [python3, winch.py]"
)

var run = []string{"run", file, "--model", "rules"}

// newWinch writes the example with another way to its device. Only a stop ends its lift.
func newWinch(t *testing.T, way string, edits ...rig.Edit) *rig.Workspace {
	t.Helper()
	w := rig.New(t)
	w.WriteExample("winch", append(edits, rig.Edit{Old: command, New: way}, rig.Edit{Old: "lasts: 5s", New: "lasts: 1h"},
		rig.Edit{Old: "max_age: 500ms", New: "max_age: 1m"}, rig.Add("sentinel: {heartbeat: 1s}"))...)
	return w
}

// answer is a winch that never gets anywhere.
func answer(line string) string {
	word, _, _ := strings.Cut(line, " ")
	if reply := map[string]string{"STOP": "STOPPED", "RAISE": "OK", "HEIGHT?": "HEIGHT 0"}[word]; reply != "" {
		return reply + "\n"
	}
	return ""
}

// An interruption is a way to end a run in mid-lift.
type interruption struct {
	inflict func(*testing.T, *rig.Workspace, *rig.Process)
	reason  ending.Reason
}

func signalling(signal syscall.Signal) func(*testing.T, *rig.Workspace, *rig.Process) {
	return func(t *testing.T, _ *rig.Workspace, p *rig.Process) { rig.Check(t, syscall.Kill(-p.Pid(), signal)) }
}

var interruptions = map[string]interruption{
	"killed":      {signalling(syscall.SIGKILL), ending.RuntimeLost},
	"frozen":      {signalling(syscall.SIGSTOP), ending.RuntimeLost},
	"Ctrl-C":      {signalling(syscall.SIGINT), ending.Signal},
	"s1edge stop": {func(t *testing.T, w *rig.Workspace, _ *rig.Process) { w.Run("stop", file).Want(t, 0) }, ending.Operator},
}

func wantEnded(t *testing.T, w *rig.Workspace, reason ending.Reason, confirmed bool) {
	t.Helper()
	if trace := w.LastTrace(); trace.End.Reason != reason || trace.Stop.Confirmed != confirmed {
		t.Errorf("the run ended %+v after %+v; want %s, and confirmed to be %t", trace.End, trace.Stop, reason, confirmed)
	}
}

func TestMistakesInTheFile(t *testing.T) {
	t.Parallel()
	for way, want := range map[string]string{
		"command: python3 winch.py":             "command must be a list",
		"command: []":                           "command must be a list",
		command + "\n    port: /dev/null":       "a `port` or a `command`",
		command + "\n    baud: 9600":            "remove `baud`",
		"port: tcp://127.0.0.1":                 "write it like tcp://",
		"port: tcp://127.0.0.1:65536":           "write it like tcp://",
		"port: udp://127.0.0.1:23":              "write it like tcp://",
		"port: tcp://127.0.0.1:23\n    baud: 1": "remove `baud`",
	} {
		newWinch(t, way).Run("tools", file).Want(t, 2, want)
	}
	for _, way := range []string{command, "port: tcp://127.0.0.1:23"} {
		newWinch(t, way, rig.Edit{Old: ", expect: ^STOPPED"}).Run("tools", file).Want(t, 2, "only a reply shows that a stop has arrived")
	}
	w := rig.New(t)
	w.WriteExample("arm", rig.Edit{Old: "port: /dev/", New: "port: tcp://127.0.0.1:23 #"})
	w.Run("tools", "arm.yaml").Want(t, 2, "needs a serial port")
}

func pidOf(p *rig.Process) string { return fmt.Sprintf("pid %d;", p.Pid()) }
