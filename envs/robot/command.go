package robot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// untilPeriod bounds how late an `until` finds that its reading has gone stale.
const untilPeriod = 20 * time.Millisecond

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
	began := time.Now()
	if c.device != nil {
		if err := r.linkOf(c.device).do(ctx, running, c); err != nil || c.lasts == 0 && running.Err() == nil {
			return err
		}
	}
	if c.lasts > 0 {
		timer := time.AfterFunc(c.lasts-time.Since(began), func() { end(errTimeUp) })
		defer timer.Stop()
	}
	<-running.Done()
	if err := causeOf(ctx, running); err != nil || c.device == nil {
		return err // and the latch stops every device
	}
	return r.linkOf(c.device).halt(ctx)
}

// do returns nil if the operation ended well, or was cut short because running is done.
func (l *link) do(ctx, running context.Context, c command) error {
	limit := deadline{c.lasts, fmt.Errorf("%s was not confirmed within the %s that it lasts", c.operation.Name, c.lasts)}
	if c.lasts == 0 && c.operation.Instant && c.operation.Timeout == 0 {
		limit = l.usualDeadline()
	} else if c.lasts == 0 {
		limit.after = time.Duration(float64(c.operation.Timeout) / l.pace.Of(1))
		limit.fault = fmt.Errorf("its driver has not ended %s in %s; check the device, and restart s1edge", c.operation.Name, limit.after.Round(time.Second))
	}
	s := l.usable()
	if s == nil {
		return cmp.Or(ctx.Err(), l.fault(errNotConnected))
	}
	err := s.call(running, limit, func(d driver.Device) error {
		if err := running.Err(); err != nil {
			return err
		}
		return d.Do(running, c.operation.Name, c.args)
	})
	// Any other error is a fault, even if the step was ending anyway.
	if running.Err() != nil && (errors.Is(err, running.Err()) || errors.Is(err, context.Cause(running))) {
		return nil
	} else if ctx.Err() != nil { // it did not give way to the stop, so it may have written after it
		l.doubt(stop.ErrPending)
	}
	return l.blame(ctx, s, err)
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
	s := l.usable()
	if err := ctx.Err(); err != nil || s == nil {
		return cmp.Or(err, l.fault(errNotConnected))
	}
	for braked := time.Now().Add(l.Braking); ; time.Sleep(pause) {
		err := stop.Attempt(ctx, stop.Target{Stop: s.stop})
		if errors.Is(err, stop.ErrHung) {
			s.broken.Store(true)
		}
		if err == nil || ctx.Err() != nil || s.broken.Load() || !time.Now().Before(braked) {
			return l.blame(ctx, s, err)
		}
	}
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
