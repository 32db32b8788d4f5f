package evidencetest

import (
	"fmt"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/examples"
	"s1edge/runtime/model/modeltest"
)

func TestEachCommandOnTheTraceOfEachExample(t *testing.T) {
	t.Parallel()
	rig.EachExample(t, func(t *testing.T, example examples.Example) {
		workspace := withExample(t, example.Name)
		workspace.Run("run", example.Files[0], "--sim", "--model", "noisy-rules:errors=0,spread=0.02").Want(t, 0)
		run := workspace.LastTrace()
		first, steps := run.Decisions[0], len(run.Decisions)
		workspace.Run("trace", "list").Want(t, 0, run.Header.Run, "completed (environment_terminal)", "(sim)")
		workspace.Run("trace", "show", "last").Want(t, 0, first.String(), "next_action", "█", "escalate", first.State.Observation[0].Name, "not a model")
		workspace.Run("trace", "replay", run.Header.Run).Want(t, 0, fmt.Sprintf("%d of %[1]d (100%%) agree", steps), "nothing about a real model")
		workspace.Run("trace", "gate", "last", "--gate", "read=1,write=1,destructive=1").Want(t, 0, "  "+first.Action, "█", "needs=1.00  refused", "noisy-rules", "nothing about a real model")
	})
}

// withShippingTrace runs the order desk on a model, and leaves its trace as run.jsonl.
func withShippingTrace(t *testing.T) *rig.Workspace {
	workspace := rig.New(t)
	workspace.Run("run", "--env", "order:ship_fastest_gift", "--trace", "run.jsonl", "--model-url", rig.PickingModel(t, 0.92, "pick_item", "pack", "choose_carrier", "ship").URL).Want(t, 0)
	return workspace
}

func TestAReplayNamesWhatDiffers(t *testing.T) {
	t.Parallel()
	workspace := withShippingTrace(t)
	if exit := workspace.Run("trace", "replay", "run.jsonl").Want(t, 0, "4 of 4"); strings.Contains(exit.Stdout, "real model") {
		t.Error("a model is called the rules")
	}
	workspace.Run("trace", "replay", "run.jsonl", "--gate", "destructive=0.95").Want(t, 1, "step 3", "ship  weakest=0.92 needs=0.95  refused", "3 of 4")
	workspace.Edit("run.jsonl", rig.Edit{Old: `"confidence":0.92,"probabilities":{"add_note"`, New: `"confidence":0.3,"probabilities":{"add_note"`})
	workspace.Run("trace", "replay", "run.jsonl").Want(t, 1, "step 0", "the judgment of confidence is below")
}

func TestAnotherModelIsAskedTheRecordedQuestions(t *testing.T) {
	t.Parallel()
	workspace, other := withShippingTrace(t), rig.PickingModel(t, 0.8, "pick_item", "add_note", "choose_carrier", "ship")
	workspace.Run("trace", "replay", "run.jsonl", "--model-url", other.URL, "--model", "next").Want(t, 1,
		"next at "+other.URL, "3 of 4 (75%) are the recorded one", "2 of 4 (50%) agree", "add_note(note=delay)")
	for i, recorded := range rig.ParseTrace(t, workspace.Read("run.jsonl")).Decisions {
		if asked := other.Requests()[i]; fmt.Sprint(asked.State, asked.Questions) != fmt.Sprint(recorded.State, recorded.Questions) {
			t.Errorf("step %d was asked as %s", i, asked.Body)
		}
	}
	noCredit := modeltest.NewServer(t, rig.Failing(402, "no credit"))
	workspace.Run("trace", "replay", "run.jsonl", "--model-url", noCredit.URL).Want(t, 1, "no credit", "the rest was not asked")
}

func TestACutTraceOpensWithANote(t *testing.T) {
	t.Parallel()
	workspace := withShippingTrace(t)
	whole := workspace.Read("run.jsonl")
	workspace.Write("run.jsonl", whole[:strings.LastIndex(whole, `"questions"`)])
	workspace.Run("trace", "show", "run.jsonl").Want(t, 0, "choose_carrier(", "is cut short", "has no end")
	workspace.Run("trace", "replay", "run.jsonl").Want(t, 0, "3 of 3", "is cut short")
	workspace.Run("trace", "gate", "run.jsonl").Want(t, 0, "pick_item", "is cut short")
}

func TestShowingOneStepOfARunWithControlCharacters(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Run("run", "--env", "order:cancel_fraud", "--goal", "Clear\x1b[2J it", "--model-url", rig.PickingModel(t, 1, "pick_item", "escalate").URL).Want(t, 1)
	shown := workspace.Run("trace", "show", "last", "--step", "1").Want(t, 0, "1  escalate", "history", `\x1b[2J`).Stdout + workspace.Run("trace", "list").Stdout
	if strings.Contains(shown, "\x1b") || strings.Contains(shown, "\n0  pick_item") {
		t.Errorf("%q", shown)
	}
	workspace.Run("trace", "show", "last", "--step", "2").Want(t, 2, "no step 2")
}

func TestTheModelIsHeldAgainstTheOperator(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	process, enter := workspace.StartInteractive("run", "--env", "order:ship_fastest_gift", "--ask", "--model-url", rig.PickingModel(t, 0.66, "pick_item", "pick_item", "pick_item", "ship").URL)
	for _, line := range []string{"choose pick_item", "choose pack", "abort"} {
		process.AwaitLine("choose ACTION")
		enter(line)
	}
	process.Wait().Want(t, 1)
	workspace.Run("trace", "gate", "last").Want(t, 0, "0.65–0.70  1 of 2 (50%)")
	workspace.Run("trace", "replay", "last").Want(t, 0, "9 of 9", "2 choices by an operator")
}

func TestTraceCommandsThatCannotWork(t *testing.T) {
	t.Parallel()
	workspace := withExample(t, "cart")
	workspace.Run("trace", "list").Want(t, 0, "no traces")
	for args, why := range map[string]string{
		"": "needs a command", "show last": "no trace in", "show cart.yaml": "is not a trace", "replay gone.jsonl": "no such file",
		"gate": "one or more", "gate cart.yaml --gate write=2": "--gate", "show /dev/null": "not a file",
	} {
		workspace.Run(strings.Fields("trace "+args)...).Want(t, 2, why)
	}
}
