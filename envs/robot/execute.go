package robot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/readings"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
)

// Recheck implements env.Environment.
func (r *Robot) Recheck(ctx context.Context, call action.Call) (env.Execute, error) {
	now, err := r.freshView(ctx)
	if err != nil {
		return nil, err
	}
	for _, a := range r.file.Actions {
		if a.Name != call.Action {
			continue
		}
		if _, err := r.plan(now, a, call); err != nil {
			return nil, env.Unmet(err.Error())
		}
		return func(ctx context.Context) (env.Result, error) { return r.execute(ctx, a, call) }, nil
	}
	return nil, env.Unmet(fmt.Sprintf("there is no action %q", call.Action))
}

// plan returns the commands of a call, or why it may not start now.
func (r *Robot) plan(now *readings.View, a *robotfile.CompiledAction, call action.Call) ([]robotfile.Command, error) {
	if now.IsDone(r.done) {
		return nil, errors.New("the task is done already")
	}
	return a.Recheck(now.Value, now.Memory, call)
}

// saveDeadline is how long a run may wait for memory to be saved. An arm that seems to have hung is one that people walk up to.
const saveDeadline = 5 * time.Second

// execute carries out a call that has passed its recheck.
func (r *Robot) execute(permit context.Context, a *robotfile.CompiledAction, call action.Call) (result env.Result, err error) {
	if !a.Remembers() {
		result, _, err = r.perform(permit, a, call)
		return result, err
	}
	stalled := ending.Because(ending.EnvironmentError, "memory could not be saved within %s; check the disk", saveDeadline)
	saving := time.AfterFunc(saveDeadline, func() {
		if permit.Err() == nil { // or the fault would be the next run's
			r.devices.Readings.Raise(stalled)
		}
	})
	defer saving.Stop()
	err = r.memory.Change(permit, call.String()+" was interrupted", func() (changes action.Fields, err error) {
		if !saving.Stop() {
			return nil, stalled
		}
		defer saving.Reset(saveDeadline) // for the new values
		result, changes, err = r.perform(permit, a, call)
		return changes, err
	})
	return result, err
}

// perform runs the steps, and returns how it went and what to remember.
func (r *Robot) perform(ctx context.Context, a *robotfile.CompiledAction, call action.Call) (result env.Result, _ action.Fields, _ error) {
	var remarks string
	defer func() { result.Text, result.Routine = result.Text+remarks, result.Routine && remarks == "" }()
	// The trace and memory have been written since the recheck, and a disk can be slow.
	now := r.view()
	commands, err := r.plan(now, a, call)
	if err != nil {
		return env.Result{Text: "not started, because " + err.Error()}, nil, nil
	}
	for i, c := range commands {
		timeUp, err := r.devices.Run(ctx, c, func() formula.Source { return robotfile.WithParams(call.Params, r.view().Value) })
		if remarks += r.devices.Remarks(); err != nil {
			return env.Result{}, nil, err
		}
		// What follows it was written for the place that it reaches at full speed.
		if timeUp && c.Operation.Paced && r.devices.Pace.Of(1) < 1 && (i+1 < len(commands) || a.Remembers()) {
			text := fmt.Sprintf("%s went only part of its way in %s at this speed, so the rest was left undone", c.Name(), c.Lasts)
			if a.Remembers() { // and neither the old values nor the new are known to hold
				return env.Result{}, nil, ending.Because(ending.MemoryUnsure, "memory is unsure: %s", text)
			}
			return env.Result{Text: text}, nil, nil
		}
	}
	if now, err = r.freshView(ctx); err != nil {
		return env.Result{}, nil, err
	}
	return a.Result(call, commands, now.Value, now.Memory)
}

// afterStop runs the on_stop steps.
func (r *Robot) afterStop(ctx context.Context) error {
	return r.devices.AfterStop(ctx, r.file.OnStop, func() formula.Source { return r.view().Value })
}
