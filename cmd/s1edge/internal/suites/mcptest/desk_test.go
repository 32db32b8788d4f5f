package mcptest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func asked(model *modeltest.Server) (steps []string) {
	for _, request := range model.Requests() {
		steps = append(steps, string(rig.Must(json.Marshal(request.Questions))))
	}
	return steps
}

func TestTheDeskIsAskedTheSameAndCompletes(t *testing.T) {
	builtIn := shipping(t)
	if exit := rig.New(t).Run("run", "--env", "order:"+scenario, "--model-url", builtIn.URL); exit.Code != 0 {
		t.Fatalf("the built-in desk exited with %d", exit.Code)
	}
	rig.Each(t, protocols, func(t *testing.T, s script) {
		b, model := newBench(t, s), shipping(t)
		exit := b.start(model).Wait()
		trace := b.expectEnd(ending.EnvironmentTerminal)
		if met := trace.End.GoalMet; exit.Code != 0 || met == nil || !*met || len(trace.Header.Notes) > 0 {
			t.Errorf("exit code %d, with the trace\n%s", exit.Code, trace.Text)
		}
		if got, want := asked(model), asked(builtIn); !slices.Equal(got, want) {
			t.Errorf("the model was asked\n%s\nwant\n%s", got, want)
		}
		want := []string{
			`reset {"goal":"` + goal + `"}`, `add_note {"note":"gift"}`, `pick_item {"item":"scarf"}`, `pack {}`,
			`choose_carrier {"carrier":"express"}`, `ship {}`, `stop {}`,
		}
		if got := b.calls(); !slices.Equal(got, want) {
			t.Errorf("the server received %q, want %q", got, want)
		}
		if all := fmt.Sprint(exit, trace.Text, model.Requests()); s.HTTP && strings.Contains(all, token) {
			t.Error("the header's value got out")
		}
	})
}

func TestToolsListsAndCallsNothing(t *testing.T) {
	rig.Each(t, transports, func(t *testing.T, s script) {
		b := newBench(t, s)
		listed := b.tools().Stdout
		if !strings.HasPrefix(listed, "6 actions, 0 unsupported\n") || !strings.Contains(strings.Join(strings.Fields(listed), " "), "cancel_order destructive reason:") {
			t.Errorf("got\n%s", listed)
		}
		if calls := b.calls(); len(calls) > 0 {
			t.Errorf("the server received %q", calls)
		}
	})
}

func TestAnActionsFileTightens(t *testing.T) {
	t.Parallel()
	b, model := newBench(t, script{}), rig.PickingModel(t, 0.75, "pack") // enough to write
	b.Write("a.yaml", "instructions: Go slowly.\nactions: {pack: {risk: destructive}, add_note: {motion: true}, ship: {disabled: true}}")
	b.start(model, "--actions", "a.yaml").Wait()
	tiers := ""
	for _, a := range b.expectEnd(ending.NoConfidentAction).Header.Actions {
		tiers += fmt.Sprintln(a.Name, a.Risk)
	}
	if !strings.Contains(tiers, "add_note destructive") || !strings.Contains(tiers, "pack destructive") {
		t.Errorf("the tiers are\n%s", tiers)
	}
	if body := string(model.Requests()[0].Body); strings.Contains(body, `"ship"`) || !strings.Contains(body, `"pack"`) || !strings.Contains(body, "Go slowly.") {
		t.Errorf("the model was asked %s", body)
	}
	if calls := b.calls(); slices.Contains(calls, "pack {}") {
		t.Errorf("the server received %q", calls)
	}
}

func TestAnActionsFileIsRefused(t *testing.T) {
	rig.Each(t, map[string][2]string{
		"a lower tier":        {"ship: {risk: write}", "can only raise"},
		"motion with no stop": {"pack: {motion: true}", "has no stop"},
		"an unknown tool":     {"shop: {disabled: true}", `no action "shop"`},
	}, func(t *testing.T, c [2]string) {
		b := newBench(t, script{NoStop: true})
		b.Write("a.yaml", "actions: {"+c[0]+"}")
		exit := b.start(shipping(t), "--actions", "a.yaml").Wait()
		if calls := b.calls(); exit.Code != 2 || !strings.Contains(exit.Stderr, c[1]) || len(calls) > 0 {
			t.Errorf("exit code %d, and the server received %q; want 2, nothing, and %q", exit.Code, calls, c[1])
		}
	})
}

func TestTheHeaderSaysThatThereIsNoStop(t *testing.T) {
	t.Parallel()
	b := newBench(t, script{NoStop: true})
	exit := b.start(shipping(t)).Wait()
	const note = "this environment has no stop: nothing can cut short cancel_order, ship"
	if notes := b.expectEnd(ending.EnvironmentTerminal).Header.Notes; !slices.Contains(notes, note) || !strings.Contains(exit.Stdout, note) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestTheChildInheritsNoKeyAndNoDescriptor(t *testing.T) {
	t.Parallel()
	b := newBench(t, script{})
	for _, name := range []string{"TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "OUR_KEY"} {
		b.Setenv(name, "model-secret")
	}
	b.Setenv("HARMLESS", "yes")
	b.Write("a.yaml", fmt.Sprintf("model: {url: %q, key_env: OUR_KEY}", shipping(t).URL))
	b.Run(append([]string{"run", "--goal", goal, "--actions", "a.yaml"}, b.flags...)...)
	if got := b.log.AwaitPrefix("started"); !strings.HasPrefix(got, "started with [0 1 2] ") || strings.Contains(got, "model-secret") || !strings.Contains(got, "HARMLESS=yes") {
		t.Errorf("the server %s", got)
	}
}

func TestARefusedTokenIsNotShown(t *testing.T) {
	t.Parallel()
	b := newBench(t, script{HTTP: true})
	b.Setenv("DESK_TOKEN", "last-years-token")
	exit := b.start(shipping(t)).Wait()
	b.log.AwaitPrefix("refused Bearer last-years-token")
	if all := fmt.Sprint(exit, b.tools(), b.expectEnd(ending.EnvironmentError).Text); strings.Contains(all, "last-years") {
		t.Errorf("the header's value got out:\n%s", all)
	}
}
