package robot

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	for _, c := range commands {
		if err := r.run(ctx, c, call.Params); err != nil {
			return env.Result{}, nil, err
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
		return env.Result{Text: fmt.Sprintf("afterwards %v", s.expect.Require(source))}, nil, nil
	}
	learned := make(action.Fields, len(s.remember))
	for i, n := range s.remember {
		if learned[i], err = n.resolve(source, now.memory); err != nil {
			return env.Result{}, nil, fmt.Errorf("%s %w", call, err)
		}
	}
	if s.expect == nil {
		return env.Result{OK: true, Text: "every step ended well"}, learned, nil
	}
	return env.Result{OK: true, Text: fmt.Sprintf("afterwards `%s` holds", s.expect)}, learned, nil
}

// The two ways in which a step is ended well from outside.
var (
	errStepOver = errors.New("the step is over")
	errTimeUp   = fmt.Errorf("%w: its time is up", errStepOver)
)

// run carries out one command, to its natural end, its `until` or its `lasts`.
func (r *Robot) run(ctx context.Context, c command, params action.Fields) error {
	if c.until != nil {
		if err := c.reached(r.view(), params); errors.Is(err, errStepOver) {
			return ctx.Err()
		} else if err != nil {
			return err
		}
	}
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	if c.lasts > 0 {
		defer time.AfterFunc(c.lasts, func() { end(errTimeUp) }).Stop()
	}
	if c.until != nil {
		go func() { end(ending.Catch(func() error { return r.awaitUntil(running, c, params) })) }()
	}
	if c.device == nil {
		<-running.Done()
		return causeOf(ctx, running)
	}

	l := r.links[slices.Index(r.file.devices, c.device)]
	err := l.use(running, func(d driver.Device) error { return d.Do(running, c.operation.Name, c.args) })
	if running.Err() == nil && (err != nil || c.lasts == 0) {
		return err
	}
	if err != nil && errors.Is(context.Cause(running), errTimeUp) {
		return l.fault(fmt.Errorf("%s was not confirmed within the %s that it lasts", c.operation.Name, c.lasts))
	}
	<-running.Done()
	if err := causeOf(ctx, running); err != nil {
		return err // and the latch stops every device
	}
	return l.halt(ctx)
}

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
	ctx, cancel := context.WithTimeout(ctx, stop.AttemptDeadline)
	defer cancel()
	return l.fault(l.stop(ctx))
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

func (r *Robot) awaitUntil(ctx context.Context, c command, params action.Fields) error {
	ticker := time.NewTicker(untilPeriod)
	defer ticker.Stop()
	for {
		now := r.view()
		if err := c.reached(now, params); err != nil {
			return err
		}
		select {
		case <-now.readings.passed:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// afterStop runs the on_stop steps. One that fails does not hold up the next,
// which may be the buzzer that says so.
func (r *Robot) afterStop(ctx context.Context) error {
	var failures []error
	for _, s := range r.file.onStop {
		var l *link
		if s.device != nil {
			if l = r.links[slices.Index(r.file.devices, s.device)]; l.current.Load() == nil {
				continue
			}
		}
		c, err := s.resolve(r.view().value)
		if err == nil {
			err = r.run(ctx, c, nil)
		}
		if err != nil && l != nil && c.lasts > 0 {
			err = errors.Join(err, l.halt(context.Background())) // no latch is left to end it
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}
