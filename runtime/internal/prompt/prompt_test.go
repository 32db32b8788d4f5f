package prompt_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"s1edge/runtime/action"
	"s1edge/runtime/internal/prompt"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

func options(values ...action.Value) []action.Option {
	var all []action.Option
	for _, value := range values {
		all = append(all, action.Option{Value: value})
	}
	return all
}

var (
	text, number, flag = action.Text, action.Number, action.Flag

	offers = action.Offers{
		{Name: "pour", Description: "Pour a drink.", Params: []action.Param{
			{Name: "cup", Kind: action.KindFrom, Options: options(text("tall"), text("small"))},
			{Name: "ml", Kind: action.KindLevels, Options: options(number(50), number(100), number(200))},
			{Name: "ice", Kind: action.KindFlag, Options: options(flag(false), flag(true))},
			{Name: "syrup", Kind: action.KindChoices, Options: options(text("none"), text("mint")), Optional: true, Default: text("none")},
			{Name: "tap", Kind: action.KindChoices, Options: []action.Option{{Value: text("cold"), Meaning: "the blue one"}}},
			{Name: "straw", Kind: action.KindFrom, Options: options(text("paper")), Optional: true, Default: text("no")},
		}},
		{Name: "clean"},
	}
	request = model.Request{Questions: prompt.Questions(offers, true), Offers: offers}
)

