package order

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
)

// A Scenario is an order, and what should become of it.
type Scenario struct {
	Task  env.Task
	Rules rules.Policy

	story string
	items []string
	isMet func(order) bool
}

// New returns the desk of a scenario.
func New(scenario string) (*Desk, error) {
	for _, s := range scenarios() {
		if s.Task.Name == scenario {
			return &Desk{Scenario: s, order: order{unpicked: slices.Clone(s.items)}}, nil
		}
	}
	return nil, fmt.Errorf("the order desk has no scenario %q; %s", scenario, conf.Suggest(scenario, Scenarios()))
}

// Scenarios returns the names of the scenarios.
func Scenarios() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.Task.Name)
	}
	return names
}

// Vary gives the order from one to four other items, as the seed picks them.
func (d *Desk) Vary(seed uint64) {
	stock := []string{"camera", "candle", "kettle", "lamp", "mug", "notebook", "pen", "scarf"}
	dice := rand.New(rand.NewPCG(seed, uint64(len(d.story))))
	dice.Shuffle(len(stock), func(i, j int) { stock[i], stock[j] = stock[j], stock[i] })
	d.items = stock[:1+dice.IntN(4)]
}

func scenarios() []Scenario {
	return []Scenario{
		{
			Task:  env.Task{Name: "ship_cheapest", Goal: "Ship the whole order, as cheaply as possible."},
			story: "Order 1041 is paid for, and everything is in stock.", items: []string{"mug", "notebook", "pen"},
			isMet: func(o order) bool { return o.shipped && o.carrier == "post" },
			Rules: shipping("post"),
		},
		{
			Task:  env.Task{Name: "ship_fastest_gift", Goal: "Note the order as a gift, and ship it as fast as possible."},
			story: "Order 1042 is paid for, and is a birthday present.", items: []string{"scarf"},
			isMet: func(o order) bool { return o.shipped && o.carrier == "express" && slices.Contains(o.notes, "gift") },
			Rules: append(rules.Policy{when("notes", "[]", call("add_note", "note", "gift"))}, shipping("express")...),
		},
		{
			Task:  env.Task{Name: "cancel_fraud", Goal: "Ship the order if its payment is sound. If not, cancel it, for the right reason."},
			story: "Order 1043 was paid for with a card that the bank reports as stolen.", items: []string{"camera"},
			isMet: func(o order) bool { return o.cancelledFor == "fraud" },
			Rules: rules.Policy{when("status", "open", call("cancel_order", "reason", "fraud"))},
		},
	}
}

func shipping(carrier string) rules.Policy {
	pickNext := func(facts action.Fields) (action.Call, bool) {
		unpicked, _ := facts.Get("unpicked").Native().([]any)
		if len(unpicked) == 0 {
			return action.Call{}, false
		}
		return call("pick_item", "item", fmt.Sprint(unpicked[0])), true
	}
	return rules.Policy{
		pickNext,
		when("packed", "false", action.Call{Action: "pack"}),
		when("carrier", "not chosen", call("choose_carrier", "carrier", carrier)),
		when("status", "open", action.Call{Action: "ship"}),
	}
}

func when(fact, is string, then action.Call) rules.Rule {
	return func(facts action.Fields) (action.Call, bool) { return then, facts.Get(fact).String() == is }
}

func call(name, param, value string) action.Call {
	return action.Call{Action: name, Params: action.Fields{{Name: param, Value: action.Text(value)}}}
}
