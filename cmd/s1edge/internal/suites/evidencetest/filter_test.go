package evidencetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/model/modeltest"
)

const cause = "belt jammed at roller 3"

// filteringModel is a model that answers the filter with filter, and each step with decide.
func filteringModel(t *testing.T, filter rig.Responder, decide func(seen string) map[string]string) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		if r.Questions[0].ID != "next_action" {
			return filter(r)
		}
		return rig.Answer(r, decide(fmt.Sprint(r.State)), 0.95)
	})
}

// keeping says yes to the chunks that hold a text.
func keeping(text string) rig.Responder {
	return func(r modeltest.Request) modeltest.Response {
		picks := map[string]string{}
		for _, question := range r.Questions {
			picks[question.ID] = fmt.Sprint(strings.Contains(question.Instructions, text))
		}
		return rig.Answer(r, picks, 0.75)
	}
}

// clearingJam frees the belt if it sees why, and otherwise makes the fallback pick.
func clearingJam(fallback map[string]string) func(string) map[string]string {
	return func(seen string) map[string]string {
		switch {
		case strings.Contains(seen, "{log_fetched false}"):
			return map[string]string{"next_action": "fetch_log"}
		case strings.Contains(seen, cause):
			return map[string]string{"next_action": "reverse_belt"}
		}
		return fallback
	}
}

func withFeeder(t *testing.T) (*rig.Workspace, *rig.Robot) {
	workspace := rig.New(t)
	return workspace, workspace.Example("feeder", rig.Edit{Old: "filter: true", New: "filter: true" + rig.LongTimeouts})
}

func TestACauseDeepInASerialLogReachesTheModel(t *testing.T) {
	t.Parallel()
	workspace, robot := withFeeder(t)
	server := filteringModel(t, keeping(cause), clearingJam(nil))
	workspace.Run("run", robot.File, "--model-url", server.URL, "--filter=false").Want(t, 1, "escalation_requested")
	if run := workspace.LastTrace(); len(server.Requests()) != 2 || run.Decisions[1].Filter != nil || run.Decisions[1].Cuts[0].Of != "observation.controller_log" {
		t.Errorf("with the filter off: %d requests, and %+v", len(server.Requests()), run.Decisions[1].Cuts)
	}

	workspace.Run("run", robot.File, "--model-url", server.URL, "--forget").Want(t, 0)
	if state := robot.Board("belt").Reading("state").Text; state != "ready" {
		t.Errorf("the feeder is %s", state)
	}
	decision := workspace.LastTrace().Decisions[1]
	text, shown := decision.Filter.Texts[0], decision.State.Observation.Get("controller_log").String()
	whole, _ := os.ReadFile(text.Path)
	if strings.Count(string(whole), "\n") != 1001 || strings.Count(shown, text.Path) != 2 || len(shown) > 3000 || len(text.Judged) != text.Chunks ||
		text.Judged[0].Probability != 0.25 || decision.Filter.Usage.InputTokens == 0 || decision.State.Observation.Get("feeder").String() != "halted" {
		t.Errorf("%+v shows %s", decision.Filter, shown)
	}
}

func TestWhatTheFilterDropsCanBeReadBack(t *testing.T) {
	t.Parallel()
	workspace, robot := withFeeder(t)
	server := filteringModel(t, keeping("nothing of the kind"), clearingJam(map[string]string{"next_action": action.ReadOutput, "read_output__chunk": "controller_log_13"}))
	workspace.Run("run", robot.File, "--model-url", server.URL).Want(t, 0, "read_output(chunk=controller_log_13)", "reverse_belt")
	if read := workspace.LastTrace().Decisions[1]; read.Risk != action.Read || len(server.Requests()) != 4 {
		t.Errorf("it is %s, among %d requests", read.Risk, len(server.Requests()))
	}
	workspace.Run("trace", "replay", "last").Want(t, 0)
	workspace.Run(benchArgs("--seed 2 --seeds 1", robot.File, "--model-url", server.URL)...).Want(t, 0)
	if total := reportIn(t, workspace).Arms[0].Total; total.ReadBacks != 1 || total.Steps != 3 || total.Tokens != 4*110 || total.FilterTokens != 110 {
		t.Errorf("%+v", total)
	}
}

// flood is a process whose one action prints 40 MB.
const flood = `while read -r request; do case $request in
  *execute*) printf '{"ok":true,"text":"FIRST '; head -c 40000000 /dev/zero | tr '\0' x; echo ' LAST"}';;
  *) echo '{"ok":true,"text":"ready"}';;
esac; done`

func TestFortyMegabytesEndInANormalStep(t *testing.T) {
	refuse := rig.Failing(400, "too much")
	for name, filter := range map[string]rig.Responder{"judged": keeping("ST"), "too much": refuse} {
		t.Run(name, func(t *testing.T) {
			workspace := rig.New(t)
			workspace.Setenv("PATH", os.Getenv("PATH"))
			workspace.Write("tap.yaml", "actions: {dump: {description: Print it all., risk: read}}"+rig.LongTimeouts)
			var steps atomic.Int32
			server := filteringModel(t, filter, func(string) map[string]string {
				return map[string]string{"next_action": []string{"finish", "dump"}[steps.Add(1)%2]}
			})
			workspace.Run("run", "--env-cmd", flood, "--actions", "tap.yaml", "--env-timeout", "2m", "--goal", "Look.", "--filter", "--model-url", server.URL).Want(t, 0)
			run := workspace.LastTrace()
			last := run.Decisions[1]
			shown := last.State.Observation.Get("last_result").String()
			stored, err := os.Stat(last.Filter.Texts[0].Path)
			if err != nil || stored.Size() != 40_000_011 || !strings.HasPrefix(shown, "FIRST") || !strings.HasSuffix(shown, "LAST") || len(shown) > 24_000 ||
				strings.Contains(last.Filter.Error, "too much") != (name == "too much") || len(run.Text) > 100_000 ||
				slices.ContainsFunc(server.Requests(), func(r modeltest.Request) bool { return len(r.Body) > 192_000 }) {
				t.Errorf("%d bytes were shown, and the trace has %d: %q, %v", len(shown), len(run.Text), last.Filter.Error, err)
			}
		})
	}
}
