package robot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/stop"
)

// untilPeriod bounds how late an `until` finds that its reading has gone stale.
const untilPeriod = 20 * time.Millisecond

// execute carries out a call that has passed its recheck.
func (r *Robot) execute(ctx context.Context, s *skill, call action.Call, commands []command) (env.Result, error) {
	if len(s.remember) == 0 {
		result, _, err := r.perform(ctx, s, call, commands)
		return result, err
	}
	// The doubt is saved first, so that it is there after a crash or a power cut too.
	if err := r.memory.store(nil, call.String()+" was interrupted"); err != nil {
		return env.Result{}, err
	}
	if err := ctx.Err(); err != nil { // nothing has run, so nothing is in doubt
		return env.Result{}, errors.Join(err, r.memory.store(nil, ""))
	}
	result, learned, err := r.perform(ctx, s, call, commands)
	if err != nil {
		return result, err
	}
	return result, r.memory.store(learned, "")
}

// perform runs the steps, and returns how it went and what to remember.
func (r *Robot) perform(ctx context.Context, s *skill, call action.Call, commands []command) (env.Result, action.Fields, error) {
	// The trace and memory have been written since the recheck, and a disk can be slow.
	if _, err := s.recheck(r.view(), call); err != nil {
		return env.Result{Text: "not started, because " + err.Error()}, nil, nil
	}
	for i, c := range commands {
		timeUp, err := r.run(ctx, c, call.Params)
		if err != nil {
			return env.Result{}, nil, err
		}
		// What follows it was written for the place that it reaches at full speed.
		if timeUp && r.slows(c) && (i+1 < len(commands) || len(s.remember) > 0) {
			return env.Result{Text: fmt.Sprintf("%s went only part of its way in %s at this speed, so the rest was left undone", c.name(), c.lasts)}, nil, nil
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
	if s.expect == nil {
		return env.Result{OK: true, Text: "every step ended well" + notesOf(commands)}, learned, nil
	}
	return env.Result{OK: true, Text: fmt.Sprintf("afterwards `%s` holds", s.expect) + notesOf(commands)}, learned, nil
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

// The two ways in which a step is ended well from outside.
var (
	errStepOver = errors.New("the step is over")
	errTimeUp   = fmt.Errorf("%w: its time is up", errStepOver)
)

// run carries out one command, to its natural end, its `until` or its `lasts`.
func (r *Robot) run(ctx context.Context, c command, params action.Fields) (timeUp bool, err error) {
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	err = r.runUnder(ctx, running, end, c, params)
	return errors.Is(context.Cause(running), errTimeUp), err
}

func (r *Robot) runUnder(ctx, running context.Context, end context.CancelCauseFunc, c command, params action.Fields) error {
	if c.until != nil {
		defer r.watchUntil(running, end, c, params)()
	}
	if running.Err() != nil { // as when the `until` holds already
		err := causeOf(ctx, running)
		if err == nil && c.device != nil && c.lasts > 0 { // a pulse ends off, even if an earlier step left it on
			return r.linkOf(c.device).halt(ctx)
		}
		return err
	}
	if c.lasts > 0 {
		defer time.AfterFunc(c.lasts, func() { end(errTimeUp) }).Stop()
	}
	if c.device == nil {
		<-running.Done()
		return causeOf(ctx, running)
	}

	l := r.linkOf(c.device)
	cutShort := false
	err := l.use(ctx, func(d driver.Device) error {
		err := d.Do(running, c.operation.Name, c.args)
		// Any other error is a fault, even if the step was ending anyway.
		if cutShort = running.Err() != nil && (errors.Is(err, running.Err()) || errors.Is(err, context.Cause(running))); cutShort {
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case cutShort && errors.Is(context.Cause(running), errTimeUp):
		return l.fault(fmt.Errorf("%s was not confirmed within the %s that it lasts", c.operation.Name, c.lasts))
	case c.lasts == 0 && running.Err() == nil:
		return nil
	}
	<-running.Done()
	if err := causeOf(ctx, running); err != nil {
		return err // and the latch stops every device
	}
	return l.halt(ctx)
}

func (r *Robot) linkOf(d *device) *link { return r.links[slices.Index(r.file.devices, d)] }

// causeOf says why a step's context is done: nil if the step ended well.
func causeOf(permit, running context.Context) error {
	if permit.Err() != nil {
		return permit.Err()
	}
	if cause := context.Cause(running); !errors.Is(cause, errStepOver) {
		return cause
	}
	return nil
}

// halt ends an operation that would go on by itself. It does not latch.
func (l *link) halt(ctx context.Context) error {
	const pause = 20 * time.Millisecond
	return l.use(ctx, func(d driver.Device) error {
		for braked := time.Now().Add(l.Braking); ; time.Sleep(pause) {
			attempt, cancel := context.WithTimeout(ctx, stop.AttemptDeadline)
			err := d.Stop(attempt)
			if cancel(); err == nil || ctx.Err() != nil || !time.Now().Before(braked) {
				return err
			}
		}
	})
}

// reached returns errStepOver if the command's `until` holds.
func (c command) reached(now *view, params action.Fields) error {
	holds, err := c.until.Holds(withParams(params, now.value))
	if err != nil {
		return ending.Because(ending.DeviceError, "cannot tell when to end %s: %v", c.name(), err)
	}
	if holds {
		return errStepOver
	}
	return nil
}

// watchUntil ends a step when its `until` holds or is unknown. It looks at once
// and at each reading as it comes, so a mark that passes in an instant is seen.
func (r *Robot) watchUntil(running context.Context, end context.CancelCauseFunc, c command, params action.Fields) (leave func()) {
	check := func() {
		if err := ending.Catch(func() error { return c.reached(r.view(), params) }); err != nil {
			end(err)
		}
	}
	go func() {
		ticker := time.NewTicker(untilPeriod)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				check()
			case <-running.Done():
				return
			}
		}
	}()
	return r.panel.listen(check)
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
		if err != nil && l != nil && c.lasts > 0 {
			err = errors.Join(err, l.halt(context.Background())) // no latch is left to end it
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
