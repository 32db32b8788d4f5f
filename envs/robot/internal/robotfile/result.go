package robotfile

import (
	"fmt"
	"strings"

	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

// Remembers reports whether the action changes memory.
func (a *CompiledAction) Remembers() bool { return len(a.remember) > 0 }

// Result judges a call whose commands have all run, and returns what it is to remember.
func (a *CompiledAction) Result(call action.Call, commands []Command, now formula.Source, memory action.Fields) (env.Result, action.Fields, error) {
	source := WithParams(call.Params, now)
	// An `expect` that cannot be worked out does not say that the action failed,
	// and memory would be wrong if it had not.
	if holds, err := a.expect.Holds(source); err != nil {
		return env.Result{}, nil, ending.Because(ending.DeviceError, "cannot tell whether %s worked: %v", call, err)
	} else if !holds {
		return env.Result{Text: fmt.Sprintf("afterwards %v", a.expect.Require(source)) + notesOf(commands)}, nil, nil
	}
	var err error
	learned := make(action.Fields, len(a.remember))
	for i, n := range a.remember {
		if learned[i], err = n.resolve(source, memory); err != nil {
			return env.Result{}, nil, fmt.Errorf("%s %w", call, err)
		}
	}
	text, notes := "every step ended well", notesOf(commands)
	if a.expect != nil {
		text = fmt.Sprintf("afterwards `%s` holds", a.expect)
	}
	return env.Result{OK: true, Text: text + notes, Routine: notes == ""}, learned, nil
}

// notesOf returns what the operations have to add to a result, each once.
func notesOf(commands []Command) (text string) {
	for _, c := range commands {
		if c.Operation.Note == "" {
			continue
		}
		if note := fmt.Sprintf(" (%s: %s)", c.Device.Name, c.Operation.Note); !strings.Contains(text, note) {
			text += note
		}
	}
	return text
}
