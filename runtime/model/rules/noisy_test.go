package rules_test

import (
	"math"
	"testing"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/model/rules"
)

func TestTheNoisyRulesErrAndDoubtAsStated(t *testing.T) {
	const asks = 5000
	speeds := []action.Option{{Value: action.Number(20)}, {Value: action.Number(60)}}
	offers := action.Offers{{Name: "go", Params: []action.Param{{Name: "speed", Options: speeds}}}, {Name: "wait"}}
	right := action.Call{Action: "go", Params: action.Fields{{Name: "speed", Value: action.Number(60)}}}
	request := model.Request{Offers: offers, Questions: prompt.Questions(offers, false)}
	noise, err := rules.ParseNoise("noisy-rules: errors=0.2, spread=0.04,seed=7")
	if err != nil {
		t.Fatal(err)
	}
	noisy := rules.Policy{func(action.Fields) (action.Call, bool) { return right, true }}.Noisy(noise)
	picks, doubt := map[bool]float64{}, map[bool]float64{}
	for range asks {
		reply, _ := noisy.Ask(t.Context(), request)
		pick, err := prompt.Pick(request, reply.Answers)
		if _, unoffered := offers.Match(pick.Call); err != nil || unoffered != nil {
			t.Fatal(err, unoffered)
		}
		picks[pick.Call.Equal(right)]++
		doubt[pick.Call.Equal(right)] += 1 - pick.Judgments[0].Probability
	}
	meanOfZ := math.Sqrt(2 / math.Pi)
	for name, figure := range map[string][2]float64{
		"errors": {picks[false] / asks, 0.2}, "doubt when right": {doubt[true] / picks[true], 0.04 * meanOfZ}, "doubt when wrong": {doubt[false] / picks[false], 0.16 * meanOfZ},
	} {
		if math.Abs(figure[0]/figure[1]-1) > 0.1 {
			t.Errorf("%s: %g, want about %g", name, figure[0], figure[1])
		}
	}
	if name := noisy.Name(); name != "noisy-rules:errors=0.2,spread=0.04,seed=7" || !rules.StandsIn(name) {
		t.Error(name)
	}
}

func TestNoiseThatMakesNoSenseIsRefused(t *testing.T) {
	for _, settings := range []string{"errors=2", "errors=NaN", "error=0.1", "spread", "seed=-1", "errors=10%"} {
		if _, err := rules.ParseNoise(rules.NoisyName + ":" + settings); err == nil {
			t.Errorf("%s was taken", settings)
		}
	}
}
