package console

import (
	"fmt"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/loop"
)

// DescribeHandoff shows why a robot waits, the facts, the model's odds and judgments, and what is on offer.
func DescribeHandoff(handoff loop.Handoff) string {
	var facts, odds, judgments, offers []string
	for _, fact := range handoff.Facts {
		facts = append(facts, fact.Name+": "+fact.Value.String())
	}
	for _, o := range handoff.Odds {
		odds = append(odds, oddsLine(o.Probability, o.Action))
	}
	for _, judgment := range handoff.Judgments {
		judgments = append(judgments, oddsLine(judgment.Probability, judgment.Of))
	}
	for _, offer := range handoff.Offers {
		offers = append(offers, describeOffer(offer))
	}
	if len(offers) == 0 {
		offers = []string{"nothing"}
	}
	return field("waiting", handoff.Detail) + rows("", "facts", facts...) + rows("", "odds", odds...) +
		rows("", "judged", judgments...) + rows("", "on offer", offers...)
}

// describeOffer writes an offer as it would be typed.
func describeOffer(offer action.Action) string {
	text := offer.Name
	for _, param := range offer.Params {
		values := make([]string, len(param.Options))
		for i, option := range param.Options {
			values[i] = option.Value.String()
		}
		pair := param.Name + "=" + strings.Join(values, "|")
		if param.Optional {
			pair = "[" + pair + "]"
		}
		text += " " + pair
	}
	return fmt.Sprintf("%s  (%s)", text, offer.Risk)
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
