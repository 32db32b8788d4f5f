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

func TestTheOrderDeskIsAskedTheSameAndCompletes(t *testing.T) {
	builtIn := shippingModel(t)
	if exit := rig.New(t).Run("run", "--env", "order:"+scenario, "--model-url", builtIn.URL); exit.Code != 0 {
		t.Fatalf("the built-in desk exited with %d", exit.Code)
	}
	rig.Each(t, protocols, func(t *testing.T, s serverConfig) {
		f, model := newFixture(t, s), shippingModel(t)
		exit := f.start(model).Wait()
		trace := f.wantEnd(ending.EnvironmentTerminal)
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
		if got := f.calls(); !slices.Equal(got, want) {
			t.Errorf("the server received %q, want %q", got, want)
		}
		if all := fmt.Sprint(exit, trace.Text, model.Requests()); s.HTTP && strings.Contains(all, token) {
			t.Error("the header's value got out")
		}
	})
}

func TestToolsListsAndCallsNothing(t *testing.T) {
	rig.Each(t, transports, func(t *testing.T, s serverConfig) {
		f := newFixture(t, s)
		listed := f.tools().Stdout
		if !strings.HasPrefix(listed, "6 actions, 0 unsupported\n") || !strings.Contains(strings.Join(strings.Fields(listed), " "), "cancel_order destructive reason:") {
			t.Errorf("got\n%s", listed)
		}
		if calls := f.calls(); len(calls) > 0 {
			t.Errorf("the server received %q", calls)
		}
	})
}

func TestAnActionsFileTightens(t *testing.T) {
	t.Parallel()
	f, model := newFixture(t, serverConfig{}), rig.PickingModel(t, 0.75, "pack") // enough to write
	f.Write("a.yaml", "instructions: Go slowly.\nactions: {pack: {risk: destructive}, add_note: {motion: true}, ship: {disabled: true}}")
	f.start(model, "--actions", "a.yaml").Wait()
	tiers := ""
	for _, a := range f.wantEnd(ending.NoConfidentAction).Header.Actions {
		tiers += fmt.Sprintln(a.Name, a.Risk)
	}
	if !strings.Contains(tiers, "add_note destructive") || !strings.Contains(tiers, "pack destructive") {
		t.Errorf("the tiers are\n%s", tiers)
	}
	if body := string(model.Requests()[0].Body); strings.Contains(body, `"ship"`) || !strings.Contains(body, `"pack"`) || !strings.Contains(body, "Go slowly.") {
		t.Errorf("the model was asked %s", body)
	}
	if calls := f.calls(); slices.Contains(calls, "pack {}") {
		t.Errorf("the server received %q", calls)
	}
}

func TestAnActionsFileIsRefused(t *testing.T) {
	rig.Each(t, map[string][2]string{
		"a lower tier":        {"ship: {risk: write}", "can only raise"},
		"motion with no stop": {"pack: {motion: true}", "has no stop"},
		"an unknown tool":     {"shop: {disabled: true}", `no action "shop"`},
	}, func(t *testing.T, c [2]string) {
		f := newFixture(t, serverConfig{NoStop: true})
		f.Write("a.yaml", "actions: {"+c[0]+"}")
		exit := f.start(shippingModel(t), "--actions", "a.yaml").Wait()
		if calls := f.calls(); exit.Code != 2 || !strings.Contains(exit.Stderr, c[1]) || len(calls) > 0 {
			t.Errorf("exit code %d, and the server received %q; want 2, nothing, and %q", exit.Code, calls, c[1])
		}
	})
}

func TestTheHeaderSaysThatThereIsNoStop(t *testing.T) {
	t.Parallel()
	f := newFixture(t, serverConfig{NoStop: true})
	exit := f.start(shippingModel(t)).Wait()
	const note = "this environment has no stop: nothing can cut short cancel_order, ship"
	if notes := f.wantEnd(ending.EnvironmentTerminal).Header.Notes; !slices.Contains(notes, note) || !strings.Contains(exit.Stdout, note) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestTheChildInheritsNoKeyAndNoDescriptor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, serverConfig{})
	for _, name := range []string{"TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "OUR_KEY"} {
		f.Setenv(name, "model-secret")
	}
	f.Setenv("HARMLESS", "yes")
	f.Write("a.yaml", fmt.Sprintf("model: {url: %q, key_env: OUR_KEY}", shippingModel(t).URL))
	f.Run(append([]string{"run", "--goal", goal, "--actions", "a.yaml"}, f.flags...)...)
	if got := f.log.AwaitPrefix("started"); !strings.HasPrefix(got, "started with [0 1 2] ") || strings.Contains(got, "model-secret") || !strings.Contains(got, "HARMLESS=yes") {
		t.Errorf("the server %s", got)
	}
}

func TestARefusedTokenIsNotShown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, serverConfig{HTTP: true})
	f.Setenv("DESK_TOKEN", "last-years-token")
	exit := f.start(shippingModel(t)).Wait()
	f.log.AwaitPrefix("refused Bearer last-years-token")
	if all := fmt.Sprint(exit, f.tools(), f.wantEnd(ending.EnvironmentError).Text); strings.Contains(all, "last-years") {
		t.Errorf("the header's value got out:\n%s", all)
	}
}
