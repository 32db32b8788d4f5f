// Package order is a small order desk, which shows the gate with no robot.
package order

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"sync"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

//go:embed actions.yaml
var actions []byte

// Space returns the desk's actions.
func Space() (*outside.Space, error) {
	file, err := outside.Load("actions.yaml", "order", func(string) ([]byte, error) { return actions, nil })
	if err != nil {
		return nil, err
	}
	file.Simulated = true
	return &file.Space, file.Declare()
}

// A Desk has one order. It is an outside.Backend.
type Desk struct {
	Scenario

	mu    sync.Mutex
	order order
}

type order struct {
	unpicked, notes []string
	packed, shipped bool
	carrier         string
	cancelledFor    string
}

// Reset implements outside.Backend.
func (d *Desk) Reset(context.Context, string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.order = order{unpicked: slices.Clone(d.items)}
	return nil
}

// Observe implements outside.Backend.
func (d *Desk) Observe(context.Context) (outside.Observation, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := d.order
	list := func(items []string) action.Value {
		value, _ := action.ValueOf(append([]string{}, items...)) // strings always encode
		return value
	}
	carrier, status := cmp.Or(o.carrier, "not chosen"), "open"
	if o.shipped {
		status = "shipped"
	} else if o.cancelledFor != "" {
		status = "cancelled"
	}
	unpicked := outside.Candidates{}
	for _, item := range o.unpicked {
		unpicked = append(unpicked, action.Option{Value: action.Text(item)})
	}
	return outside.Observation{
		Text: d.story,
		Fields: action.Fields{
			{Name: "carrier", Value: action.Text(carrier)}, {Name: "notes", Value: list(o.notes)},
			{Name: "packed", Value: action.Flag(o.packed)}, {Name: "status", Value: action.Text(status)},
			{Name: "unpicked", Value: list(o.unpicked)},
		},
		Candidates: map[string]outside.Candidates{"unpicked": unpicked},
		Terminal:   status != "open", GoalMet: new(d.isMet(o)),
	}, nil
}

// Execute implements outside.Backend.
func (d *Desk) Execute(_ context.Context, call action.Call) (outside.Result, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	o := &d.order
	value := ""
	if len(call.Params) > 0 {
		value = call.Params[0].Value.String()
	}
	if why := o.forbids(call.Action, value); why != "" {
		return outside.Result{Text: why}, nil
	}
	switch call.Action {
	case "pick_item":
		o.unpicked = slices.DeleteFunc(o.unpicked, func(item string) bool { return item == value })
	case "pack":
		o.packed = true
	case "choose_carrier":
		o.carrier = value
	case "add_note":
		o.notes = append(o.notes, value)
	case "ship":
		o.shipped = true
	case "cancel_order":
		o.cancelledFor = value
	default:
		return outside.Result{Text: fmt.Sprintf("there is no action %q", call.Action)}, nil
	}
	return outside.Result{OK: true, Text: "done", Terminal: o.shipped || o.cancelledFor != ""}, nil
}

func (o *order) forbids(name, value string) (why string) {
	switch {
	case o.shipped || o.cancelledFor != "":
		return "the order is closed"
	case name == "pick_item" && !slices.Contains(o.unpicked, value):
		return "that item is not waiting to be picked"
	case name == "pack" && len(o.unpicked) > 0:
		return "some items have not been picked"
	case name == "ship" && !o.packed:
		return "the order is not packed"
	case name == "ship" && o.carrier == "":
		return "no carrier has been chosen"
	}
	return ""
}

// Stop implements outside.Backend. Every action is over at once, so there is nothing to stop.
func (*Desk) Stop(context.Context) error { return nil }
