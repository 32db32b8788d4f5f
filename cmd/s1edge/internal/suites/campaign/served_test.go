package campaign

import (
	"errors"
	"slices"
	"testing"
	"time"

	"s1edge/runtime/supervise"
)

const (
	believable rule = "nothing says stopped, confirmed or running unless it is so"
	reaches    rule = "a stop reaches every device whose port opens"
	responds   rule = "no driver holds the process up"

	movedWhileUnconfirmed = "moments at which a device moved, and the status said unconfirmed"

	// longestCheck is the most that a new process may take over a device, before it is sent the stop.
	longestCheck = 6 * time.Second
)

// deviceFaults are those that outlast a run or a process.
var deviceFaults = []fault{
	{name: "absent for a while", family: onCable, do: func(s injection) { s.unplug(s.span(time.Second, 8*time.Second)) }},
	{name: "failing its checks", do: func(s injection) { s.hooks().afterConnect = errors.New("it ignores one query") }},
	{name: "hang in Connect", do: func(s injection) {
		s.hooks().hangs["Connect"] = func() { s.device.common().cutOff(31 * time.Second) }
	}},
	{name: "hang in Enable", do: func(s injection) { s.hooks().hangs["Enable"] = func() {} }},
	{name: "hang in Refresh", do: func(s injection) { s.hooks().hangs["Refresh"] = func() {} }},
	{name: "hang after Do", do: func(s injection) { s.hooks().hangs["Do"] = func() {} }},
	{name: "hang in the next stop", do: func(s injection) {
		s.hooks().beforeStop = func() time.Duration {
			s.device.common().cutOff(520 * time.Millisecond)
			return forever
		}
	}},
}

func servedFaults() []fault {
	// A servedRun kills its own processes.
	others := slices.DeleteFunc(allFaults(), func(f fault) bool { return f.name == "killed runtime" || f.name == "frozen runtime" })
	return slices.Concat(deviceFaults, deviceFaults, lineFaults, others)
}

func TestServed(t *testing.T) {
	total := playAll(t, func(seed uint64, path string) (*episode, error) {
		s := &servedRun{virtualRun: drawVirtualRun(seed, servedFaults()), random: newRandom(seed, 1), since: map[string]time.Time{}}
		s.only = []rule{believable, reaches, responds}
		return s.episode, s.play(path)
	})
	if t.Failed() || *episodes < 300 {
		return
	}
	for _, f := range deviceFaults {
		total.require(t, injected(f.name), 1)
	}
	for _, state := range []supervise.State{supervise.Idle, supervise.Running, supervise.Paused, supervise.Waiting, supervise.Stopped} {
		total.require(t, inState(supervise.Stop, state), 1)
		total.require(t, inState(kill, state), 1)
	}
	for _, what := range []string{inMotion(string(kill)), inMotion(string(sigterm)), movedWhileUnconfirmed, "stop, confirmed: false", "its exit code, confirmed: false"} {
		total.require(t, what, 1)
	}
}
