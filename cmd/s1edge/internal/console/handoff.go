package console

import (
	"fmt"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/loop"
)

// describeHandoff shows why a robot waits, the facts, the model's odds and judgments, and what is on offer.
func describeHandoff(handoff loop.Handoff) string {
	facts, offers := TextsOf(handoff.Facts, describeFact), TextsOf(handoff.Offers, describeOffer)
	var odds, judgments []string
	for _, o := range handoff.Odds {
		odds = append(odds, oddsLine(o.Probability, o.Action))
	}
	for _, judgment := range handoff.Judgments {
		judgments = append(judgments, oddsLine(judgment.Probability, judgment.Of))
	}
	if len(offers) == 0 {
		offers = []string{"nothing"}
	}
	return field("waiting", handoff.Detail) + rows("", "facts", facts...) + rows("", "odds", odds...) +
		rows("", "judged", judgments...) + rows("", "on offer", offers...)
}

func describeFact(fact action.Field) string { return fact.Name + ": " + fact.Value.String() }

// describeOffer writes an offer as it would be typed.
func describeOffer(offer action.Action) string {
	text := offer.Name
	for _, param := range offer.Params {
		pair := param.Name + "=" + strings.Join(ValuesOf(param), "|")
		if param.Optional {
			pair = "[" + pair + "]"
		}
		text += " " + pair
	}
	return fmt.Sprintf("%s  (%s)", text, offer.Risk)
}

// ValuesOf returns a parameter's values as they are typed. It is empty if they are known only at run time.
func ValuesOf(param action.Param) []string {
	return TextsOf(param.Options, func(option action.Option) string { return option.Value.String() })
}

// ParseFields reads NAME=VALUE words. Every value is text, which whoever takes
// it converts.
func ParseFields(pairs []string) (action.Fields, error) {
	var fields action.Fields
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("%q has no value; write NAME=VALUE", pair)
		}
		fields = append(fields, action.Field{Name: strings.TrimSpace(name), Value: action.Text(strings.TrimSpace(value))})
	}
	return fields, nil
}
