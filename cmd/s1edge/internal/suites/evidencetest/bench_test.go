package evidencetest

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/examples"
	"s1edge/runtime/bench"
	"s1edge/runtime/model/modeltest"
)

func reportIn(t *testing.T, workspace *rig.Workspace) (report bench.Report) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(workspace.Read("out/report.json")), &report))
	return report
}

func benchArgs(line string, more ...string) []string {
	return append(strings.Fields("bench --out out "+line), more...)
}

func TestAHigherThresholdTradesWrongMovesForRefusals(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Run(benchArgs("--env order --seeds 100 --model noisy-rules --gate write=0.5,destructive=0.5 --vs-gate write=0.9,destructive=0.9")...).Want(t, 0,
		"A has fewer refusals", "B has fewer wrong moves", "noisy-rules:errors=0.15,spread=0.05", "nothing about a real model", "300 of 300")
	report := reportIn(t, workspace)
	if lax, strict := report.Arms[0], report.Arms[1]; lax.Total.WrongMoves <= strict.Total.WrongMoves || lax.Total.Refusals >= strict.Total.Refusals ||
		lax.PerGoalMet.Steps != lax.Total.Steps/float64(lax.GoalsMet) || report.Spent != 0 {
		t.Errorf("%+v", report.Arms)
	}
	page := workspace.Read("out/report.html")
	if !strings.Contains(page, "nothing about a real model") || strings.Count(page, "<svg") < 4 || strings.Contains(page, "src=") || strings.Contains(page, "href=") {
		t.Errorf("the page is %s", page)
	}
	workspace.Run("trace", "replay", "out/"+report.Pairs[0].Trials[1].Trace).Want(t, 0)
	workspace.Run(benchArgs("--env order")...).Want(t, 2, "holds a report already")
}

func TestIdenticalArmsShowNoDifference(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Run(benchArgs("--env order --model noisy-rules --vs-model noisy-rules")...).Want(t, 0, bench.NoEvidence)
	report := reportIn(t, workspace)
	for _, c := range report.Comparison {
		if c.Ties != 60 || c.P != 1 || c.Verdict != bench.NoEvidence || report.Arms[0].Total.WrongMoves == 0 {
			t.Errorf("%+v", c)
		}
	}
}

func TestTheRulesMeetTheGoalOfEachExampleInOtherWorlds(t *testing.T) {
	t.Parallel()
	rig.EachExample(t, func(t *testing.T, example examples.Example) {
		workspace := withExample(t, example.Name)
		workspace.Run(benchArgs("--seeds 1 --task "+rig.FirstTask(t, workspace.Path(example.Files[0])), example.Files[0])...).Want(t, 0, "1 of 1 ", "on rules")
		if arm := reportIn(t, workspace).Arms[0]; arm.GoalsMet != 1 || arm.Total.WrongMoves != 0 {
			t.Errorf("%+v", arm)
		}
	})
}

func TestTwoRobotFilesAndNoByteToTheirPorts(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	// With the race detector on a busy machine, the log can take longer than the example allows.
	feeder := workspace.Example("feeder", rig.Edit{Old: "timeout: 3s", New: "timeout: 1m"}, rig.Edit{Old: "max_age: 3s", New: "max_age: 1m"})
	const other = "<img onerror=x>.yaml"
	workspace.Write(other, strings.Replace(workspace.Read(feeder.File), "filter: true", "filter: false", 1))
	workspace.Run(benchArgs("--sim --seeds 6 --jobs 2", feeder.File, other)...).Want(t, 0, "A meets more goals", "p = 0.031")
	report := reportIn(t, workspace)
	if on, off := report.Arms[0].Total, report.Arms[1].Total; on.FilterTokens == 0 || on.Tokens <= on.FilterTokens || off.FilterTokens != 0 {
		t.Errorf("%+v", report.Arms)
	}
	if heard := feeder.Board("belt").Lines(); len(heard) > 0 || strings.Contains(workspace.Read("out/report.html"), "<img") {
		t.Errorf("the real board heard %v, or a name became markup", heard)
	}
}

func TestAProvidersErrorIsNoFailure(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	flaky := modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		if r.Step%2 == 0 {
			return modeltest.Fail(402, "no credit")
		}
		return rig.Answer(r, nil, 1) // it escalates
	})
	workspace.Run(benchArgs("--env order:cancel_fraud --seeds 6 --jobs 1 --vs-model-url", flaky.URL)...).Want(t, 0, "3 scored and 3 not", "no credit")
	if report := reportIn(t, workspace); report.Comparison[0].Wins != 3 || report.Arms[0].GoalsMet != 3 || report.Arms[1].Answered[0] != "modeltest" {
		t.Errorf("%+v", report)
	}
}

func TestABenchThatIsCutShortKeepsWhatItHas(t *testing.T) {
	t.Parallel()
	for flags, why := range map[string]string{"--max-cost 0.35 --price 1000": "cap of $0.35", "--max-time 1ms": "cap of 1ms", "": "SIGINT"} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			workspace, stuck := rig.New(t), make(chan bool, 1000)
			server := modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
				if r.Step == 3 && flags == "" {
					stuck <- true
					return modeltest.Hang()
				}
				return rig.Answer(r, nil, 1)
			})
			process := workspace.Start(benchArgs("--env order --jobs 1 --seeds 1000 "+flags, "--model-url", server.URL)...)
			if flags == "" {
				rig.Await(t, "the fourth request", stuck)
				process.Signal(syscall.SIGINT)
			}
			process.Wait().Want(t, 1, "cut short", why)
			report := reportIn(t, workspace)
			if why != "cap of 1ms" && (report.Scored < 3 || len(server.Requests()) != 4) || !strings.Contains(workspace.Read("out/report.html"), "Cut short") {
				t.Errorf("%d were scored, on %d requests", report.Scored, len(server.Requests()))
			}
		})
	}
}

func TestBenchesThatCannotWork(t *testing.T) {
	t.Parallel()
	workspace := withExample(t, "cart")
	for args, why := range map[string]string{
		"": "one or two robot files", "cart.yaml --env order": "one or two", "cart.yaml --task dok": `did you mean "dock"?`, "--env order:x": "no task",
		"cart.yaml --seeds 0": "--seeds", "cart.yaml --max-cost NaN": "above zero", "cart.yaml --vs-model noisy-rules:errors=3": "from 0 to 1",
		"cart.yaml --model jev-latest": "no model is set up",
	} {
		workspace.Run(benchArgs(args)...).Want(t, 2, why)
	}
	if _, err := os.Stat(workspace.Path("out")); err == nil {
		t.Error("a folder was left behind")
	}
	workspace.Run("run", workspace.Emulate("cart.yaml").File, "--model", "noisy-rules").Want(t, 2, "only a simulation")
}