func TestQuestionsComeInAFixedOrder(t *testing.T) {
	var got []string
	for _, question := range request.Questions {
		line := question.ID + " " + string(question.Type)
		for _, criterion := range question.Criteria {
			if line += " " + criterion.Name; criterion.Description == "" {
				t.Errorf("%s has no description", line)
			}
		}
		if got = append(got, line); strings.HasPrefix(line, "pour__") && !strings.Contains(question.Instructions, "Pour a drink") {
			t.Errorf("%q does not stand on its own", question.Instructions)
		}
	}
	want := []string{
		"next_action choice escalate pour clean finish", "goal_reached noul",
		"pour__cup choice tall small", "pour__ml score 0 1 2", "pour__ice noul",
		"pour__syrup choice none mint", "pour__syrup__stated noul", "pour__straw__stated noul",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := request.Questions[0].Criteria[1].Description; got != "Pour a drink. Here tap is cold (the blue one)." {
		t.Errorf("the bound parameter is not named: %q", got)
	}
	if measured := prompt.Questions(offers[1:], false); len(measured) != 1 || len(measured[0].Criteria) != 2 {
		t.Errorf("a measured task is asked whether it is finished: %+v", measured)
	}
}

func TestAPickRestsOnJustTheAnswersThatItUses(t *testing.T) {
	for _, test := range []struct {
		picks        map[string]string
		call, judged string
	}{
		{
			map[string]string{"next_action": "pour", "pour__cup": "small", "pour__ml": "2", "pour__syrup": "mint"},
			"pour(cup=small, ml=200, ice=true, syrup=mint, tap=cold, straw=paper)",
			"next_action confidence pour__cup pour__ml pour__ice pour__syrup__stated pour__syrup pour__straw__stated",
		},
		{
			map[string]string{"next_action": "pour", "pour__ice": "false", "pour__syrup": "mint", "pour__syrup__stated": "false", "pour__straw__stated": "false"},
			"pour(cup=tall, ml=50, ice=false, syrup=none, tap=cold, straw=no)",
			"next_action confidence pour__cup pour__ml pour__ice pour__syrup__stated pour__straw__stated",
		},
		{map[string]string{"next_action": "clean"}, "clean", "next_action confidence"},
		{map[string]string{"next_action": "finish"}, "finish", "next_action confidence goal_reached"},
	} {
		pick, err := prompt.Pick(request, modeltest.Answers(request.Questions, test.picks, 0.75))
		var judged []string
		for _, judgment := range pick.Judgments {
			if judged = append(judged, judgment.Of); judgment.Probability != 0.75 {
				t.Errorf("%s: %+v", test.call, judgment)
			}
		}
		if err != nil || pick.Call.String() != test.call || strings.Join(judged, " ") != test.judged {
			t.Errorf("%s on %q (%v), want %s on %q", pick.Call, judged, err, test.call, test.judged)
		}
	}
}

func TestASureNoDoesNotSupportFinishing(t *testing.T) {
	pick, err := prompt.Pick(request, modeltest.Answers(request.Questions, map[string]string{"next_action": "finish", "goal_reached": "false"}, 1))
	if err != nil || pick.Judgments[2].Probability != 0 {
		t.Errorf("%+v, %v", pick, err)
	}
}

func TestAnyMissingAnswerSpoilsTheReply(t *testing.T) {
	for _, question := range request.Questions {
		answers := modeltest.Answers(request.Questions, map[string]string{"next_action": "clean"}, 1)
		delete(answers, question.ID)
		if pick, err := prompt.Pick(request, answers); err == nil {
			t.Errorf("without %s: %+v", question.ID, pick)
		}
	}
}

func TestRulesTakeTheFirstThatHoldsAndIsOnOffer(t *testing.T) {
	pour := func(tap string) action.Call {
		return action.Call{Action: "pour", Params: action.Fields{
			{Name: "cup", Value: text("small")}, {Name: "ml", Value: number(100)}, {Name: "ice", Value: flag(true)},
			{Name: "syrup", Value: text("mint")}, {Name: "tap", Value: text(tap)}, {Name: "straw", Value: text("no")},
		}}
	}
	rule := func(call action.Call, holds bool) rules.Rule {
		return func(action.Fields) (action.Call, bool) { return call, holds }
	}
	clean, finish := action.Call{Action: "clean"}, action.Call{Action: action.Finish}
	for want, policy := range map[string]rules.Policy{
		pour("cold").String(): {rule(clean, false), rule(pour("hot"), true), rule(pour("cold"), true), rule(clean, true)},
		action.Finish:         {rule(finish, true)},
		action.Escalate:       {rule(pour("hot"), true)},
	} {
		reply, _ := policy.Ask(t.Context(), request)
		pick, err := prompt.Pick(request, reply.Answers)
		if err != nil || pick.Call.String() != want || pick.Judgments[len(pick.Judgments)-1].Probability != 1 {
			t.Errorf("%+v, %v; want %s", pick, err, want)
		}
	}
}

func TestALongListIsCutAndTheCutRecorded(t *testing.T) {
	trimmed, cuts := prompt.Trim(offers, 2)
	if want := []trace.Cut{{Of: "pour__ml", Dropped: 1, Unit: "options"}}; !slices.Equal(cuts, want) ||
		len(trimmed[0].Params[1].Options) != 2 || len(offers[0].Params[1].Options) != 3 {
		t.Errorf("%+v", cuts)
	}
}

func TestTheOldestHistoryGoesFirst(t *testing.T) {
	var history prompt.History
	for step := range 30 {
		history.Add(step, action.Call{Action: "clean"}, "succeeded")
	}
	state := model.State{Goal: "Tidy up.", Observation: action.Fields{{Name: "floor", Value: text("wet")}}}
	for tokens, kept := range map[int]int{8000: 12, 50: 3} {
		got, cuts, err := prompt.Fit(state, history, tokens)
		if err != nil || len(got.History) != kept || got.History[kept-1] != "step 29: clean succeeded" ||
			!slices.Equal(got.Observation, state.Observation) || !slices.Equal(cuts, []trace.Cut{{Of: "history", Dropped: 30 - kept, Unit: "steps"}}) {
			t.Errorf("in %d tokens: %+v, %+v, %v", tokens, got, cuts, err)
		}
	}
}

func TestABulkyFactIsCutInPlainSight(t *testing.T) {
	state := model.State{Goal: "Read.", Observation: action.Fields{
		{Name: "door", Value: text("shut")}, {Name: "log", Value: text(strings.Repeat("日本語", 5000))},
	}}
	got, cuts, err := prompt.Fit(state, prompt.History{}, 500)
	if err != nil || len(cuts) != 1 || cuts[0].Of != "observation.log" {
		t.Fatalf("%+v, %v", cuts, err)
	}
	encoded, _ := json.Marshal(got)
	log := got.Observation.Get("log").String()
	if len(encoded) > 1500 || got.Observation[0] != state.Observation[0] || strings.ContainsRune(log, utf8.RuneError) ||
		!strings.HasSuffix(log, fmt.Sprintf("[%d more bytes not shown]", cuts[0].Dropped)) {
		t.Errorf("%s", encoded)
	}
	state.Goal = strings.Repeat("go ", 1000)
	if _, _, err := prompt.Fit(state, prompt.History{}, 500); err == nil || !strings.Contains(err.Error(), "state_tokens") {
		t.Errorf("a goal that cannot fit: %v", err)
	}
}
