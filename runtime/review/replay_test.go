package review_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/review"
	"s1edge/runtime/trace"
)

// A randomWorld is an environment, a model and an operator that all roll dice.
type randomWorld struct {
	*rand.Rand
	place int
}

func numbers(values ...float64) (options []action.Option) {
	for _, value := range values {
		options = append(options, action.Option{Value: action.Number(value)})
	}
	return options
}

var actions = []action.Action{
	{Name: "go", Risk: action.Destructive, Repeats: 3, Params: []action.Param{
		{Name: "speed", Kind: action.KindLevels, Options: numbers(10, 20, 30)},
		{Name: "to", Kind: action.KindFrom},
	}},
	{Name: "lamp", Risk: action.Write, Gate: 0.95, Repeats: 3, Params: []action.Param{
		{Name: "lit", Kind: action.KindFlag, Options: []action.Option{{Value: action.Flag(false)}, {Value: action.Flag(true)}}},
		{Name: "tone", Kind: action.KindChoices, Options: numbers(1, 2, 3), Optional: true, Default: action.Number(2)},
		{Name: "near", Kind: action.KindFrom, Optional: true},
	}},
}

func (*randomWorld) Describe() env.Description             { return env.Description{Actions: actions} }
func (*randomWorld) Safety() env.Safety                    { return env.Safety{} }
func (*randomWorld) Begin(context.Context, env.Task) error { return nil }
func (*randomWorld) Enable(context.Context) error          { return nil }
func (*randomWorld) Name() string                          { return "dice" }

func (c *randomWorld) Observe(context.Context) (env.Observation, error) {
	seen := env.Observation{Facts: action.Fields{{Name: "place", Value: action.Number(float64(c.place))}}, Texts: []env.Text{{Name: "log", Body: fmt.Sprint(c.Int())}}}
	for _, offer := range actions {
		offer.Params = slices.Clone(offer.Params)
		for i := range offer.Params {
			param := &offer.Params[i]
			if param.Kind == action.KindFrom {
				param.Options = numbers(7, 8, 9)[:c.IntN(3)+map[bool]int{false: 1}[param.Optional]]
				continue
			}
			closed := c.IntN(len(param.Options))
			for _, option := range param.Options[:closed] {
				seen.Withheld = append(seen.Withheld, action.Withheld{Action: offer.Name, Param: param.Name, Value: option.Value})
				param.Optional = param.Optional && option.Value != param.Default
			}
			param.Options = param.Options[closed:]
		}
		seen.Offers = append(seen.Offers, offer)
	}
	return seen, nil
}

func (c *randomWorld) Recheck(context.Context, action.Call) (env.Execute, error) {
	if c.IntN(5) == 0 {
		return nil, env.Unmet("it has changed")
	}
	return func(context.Context) (env.Result, error) { c.place += c.IntN(2); return env.Result{OK: true}, nil }, nil
}

func (c *randomWorld) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	picks := map[string]string{}
	for _, question := range request.Questions {
		if picks[question.ID] = fmt.Sprint(c.IntN(2) == 0); len(question.Criteria) > 0 {
			picks[question.ID] = question.Criteria[c.IntN(len(question.Criteria))].Name
		}
	}
	return model.Reply{Answers: modeltest.Answers(request.Questions, picks, []float64{0.6, 0.9, 0.93, 1}[c.IntN(4)])}, nil
}

func (c *randomWorld) handoff(_ context.Context, handoff loop.Handoff) (loop.Choice, bool) {
	return loop.Choice{Call: []action.Call{{}, handoff.Pick}[c.IntN(2)], Settle: func(error) {}}, true
}

func replayOf(t *testing.T, path string, thresholds gate.Thresholds, visit func(review.Step)) {
	records, err := trace.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer records.Close()
	if err := (review.Replay{Gate: thresholds}).Run(t.Context(), records, func(step review.Step) error { visit(step); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestAnyRunReplaysAsItWent(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(60) {
		path, c := filepath.Join(t.TempDir(), "run.jsonl"), &randomWorld{Rand: rand.New(rand.NewPCG(seed, 1))}
		synctest.Test(t, func(t *testing.T) {
			file := trace.NewFile(path)
			defer file.Close()
			loop.New(loop.Config{Env: c, Model: c, Trace: file, Handoff: c.handoff, Task: env.Task{Measured: seed%4 > 0}, Limits: loop.Limits{Steps: 30}}).Run(t.Context())
		})
		replayOf(t, path, gate.Defaults(), func(step review.Step) {
			if seen[fmt.Sprintf("%s%s%.21s", step.Was.Verdict, step.Was.By, step.Was.Why)]++; !step.ByPerson() && (!step.Agrees() || step.Ruling != step.Was.Ruling) {
				t.Errorf("seed %d, step %d: %s %+v is now %s %+v (%v)", seed, step.Was.Step, step.Was.Call, step.Was.Ruling, step.Call, step.Ruling, step.Err)
			}
		})
	}
	for _, kind := range []string{"run", "runoperator", "finish", "escalate", "refusedit was refused before", "refusedit failed its recheck", "refusedthe judgment of next_"} {
		if seen[kind] == 0 {
			t.Errorf("no step was %q, among %v", kind, seen)
		}
	}
}
