package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/robotfile"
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

// Run carries out one command, to its natural end, its `until` or its `lasts`. now is what an `until` reads.
func (set *Set) Run(ctx context.Context, command robotfile.Command, now func() formula.Source) (timeUp bool, err error) {
	running, end := context.WithCancelCause(ctx)
	defer func() {
		timeUp = errors.Is(context.Cause(running), errTimeUp)
		end(nil)
	}()
	if command.Until != nil {
		defer set.watchUntil(running, end, command, now)()
	}
	if running.Err() != nil { // as when the `until` holds already
		err := causeOf(ctx, running)
		if err == nil && command.Device != nil && command.Lasts > 0 { // a pulse ends off, even if an earlier step left it on
			return false, set.connectionTo(command.Device).halt(ctx)
		}
		return false, err
	}
	began, attended := time.Now(), command.Operation.Attended
	endInTime := func() *time.Timer { return time.AfterFunc(command.Lasts-time.Since(began), func() { end(errTimeUp) }) }
	if attended {
		defer endInTime().Stop()
	}
	if command.Device != nil {
		if err := set.connectionTo(command.Device).do(ctx, running, command); err != nil || (command.Lasts == 0 || attended) && running.Err() == nil {
			return false, err
		}
	}
	if command.Lasts > 0 && !attended {
		defer endInTime().Stop()
	}
	<-running.Done()
	if err := causeOf(ctx, running); err != nil || command.Device == nil {
		return false, err // and the latch stops every device
	}
	return false, set.connectionTo(command.Device).halt(ctx)
}

// Remarks returns what the drivers have had to say of their steps since it was last called.
func (set *Set) Remarks() (text string) {
	for _, c := range set.Connections {
		if remark := c.remark.Swap(nil); remark != nil {
			text += fmt.Sprintf(" (%s: %s)", c.Name, *remark)
		}
	}
	return text
}

// do returns nil if the operation ended well, or was cut short because running is done.
func (c *Connection) do(ctx, running context.Context, command robotfile.Command) error {
	limit := deadline{after: command.Lasts, fault: fmt.Errorf("%s was not confirmed within the %s that it lasts", command.Operation.Name, command.Lasts)}
	switch {
	case command.Operation.Attended:
		limit = deadline{} // running ends on time
	case command.Lasts == 0 && command.Operation.Instant && command.Operation.Timeout == 0:
		limit = c.usualDeadline()
	case command.Lasts == 0:
		limit.after = time.Duration(float64(command.Operation.Timeout) / c.set.Pace.Of(1))
		limit.fault = fmt.Errorf("its driver has not ended %s in %s; check the device, and restart s1edge", command.Operation.Name, limit.after.Round(time.Second))
	}
	s := c.usable()
	if s == nil {
		return cmp.Or(ctx.Err(), c.fault(errNotConnected))
	}
	if limited := c.Keeps > 0 && command.Operation.Effect == driver.Switches; limited && command.OnStop {
		defer c.onStopLimit.renew(c.Keeps, c.expireKeep) // afterwards, since a stop may be under way
	} else if limited {
		c.renewKeep()
	}
	calling, cancel := context.WithCancel(running) // it ends with the step at the latest
	if limit.cancel = cancel; command.OnStop {     // its fault has no latch left to trip, so a doubt brings the stop
		limit.cancel = func() { cancel(); c.doubt(stop.ErrPending) }
	}
	err := s.call(running, limit, func(d driver.Device) error {
		if err := running.Err(); err != nil {
			return err
		}
		return d.Do(calling, command.Operation.Name, command.Args)
	})
	// Any other error is a fault, even if the step was ending anyway.
	gaveWay := running.Err() != nil && (errors.Is(err, running.Err()) || errors.Is(err, context.Cause(running)))
	if ctx.Err() != nil && (err == nil || !errors.Is(err, limit.fault)) {
		c.noteOvertaken(gaveWay)
	}
	if gaveWay {
		return nil
	}
	return c.noteFailure(ctx, s, err)
}

func (set *Set) connectionTo(d *robotfile.Device) *Connection {
	return set.Connections[slices.IndexFunc(set.Connections, func(c *Connection) bool { return c.Device == d })]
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
func (c *Connection) halt(ctx context.Context) error {
	const pause = 20 * time.Millisecond
	s := c.usable()
	if err := ctx.Err(); err != nil || s == nil {
		return cmp.Or(err, c.fault(errNotConnected))
	}
	for braked := time.Now().Add(c.Braking); ; time.Sleep(pause) {
		err := stop.Attempt(ctx, stop.Target{Stop: s.stop})
		if errors.Is(err, stop.ErrHung) {
			s.broken.Store(true)
		}
		if err == nil || ctx.Err() != nil || s.broken.Load() || !time.Now().Before(braked) {
			return c.noteFailure(ctx, s, err)
		}
	}
}

// reached returns errStepOver if the command's `until` holds.
func reached(command robotfile.Command, now formula.Source) error {
	holds, err := command.Until.Holds(now)
	if err != nil {
		return ending.Because(ending.DeviceError, "cannot tell when to end %s: %v", command.Name(), err)
	}
	if holds {
		return errStepOver
	}
	return nil
}

// watchUntil ends a step when its `until` holds or is unknown. It looks at once
// and at each reading as it comes, so a mark that passes in an instant is seen.
func (set *Set) watchUntil(running context.Context, end context.CancelCauseFunc, command robotfile.Command, now func() formula.Source) (leave func()) {
	check := func() {
		if err := ending.Catch(func() error { return reached(command, now()) }); err != nil {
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
	return set.Readings.Listen(check)
}
