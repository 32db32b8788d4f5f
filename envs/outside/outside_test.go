package outside_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/trace"
)

// A fakeBackend is a backend and a model, for a run of one step.
type fakeBackend struct {
	observations []string // the last stands from then on
	picks        map[string]string

	executed []string // as JSON
	decision trace.Decision
}

func (*fakeBackend) Reset(context.Context, string) error { return nil }
func (*fakeBackend) Stop(context.Context) error          { return nil }
func (*fakeBackend) Name() string                        { return "the script" }

func (h *fakeBackend) Observe(context.Context) (seen outside.Observation, err error) {
	err = json.Unmarshal([]byte(h.observations[0]), &seen)
	if len(h.observations) > 1 {
		h.observations = h.observations[1:]
	}
	return seen, err
}

func (h *fakeBackend) Execute(_ context.Context, call action.Call) (outside.Result, error) {
	params, err := call.Params.MarshalJSON()
	h.executed = append(h.executed, string(params))
	return outside.Result{OK: true}, err
}

func (h *fakeBackend) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	return model.Reply{Answers: modeltest.Answers(request.Questions, h.picks, 1)}, nil
}

func (h *fakeBackend) run(t *testing.T, file string) trace.End {
	t.Helper()
	space, err := declare(file)
	if err != nil {
		t.Fatal(err)
	}
	environment, err := outside.New(space, h)
	if err != nil {
		t.Fatal(err)
	}
	return loop.New(loop.Config{
		Env: environment, Model: h, Task: env.Task{Goal: "Get warm."}, Limits: loop.Limits{Steps: 1},
		Watch: func(record trace.Record, _ []byte) {
			if decision, is := record.(*trace.Decision); is {
				h.decision = *decision
			}
		},
	}).Run(t.Context()).End
}

func (h *fakeBackend) criteria(id string) (criteria []model.Criterion) {
	for _, question := range h.decision.Questions {
		if question.ID == id {
			criteria = question.Criteria
		}
	}
	return criteria
}

func rooms(candidates string) string {
	return `{"text":null,"fields":null,"candidates":{"rooms":` + candidates + `}}`
}

func TestEachKindOfParameterArrivesInItsType(t *testing.T) {
	for stated, optionals := range map[string]string{"true": `"hours":"2","scent":"pine"`, "false": `"hours":8`} {
		h := fakeBackend{observations: []string{rooms(`[101, 102]`)}, picks: map[string]string{
			"next_action": "heat", "heat__room": "102", "heat__mode": "boost", "heat__fan": "false", "heat__power": "1",
			"heat__hours": "2", "heat__hours__stated": stated, "heat__scent__stated": stated,
		}}
		h.run(t, sound)
		if want := `{"room":"102","mode":"boost","fan":false,"power":"high",` + optionals + `}`; !slices.Equal(h.executed, []string{want}) {
			t.Errorf("got %s, want %s", h.executed, want)
		}
	}
}

func TestCandidatesAreAListOrAMap(t *testing.T) {
	for candidates, want := range map[string]string{
		`["hall", "den", "hall", null, ""]`: "[{hall hall} {den den}]",
		`{"hall": "is cold", "den": null}`:  "[{hall is cold} {den den}]",
	} {
		h := fakeBackend{observations: []string{rooms(candidates)}}
		if h.run(t, sound); fmt.Sprint(h.criteria("heat__room")) != want {
			t.Errorf("%s: got %v, want %s", candidates, h.criteria("heat__room"), want)
		}
	}
}

func TestAnActionWithNoCandidateIsWithheld(t *testing.T) {
	h := fakeBackend{observations: []string{rooms(`[]`)}}
	if h.run(t, sound); len(h.decision.Withheld) != 2 || len(h.criteria("next_action")) != 2 {
		t.Errorf("%+v", h.decision)
	}
}

func TestALongListIsCutAndTheCutRecorded(t *testing.T) {
	var many []string
	for room := range action.MaxOptions + 4 {
		many = append(many, fmt.Sprint(room))
	}
	h := fakeBackend{observations: []string{rooms("[" + strings.Join(many, ",") + "]")}}
	h.run(t, sound)
	if len(h.criteria("heat__room")) != action.MaxOptions || !slices.Contains(h.decision.Cuts, trace.Cut{Of: "heat__room", Dropped: 4, Unit: "options"}) {
		t.Errorf("%+v", h.decision)
	}
}

func TestADestructiveActionIsCheckedAgainstASecondObservation(t *testing.T) {
	for _, test := range []struct {
		pick, second string
		executed     int
	}{
		{"demolish", rooms(`["hall"]`), 1},
		{"demolish", rooms(`["den"]`), 0},
		{"demolish", `{"terminal":true,"candidates":{"rooms":["hall"]}}`, 0},
		{"demolish", rooms(`7`), 0},
		{"heat", rooms(`["den"]`), 1},
	} {
		h := fakeBackend{observations: []string{rooms(`["hall", "den"]`), test.second}, picks: map[string]string{"next_action": test.pick}}
		if h.run(t, sound); len(h.executed) != test.executed || strings.Contains(h.decision.Why, "recheck") != (test.executed == 0) {
			t.Errorf("%+v: executed %s, %q", test, h.executed, h.decision.Why)
		}
	}
}

func TestEscalateFalseTakesThatOptionAway(t *testing.T) {
	for setting, want := range map[string]ending.Reason{"escalate: true": ending.EscalationRequested, "escalate: false": ending.ModelError} {
		h := fakeBackend{observations: []string{rooms(`["hall"]`)}, picks: map[string]string{"next_action": "escalate"}}
		if end := h.run(t, sound+setting); end.Reason != want {
			t.Errorf("%s: %+v", setting, end)
		}
	}
	h := fakeBackend{observations: []string{rooms(`["hall"]`)}}
	if h.run(t, sound+"escalate: false"); len(h.executed) != 1 || len(h.criteria("next_action")) != 3 {
		t.Errorf("%+v", h.decision)
	}
}
