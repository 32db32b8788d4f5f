package outside

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/envs/internal/actions"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
)

// A Space is what an outside environment can do, and how it is to be run.
type Space struct {
	settings.Settings
	Actions     []action.Action
	Unsupported []Unsupported
	Motion      []string // the actions that move something
	Stops       bool     // it has a fail-safe
	NoEscalate  bool
	Simulated   bool
	Timeout     time.Duration // of each call
	// Types converts a parameter's candidates to the JSON type that it declares, by "action param".
	Types map[string]func(action.Value) (action.Value, bool)
}

// Unsupported is a tool that a model which only picks cannot use.
type Unsupported struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// CheckName says why a name cannot be an action's, or a parameter's.
func CheckName(name string) error {
	switch {
	case slices.Contains([]string{action.Escalate, action.Finish}, name):
		return fmt.Errorf("%q is an answer that the model always has", name)
	case name == "" || len(name) > 128 || strings.Contains(name, "__") || strings.HasSuffix(name, "_"):
		return fmt.Errorf("the name %.40q is empty or too long, or its underscores would run into those of the questions' names", name)
	}
	return nil
}

// Notes says what a person must know before a run.
func (s *Space) Notes() []string {
	var destructive []string
	for _, a := range s.Actions {
		if !a.Disabled && a.Risk.Above(action.Write) {
			destructive = append(destructive, a.Name)
		}
	}
	if s.Stops || len(destructive) == 0 {
		return nil
	}
	return []string{"this environment has no stop: nothing can cut short " + strings.Join(destructive, ", ")}
}

// Check says why the environment is not fit to be run, if it is not.
func (s *Space) Check() error {
	for _, a := range s.Actions {
		if !a.Disabled && slices.Contains(s.Motion, a.Name) && !s.Stops {
			return fmt.Errorf("%s is motion, and %s has no stop; give it one (a `stop` tool, or `stop: true` for a process), or disable %[1]s", a.Name, s.Name)
		}
	}
	enabled, questions := actions.Count(s.Actions)
	const fix = "set `disabled: true` on some in an --actions file"
	if most := s.Limits.Options - 2; enabled > most {
		return fmt.Errorf("%s has %d actions, and a question has room for %d; %s, or raise model.max_options there", s.Name, enabled, most, fix)
	}
	if questions += 2 + len(s.Guards); questions > action.MaxQuestions {
		return fmt.Errorf("the parameters and guards of %s make %d questions, and a request holds %d; %s", s.Name, questions, action.MaxQuestions, fix)
	}
	return nil
}

// offer fills in an action's candidates, or says why it is not on offer.
func (s *Space) offer(a action.Action, candidates map[string]Candidates) (offer action.Action, whyNot string) {
	if a.Disabled {
		return a, "it is disabled"
	}
	for i, param := range a.Params {
		if param.Kind != action.KindFrom {
			continue
		}
		a.Params = slices.Clone(a.Params) // the space's own stay as they are
		convert, taken := s.Types[a.Name+" "+param.Name], map[string]bool{"": true}
		for _, option := range candidates[param.From] {
			fits := true
			if convert != nil {
				option.Value, fits = convert(option.Value)
			}
			if name := option.Value.String(); fits && !taken[name] {
				taken[name], a.Params[i].Options = true, append(a.Params[i].Options, option)
			}
		}
		if len(a.Params[i].Options) == 0 && !param.Optional {
			return a, fmt.Sprintf("there is no candidate for %s in %q", param.Name, param.From)
		}
	}
	return a, ""
}

// Candidates are the values that a parameter can take at one step.
type Candidates []action.Option

// UnmarshalJSON reads a list of values, or a map of values to their meanings.
func (c *Candidates) UnmarshalJSON(data []byte) error {
	var values []action.Value
	var meanings action.Fields
	if json.Unmarshal(data, &values) != nil && json.Unmarshal(data, &meanings) != nil {
		return fmt.Errorf("candidates must be a list, or a map of values to meanings, and not %.40s", data)
	}
	for _, value := range values {
		if !value.IsNull() {
			*c = append(*c, action.Option{Value: value})
		}
	}
	for _, meaning := range meanings {
		option := action.Option{Value: action.Text(meaning.Name)}
		if !meaning.Value.IsNull() {
			option.Meaning = Brief(meaning.Value.String())
		}
		*c = append(*c, option)
	}
	return nil
}

// MarshalJSON writes the values as a list.
func (c Candidates) MarshalJSON() ([]byte, error) {
	values := make([]action.Value, len(c))
	for i, option := range c {
		values[i] = option.Value
	}
	return json.Marshal(values)
}
