// Package action is the action space: what an environment can do, what it
// offers at one step, and the call that a model or a person picks from that.
package action

import (
	"fmt"
	"slices"
	"strings"
)

// The two picks that are not actions. No action may take these names.
const (
	Escalate = "escalate"
	Finish   = "finish"
)

// ReadOutput is the action by which the relevance filter brings back what it left out.
const ReadOutput = "read_output"

// A Risk is an action's tier. Anything but Read and Write counts as Destructive.
type Risk string

// The tiers, from least to most.
const (
	Read        Risk = "read"
	Write       Risk = "write"
	Destructive Risk = "destructive"
)

// Above reports whether r is a higher tier than other.
func (r Risk) Above(other Risk) bool { return r.rank() > other.rank() }

func (r Risk) rank() int {
	switch r {
	case Read:
		return 0
	case Write:
		return 1
	default:
		return 2
	}
}

// An Action is one thing that an environment can do.
type Action struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	Risk        Risk    `json:"risk"`
	Why         string  `json:"why"`            // why it has that tier
	Gate        float64 `json:"gate,omitempty"` // its own threshold, which can only raise the tier's
	Repeats     int     `json:"repeats,omitempty"`
	Disabled    bool    `json:"disabled,omitempty"`
	Params      []Param `json:"params,omitempty"`

	// For people to read; the environment enforces them.
	When     string   `json:"when,omitempty"`
	Steps    []string `json:"steps,omitempty"`
	Expect   string   `json:"expect,omitempty"`
	Remember []string `json:"remember,omitempty"`
}

// A Kind is the way that a parameter gets its values.
type Kind string

// The kinds of parameter. Free text is not one: the model only picks.
const (
	KindChoices Kind = "choices" // a fixed set
	KindFrom    Kind = "from"    // a set computed at each step
	KindFlag    Kind = "flag"    // true or false
	KindLevels  Kind = "levels"  // an ordered scale
)

// The most that every known model server takes.
const (
	MaxOptions   = 26
	MaxLevels    = 10
	MaxQuestions = 64
)

// A Param is one parameter of an action.
type Param struct {
	Name         string   `json:"name"`
	Kind         Kind     `json:"kind"`
	Instructions string   `json:"instructions,omitempty"`
	Options      []Option `json:"options,omitempty"`
	Optional     bool     `json:"optional,omitempty"`
	Default      Value    `json:"default,omitzero"`
	From         string   `json:"from,omitempty"`
	When         string   `json:"when,omitempty"`
}

// An Option is one value of a parameter, and what it means.
type Option struct {
	Value   Value  `json:"value"`
	Meaning string `json:"meaning,omitempty"`
}

// Allows reports whether value is one of the options, or the default of an
// optional parameter.
func (p Param) Allows(value Value) bool {
	return p.Optional && value == p.Default ||
		slices.ContainsFunc(p.Options, func(option Option) bool { return option.Value == value })
}

// Offers are the actions open at one step. Their parameters hold only the
// values open at that step, and are optional only if their default is.
type Offers []Action

// Find returns the offer of that name.
func (o Offers) Find(name string) (Action, bool) {
	at := slices.IndexFunc(o, func(offer Action) bool { return offer.Name == name })
	if at < 0 {
		return Action{}, false
	}
	return o[at], true
}

// Same reports whether two sets of offers leave the same calls open, in the same words.
func (o Offers) Same(other Offers) bool {
	return slices.EqualFunc(o, other, func(a, b Action) bool {
		return a.Name == b.Name && a.Description == b.Description && slices.EqualFunc(a.Params, b.Params, func(a, b Param) bool {
			return a.Name == b.Name && a.Kind == b.Kind && a.Instructions == b.Instructions && a.Default == b.Default &&
				a.Optional == b.Optional && slices.Equal(a.Options, b.Options)
		})
	})
}

// Match returns the offer that call takes up, or says how it differs from all.
func (o Offers) Match(call Call) (Action, error) {
	offer, found := o.Find(call.Action)
	if !found {
		return Action{}, fmt.Errorf("%q is not on offer", call.Action)
	}
	for _, param := range offer.Params {
		if value := call.Params.Get(param.Name); value.IsNull() && !param.Allows(value) {
			return Action{}, fmt.Errorf("%s needs a value for %s", offer.Name, param.Name)
		} else if !param.Allows(value) {
			return Action{}, fmt.Errorf("%s is not on offer with %s=%s", offer.Name, param.Name, value)
		}
	}
	for _, given := range call.Params {
		if !slices.ContainsFunc(offer.Params, func(param Param) bool { return param.Name == given.Name }) {
			return Action{}, fmt.Errorf("%s has no parameter %q", offer.Name, given.Name)
		}
	}
	return offer, nil
}

// Complete returns the call that a person means: its values in order and of
// their own types, with those that need no choosing filled in. It fails as Match does.
func (o Offers) Complete(given Call) (Call, error) {
	offer, _ := o.Find(given.Action)
	call := Call{Action: given.Action}
	for _, param := range offer.Params {
		value := param.meant(given.Params.Get(param.Name))
		if !value.IsNull() {
			call.Params = append(call.Params, Field{param.Name, value})
		}
	}
	for _, field := range given.Params {
		if call.Params.Get(field.Name).IsNull() {
			call.Params = append(call.Params, field) // for Match to name
		}
	}
	_, err := o.Match(call)
	return call, err
}

func (p Param) meant(given Value) Value {
	switch {
	case given.IsNull() && p.Optional:
		return p.Default
	case given.IsNull() && len(p.Options) == 1:
		return p.Options[0].Value
	}
	for _, option := range p.Options {
		if !given.IsNull() && option.Value.String() == given.String() {
			return option.Value
		}
	}
	return given
}

// Withheld is an action, or one value of a parameter, that is not on offer.
type Withheld struct {
	Action string `json:"action"`
	Param  string `json:"param,omitempty"`
	Value  Value  `json:"value,omitzero"`
	Why    string `json:"why"`
}

// A Call is an action with its values, in the order of its parameters.
type Call struct {
	Action string `json:"action"`
	Params Fields `json:"params"`
}

// Equal reports whether two calls are the same pick.
func (c Call) Equal(other Call) bool {
	return c.Action == other.Action && slices.Equal(c.Params, other.Params)
}

// String returns the call as people read it: pick(pad=left).
func (c Call) String() string {
	if len(c.Params) == 0 {
		return c.Action
	}
	params := make([]string, len(c.Params))
	for i, param := range c.Params {
		params[i] = param.Name + "=" + param.Value.String()
	}
	return c.Action + "(" + strings.Join(params, ", ") + ")"
}
