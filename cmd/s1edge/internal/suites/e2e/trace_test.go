package e2e

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/ending"
)

func TestJSONPrintsTheTrace(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	exit := a.run("--json", "--model-url", rig.ModelURL(t, planMoves))
	trace := a.wantEnd(exit, ending.EnvironmentTerminal)
	if exit.Stdout != trace.Text || exit.Stderr != "" {
		t.Errorf("the output differs from the trace:\n%s", trace.Text)
	}
	if want := strings.Fields("header decision result decision result stop end"); !slices.Equal(trace.Types, want) {
		t.Fatalf("the records are %v, want %v", trace.Types, want)
	}

	// Spelled out, because a renamed field would still decode into its own struct.
	promised := map[string]string{
		"header":   "format run robot goal model simulated gate actions",
		"decision": "step state questions answers action params risk judgments weakest threshold verdict latency_ms usage withheld",
		"result":   "step ok text duration_ms",
		"stop":     "cause confirmed devices",
		"end":      "status reason steps executed goal_met",
	}
	for i, line := range slices.Collect(strings.Lines(trace.Text)) {
		var record map[string]json.RawMessage
		rig.Check(t, json.Unmarshal([]byte(line), &record))
		for name := range strings.FieldsSeq(promised[trace.Types[i]]) {
			if value := string(record[name]); value == "" || value == "null" {
				t.Errorf("the %s has no %s", trace.Types[i], name)
			}
		}
	}
	rig.WantText(t, trace.Text, `"format":1,`, `{"action":"place","why":"`, `{"device":"arm","outcome":"confirmed","latency_ms":`)
}

func TestRecordsArePrintedAsTheyHappen(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	process := a.start("--json", "--model-url", rig.ModelURL(t, rig.AfterPick(rig.Hang)))
	if call := process.AwaitRecord("decision").Decisions[0].String(); call != "pick(pad=left)" {
		t.Errorf("the first decision is %s", call)
	}
	process.AwaitRecord("result")
	a.WantBlock(red, feetechsim.InGripper)
	process.Signal(syscall.SIGINT)
	a.wantEnd(process.Wait(), ending.Signal)
}

func TestDecisionIsInTheTraceBeforeTheArmMoves(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	written := make(chan []byte, 1)
	var once sync.Once
	jaws := a.Emulator.Joint("gripper").Position
	t.Cleanup(a.Emulator.Observe(func(packet feetechsim.Packet) {
		if goal, sent := packet.Goals["gripper"]; sent && math.Abs(float64(goal-jaws)) > 0.5 {
			once.Do(func() {
				text, _ := os.ReadFile(a.Path("run.jsonl")) // a missing file shows as no records
				written <- text
			})
		}
	}))
	a.run("--model", "rules", "--max-steps", "1", "--trace", "run.jsonl").Want(t, 1)
	got := rig.ParseTrace(t, string(rig.Await(t, "the jaws to move", written))).Types
	if !slices.Equal(got, []string{"header", "decision"}) {
		t.Errorf("at the first motion the trace had %v", got)
	}
}

func TestTraceFlagKeepsAnEarlierTrace(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	for _, goal := range []string{"First.", "Second."} {
		rig.WantText(t, a.run("--sim", "--goal", goal, "--trace", "logs/run.jsonl").Stdout, "logs/run.jsonl\n")
		if trace := rig.ParseTrace(t, a.Read("logs/run.jsonl")); trace.Header.Goal != goal || len(trace.Decisions) != 1 {
			t.Errorf("the trace is not that of %q alone:\n%s", goal, trace.Text)
		}
	}
	if kept, _ := filepath.Glob(a.Path("logs/*")); len(kept) != 2 || len(a.Traces()) != 0 {
		t.Errorf("logs has %v and the state folder %d traces; want two and none", kept, len(a.Traces()))
	}
}

func TestNoTraceNoMotion(t *testing.T) {
	t.Parallel()
	for name, path := range map[string]string{"a folder": ".", "the robot file": "arm.yaml", "under a file": "arm.yaml/run.jsonl"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newArm(t)
			file := a.Read("arm.yaml")
			exit := a.run("--model", "rules", "--trace", path)
			exit.Want(t, 1)
			rig.WantText(t, exit.Stdout, "trace_error", "give --trace a path")
			a.WantNoActuation(0)
			if strings.Contains(exit.Stdout, "\ntrace ") {
				t.Error("the output points at a trace that was never written")
			}
			if a.Read("arm.yaml") != file {
				t.Error("the robot file was changed")
			}
		})
	}
}

func TestTracesGoUnderHomeByDefault(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	a.Setenv("XDG_STATE_HOME", "")
	a.Setenv("HOME", a.Path("home"))
	a.State = a.Path("home/.local/state/s1edge")
	exit := a.run("--sim", "--goal", "Wait.")
	run := a.wantEnd(exit, ending.EscalationRequested).Header.Run
	rig.WantText(t, exit.Stdout, filepath.Join(a.State, "traces", run+".jsonl"))
}
