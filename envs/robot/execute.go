package robot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

// execute carries out a call that has passed its recheck.
func (r *Robot) execute(ctx context.Context, s *skill, call action.Call) (env.Result, error) {
	if len(s.remember) == 0 {
		result, _, err := r.perform(ctx, s, call)
		return result, err
	}
	r.memory.action.Store(&ctx)
	defer r.memory.action.CompareAndSwap(&ctx, nil)
	if err := r.memory.beginAction(ctx, call.String()+" was interrupted"); err != nil {
		return env.Result{}, err
	}
	result, learned, err := r.perform(ctx, s, call)
	if err != nil {
		return result, err
	}
	return result, r.memory.store(learned, "")
}

// perform runs the steps, and returns how it went and what to remember.
func (r *Robot) perform(ctx context.Context, s *skill, call action.Call) (env.Result, action.Fields, error) {
	// The trace and memory have been written since the recheck, and a disk can be slow.
	commands, err := s.recheck(r.view(), call)
	if err != nil {
		return env.Result{Text: "not started, because " + err.Error()}, nil, nil
	}
	for i, c := range commands {
		timeUp, err := r.run(ctx, c, call.Params)
		if err != nil {
			return env.Result{}, nil, err
		}
		// What follows it was written for the place that it reaches at full speed.
		if timeUp && r.slows(c) && (i+1 < len(commands) || len(s.remember) > 0) {
			text := fmt.Sprintf("%s went only part of its way in %s at this speed, so the rest was left undone", c.name(), c.lasts)
			if len(s.remember) > 0 { // and neither the old values nor the new are known to hold
				return env.Result{}, nil, ending.Because(ending.MemoryUnsure, "memory is unsure: %s", text)
			}
			return env.Result{Text: text}, nil, nil
		}
	}
	now, err := r.freshView(ctx)
	if err != nil {
		return env.Result{}, nil, err
	}
	source := withParams(call.Params, now.value)
	// An `expect` that cannot be worked out does not say that the action failed,
	// and memory would be wrong if it had not.
	if holds, err := s.expect.Holds(source); err != nil {
		return env.Result{}, nil, ending.Because(ending.DeviceError, "cannot tell whether %s worked: %v", call, err)
	} else if !holds {
		return env.Result{Text: fmt.Sprintf("afterwards %v", s.expect.Require(source)) + notesOf(commands)}, nil, nil
	}
	learned := make(action.Fields, len(s.remember))
	for i, n := range s.remember {
		if learned[i], err = n.resolve(source, now.memory); err != nil {
			return env.Result{}, nil, fmt.Errorf("%s %w", call, err)
		}
	}
	text, notes := "every step ended well", notesOf(commands)
	if s.expect != nil {
		text = fmt.Sprintf("afterwards `%s` holds", s.expect)
	}
	return env.Result{OK: true, Text: text + notes, Routine: notes == ""}, learned, nil
}

// notesOf returns what the operations have to add to a result, each once.
func notesOf(commands []command) (text string) {
	for _, c := range commands {
		if c.operation.Note == "" {
			continue
		}
		if note := fmt.Sprintf(" (%s: %s)", c.device.name, c.operation.Note); !strings.Contains(text, note) {
			text += note
		}
	}
	return text
}

// afterStop runs the on_stop steps. One that fails does not hold up the next,
// which may be the buzzer that says so.
func (r *Robot) afterStop(ctx context.Context) error {
	var failures []error
	for _, s := range r.file.onStop {
		var l *link
		if s.device != nil {
			if l = r.linkOf(s.device); l.usable() == nil {
				continue
			}
		}
		c, err := s.resolve(r.view().value)
		if err == nil {
			_, err = r.run(ctx, c, nil)
		}
		// Its own deadline, or a fault, has no latch behind it. A person's stop has.
		if err != nil && l != nil && c.lasts > 0 && !errors.Is(ctx.Err(), context.Canceled) {
			err = errors.Join(err, stop.Attempt(context.Background(), l.target()))
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return errors.Join(failures...)
}
