package order_test

import (
	"strings"
	"testing"

	"s1edge/envs/order"
	"s1edge/envs/outside"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachScenariosRulesMeetItsGoal(t *testing.T) {
	for scenario, steps := range map[string]int{"ship_cheapest": 6, "ship_fastest_gift": 5, "cancel_fraud": 1} {
		desk := must(order.New(scenario))
		end := loop.New(loop.Config{Env: must(outside.New(must(order.Space()), desk)), Task: desk.Task, Model: desk.Rules}).Run(t.Context()).End
		if end.Reason != ending.EnvironmentTerminal || end.Steps != steps || end.Executed != steps || !*end.GoalMet {
			t.Errorf("%s: %+v", scenario, end)
		}
	}
}

// do carries out calls such as "pack pick_item=mug", and returns the last result.
func do(t *testing.T, desk *order.Desk, calls string) (result outside.Result) {
	for call := range strings.FieldsSeq(calls) {
		name, value, _ := strings.Cut(call, "=")
		result = must(desk.Execute(t.Context(), action.Call{Action: name, Params: action.Fields{{Value: action.Text(value)}}}))
	}
	return result
}

func TestAnOrderClosedWronglyDoesNotMeetTheGoal(t *testing.T) {
	for _, test := range []struct{ scenario, calls string }{
		{"ship_cheapest", "pick_item=mug pick_item=notebook pick_item=pen pack choose_carrier=courier ship"},
		{"ship_fastest_gift", "pick_item=scarf pack choose_carrier=express ship"},
		{"ship_fastest_gift", "add_note=gift pick_item=scarf pack choose_carrier=post ship"},
		{"cancel_fraud", "cancel_order=out_of_stock"},
		{"cancel_fraud", "pick_item=camera pack choose_carrier=post ship cancel_order=fraud"},
	} {
		desk := must(order.New(test.scenario))
		do(t, desk, test.calls)
		if seen := must(desk.Observe(t.Context())); !seen.Terminal || *seen.GoalMet {
			t.Errorf("%+v: %+v", test, seen)
		}
	}
}

func TestTheDeskRefusesWhatIsOutOfTurn(t *testing.T) {
	for calls, why := range map[string]string{
		"pack": "not been picked", "pick_item=mug": "not waiting", "ship": "not packed", "pick_item=scarf pack ship": "no carrier",
	} {
		if result := do(t, must(order.New("ship_fastest_gift")), calls); result.OK || !strings.Contains(result.Text, why) {
			t.Errorf("%s: %+v", calls, result)
		}
	}
}
