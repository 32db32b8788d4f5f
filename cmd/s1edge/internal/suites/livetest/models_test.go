package livetest

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/bench"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/trace"
)

// How well a model does is logged. What is asserted is our part: that its replies
// are understood, that the gate holds, and that a run says what really happened.
func TestModels(t *testing.T) {
	url := serve(t)
	for _, model := range []string{"bart", "smollm2"} {
		t.Run(model, func(t *testing.T) {
			t.Run("doctor", func(t *testing.T) { testDoctor(t, newModelFixture(t, url, model), model) })
			t.Run("run", func(t *testing.T) { testRun(t, newModelFixture(t, url, model)) })
			t.Run("bench", func(t *testing.T) { testBench(t, newModelFixture(t, url, model)) })
		})
	}
}

func testDoctor(t *testing.T, m modelFixture, model string) {
	m.Edit("arm.yaml", rig.Edit{Old: "deadline: 2s", New: "state_tokens: 1000"})
	if model != "bart" {
		m.ask(t, "doctor", "arm.yaml").Want(t, 0, "ok    model")
		return
	}
	// Its server keeps 512 tokens, and does not say so.
	m.ask(t, "doctor", "arm.yaml").Want(t, 1, "ok    model", "FAIL  state", "model.state_tokens to 500")
	m.Edit("arm.yaml", rig.Edit{Old: "state_tokens: 1000", New: "state_tokens: 500"})
	m.ask(t, "doctor", "arm.yaml").Want(t, 0, "ok    state")
}

// lowGate lets through whatever the model finds likelier than not.
const lowGate = "destructive=0.5,write=0.5"

func testRun(t *testing.T, m modelFixture) {
	exit := m.ask(t, "run", "arm.yaml", "--gate", lowGate)
	run := m.LastTrace()
	wantSound(t, run)
	if moved := strings.Contains(exit.Stdout, "red block at middle"); moved != (exit.Code == 0) {
		t.Errorf("the exit code is %d, which the emulated world belies", exit.Code)
	}
	m.Run("trace", "replay", "last").Want(t, 0)
}

// One seed is enough, since these models always give the same answer to the same question.
func testBench(t *testing.T, m modelFixture) {
	var table strings.Builder
	for i, thresholds := range []string{"destructive=0.9", lowGate} {
		for _, job := range [][2]string{{"arm.yaml", "move_red"}, {"arm.yaml", "swap"}, {"cart.yaml", "dock"}} {
			out := fmt.Sprint(job[1], i)
			m.ask(t, "bench", job[0], "--task", job[1], "--gate", thresholds, "--seeds", "1", "--jobs", "1", "--price", "0", "--out", out).Want(t, 0)
			var report bench.Report
			rig.Check(t, json.Unmarshal([]byte(m.Read(filepath.Join(out, bench.JSONFile))), &report))
			for _, pair := range report.Pairs {
				wantSound(t, rig.ParseTrace(t, m.Read(filepath.Join(out, pair.Trials[0].Trace))))
			}
			arm := report.Arms[0]
			fmt.Fprintf(&table, "%-8s gate %.1f: %d of %d completed, %g steps, %g refused, %g wrong moves, median %.1f s, endings %v\n",
				job[1], arm.Gate.Destructive, arm.GoalsMet, report.Scored, arm.Total.Steps, arm.Total.Refusals, arm.Total.WrongMoves, arm.MedianMS/1000, arm.Endings)
		}
	}
	t.Log("in all:\n" + table.String())
}

func wantSound(t *testing.T, run rig.Trace) {
	t.Helper()
	if run.End.Status == ending.Failed || run.End.Status == ending.Stopped || !run.Stop.Confirmed || len(run.Decisions) == 0 {
		t.Fatalf("the run ended %+v, with the stop %+v", run.End, run.Stop)
	}
	for _, decision := range run.Decisions {
		answer := decision.Answers["next_action"]
		top, n := answer.Probabilities[answer.Choice], float64(len(answer.Probabilities))
		// bart's confidence is the entropy measure, and smollm2's the top probability, which stands.
		want := (top - 1/n) / (1 - 1/n)
		if *answer.Confidence == top {
			want = top
		}
		if !slices.ContainsFunc(decision.Judgments, func(j gate.Judgment) bool { return j.Of == "confidence" && math.Abs(j.Probability-want) < 0.006 }) {
			t.Errorf("step %d: the judgments are %v, want a confidence of %v", decision.Step, decision.Judgments, want)
		}
		ran := slices.ContainsFunc(run.Results, func(result trace.Result) bool { return result.Step == decision.Step })
		if ran && min(top, want, decision.Weakest) < run.Header.Gate.For(action.Action{Risk: decision.Risk}) {
			t.Errorf("step %d ran on %v", decision.Step, decision.Judgments)
		}
	}
}
