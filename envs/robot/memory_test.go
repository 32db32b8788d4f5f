package robot

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

const shelves = `name: shelves
memory: {a: box, b: nothing, trips: 0}
interlocks: {clear: not cart.bumped}
actions:
  swap:
    do: [cart.go: {to: a}]
    expect: cart.range > 50
    remember: {a: "${memory.b}", b: "${memory.a}", trips: "${memory.trips + 1}"}
tasks: {swap: {goal: Swap them., done: memory.trips == 1, rules: [do: swap]}}
`

const (
	unswapped = `{"a":"box","b":"nothing","trips":0}`
	swapped   = `{"a":"nothing","b":"box","trips":1}`
)

// withState runs a test in which start stands for a new process on one state folder.
func withState(t *testing.T, test func(start func() rig, saved string)) {
	t.Helper()
	state := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		test(func() rig { return newRig(t, "r.yaml", shelves, state) }, filepath.Join(state, "memory", "shelves.json"))
	})
}

func TestRememberComputesAllBeforeItStoresAndOutlivesTheRun(t *testing.T) {
	withState(t, func(start func() rig, _ string) {
		start().wantEnding(ending.EnvironmentTerminal, "")
		r := start()
		r.wantMemory(swapped)
		r.wantEnding(ending.EnvironmentTerminal, "")
		r.wantTold("0s stop")
	})
}

func TestAFailedExpectIsNewsAndSkipsRemember(t *testing.T) {
	withState(t, func(start func() rig, _ string) {
		r := start()
		r.at(990, func() { r.cart.set("range", driver.Number(5)) })
		if result, err := r.try("swap"); err != nil || result.OK || !strings.Contains(result.Text, "cart.range is 5") {
			r.Errorf("got %+v, %v", result, err)
		}
		r = start()
		r.wantMemory(unswapped)
		r.wantEnding(ending.EnvironmentTerminal, "")
	})
}

func TestAnUnknownExpectLeavesMemoryUnsure(t *testing.T) {
	withRig(t, shelves, func(r rig) {
		r.cart.mute("range")
		r.wantEnding(ending.DeviceError, "cannot tell whether swap worked")
		r.wantEnding(ending.MemoryUnsure, "swap was interrupted")
	})
}

func TestAnInterruptionLeavesMemoryUnsureUntilAPersonSpeaks(t *testing.T) {
	withState(t, func(start func() rig, _ string) {
		first := start()
		first.at(200, func() { start().wantEnding(ending.MemoryUnsure, "swap was interrupted") }) // as after a power cut
		first.at(500, func() { first.cart.blip("bumped", driver.Flag(true)) })
		first.wantEnding(ending.Interlock, "")

		r := start()
		r.wantError(r.Remember(action.Fields{text("trip", "1")}), `did you mean "trips"?`)
		r.wantError(r.Remember(action.Fields{text("a", "cup"), text("trips", "many")}), "trips holds a number")
		r.wantEnding(ending.MemoryUnsure, "swap was interrupted")
		r.wantTold("0s stop")
		if err := r.Remember(action.Fields{text("b", "cup"), text("trips", "1")}); err != nil {
			r.Fatal(err)
		}
		r = start()
		r.wantMemory(`{"a":"box","b":"cup","trips":1}`)
		r.wantEnding(ending.EnvironmentTerminal, "")
	})
}

func TestAStopBeforeTheFirstStepLeavesMemorySure(t *testing.T) {
	withRig(t, shelves, func(r rig) {
		r.observe()
		permit, revoke := context.WithCancel(r.Context())
		execute, _ := r.Recheck(permit, action.Call{Action: "swap"})
		revoke()
		_, err := execute(permit)
		r.wantError(err, "canceled")
		if err := r.Begin(r.Context(), env.Task{}); err != nil {
			r.Error(err)
		}
		r.wantTold()
	})
}

// stallingPermit holds up the first look at it, which memory takes once it has saved its doubt.
type stallingPermit struct {
	context.Context
	stalled atomic.Bool
}

func (p *stallingPermit) Err() error {
	if !p.stalled.Swap(true) {
		time.Sleep(6 * time.Second)
	}
	return p.Context.Err()
}

func TestAPickDoesNotOutlastADiskThatStalls(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.observe()
		execute, err := r.Recheck(r.Context(), action.Call{Action: r.file.contents.Actions[0].Name})
		if err != nil {
			r.Fatal(err)
		}
		_, err = execute(&stallingPermit{Context: r.Context()})
		r.wantError(err, "memory could not be saved within 5s")
		r.wantError(r.Safety().Interlocks.Check(), "memory could not be saved within 5s")
		r.wantTold()
	})
}

func TestAStallAfterAStopIsNotTheNextRunsFault(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.observe()
		execute, err := r.Recheck(r.Context(), action.Call{Action: r.file.contents.Actions[0].Name})
		if err != nil {
			r.Fatal(err)
		}
		permit, stop := context.WithCancel(r.Context())
		r.at(1000, stop)
		_, err = execute(&stallingPermit{Context: permit})
		if fault := r.Safety().Interlocks.Check(); fault != nil || !errors.Is(err, context.Canceled) {
			r.Errorf("it ended with %v, and left the fault %v", err, fault)
		}
	})
}

func TestNothingMovesIfTheDoubtCannotBeSaved(t *testing.T) {
	withState(t, func(start func() rig, saved string) {
		r := start()
		if err := os.WriteFile(filepath.Dir(saved), nil, 0o600); err != nil {
			r.Fatal(err)
		}
		r.wantEnding(ending.EnvironmentError, "cannot save memory")
		r.wantTold("0s stop")
	})
}

func TestSavedMemoryThatCannotBeTrusted(t *testing.T) {
	for why, spoil := range map[string]func(string) string{
		"unexpected end of JSON": func(saved string) string { return saved[:len(saved)/2] },
		"over the limit":         func(saved string) string { return saved + strings.Repeat(" ", 1<<20) },
		"it has format 2":        strings.NewReplacer(`"format": 1`, `"format": 2`).Replace,
		"holds no values":        strings.NewReplacer(`"values"`, `"valves"`).Replace,
		"of the same name":       strings.NewReplacer("r.yaml", "other.yaml").Replace,
		"does not fit the file":  strings.NewReplacer(`"trips": 1`, `"trips": "one"`).Replace,
	} {
		withState(t, func(start func() rig, path string) {
			start().succeed("swap")
			saved, _ := os.ReadFile(path)
			if err := os.WriteFile(path, []byte(spoil(string(saved))), 0o600); err != nil {
				t.Error(err)
			}
			r := start()
			r.wantEnding(ending.MemoryUnsure, why)
			if err := r.Remember(r.file.FirstMemory()); err != nil {
				r.Fatal(err)
			}
			r = start()
			r.wantMemory(unswapped)
			r.wantEnding(ending.EnvironmentTerminal, "")
		})
	}
}

func TestMemoryFollowsAnEditedFile(t *testing.T) {
	state := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		newRig(t, "r.yaml", shelves, state).succeed("swap")
		r := newRig(t, "r.yaml", "name: shelves\nmemory: {c: cup, b: nothing}\nactions: {look: {do: [cart.look], remember: {c: mug}}}", state)
		r.succeed("look")
		r.wantMemory(`{"c":"mug","b":"box"}`)
		newRig(t, "r.yaml", shelves, state).wantMemory(swapped)
	})
}
