package device

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

// AfterStop runs the on_stop steps. One that fails does not keep the next from running,
// which may be the buzzer that says so. The caller must meanwhile stop each device that is put in doubt.
func (set *Set) AfterStop(ctx context.Context, steps []robotfile.Step, now func() formula.Source) error {
	var failures []error
	for _, step := range steps {
		err := fmt.Errorf("no time was left for %s", step.Name())
		if ctx.Err() == nil {
			err = set.runOnStop(ctx, step, now)
		}
		if err != nil && errors.Is(ctx.Err(), context.Canceled) { // by a stop
			return errors.Join(append(failures, context.Cause(ctx))...)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (set *Set) runOnStop(ctx context.Context, step robotfile.Step, now func() formula.Source) error {
	var c *Connection
	if step.Device != nil {
		c = set.connectionTo(step.Device)
		if s := c.usable(); s == nil || s.unwatched.Load() {
			return c.fault(errNotConnected)
		}
	}
	command, err := step.Resolve(now())
	if err != nil {
		return err
	}
	command.OnStop = true
	kept := set.keepsAny()
	limited, cancel := context.WithTimeout(ctx, command.Lasts+robotfile.OnStopLimit) // which leaves time for the rest
	defer cancel()
	if _, err = set.Run(limited, command, now); err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%s ran out of time: %w", command.Name(), err)
	}
	// Its own deadline, or a fault, has no latch behind it. A person's stop has.
	if c == nil || errors.Is(ctx.Err(), context.Canceled) {
		return err
	}
	if err != nil { // the fault ends a keep, or a wait for a person
		set.Readings.Raise(ending.Of(fmt.Errorf("the on_stop step %s failed: %w", command.Name(), err), ending.DeviceError))
		if command.Lasts > 0 || !command.Operation.Instant || c.usable() == nil { // or its driver has panicked
			c.doubt(stop.ErrPending)
		}
	}
	if doubt, _ := c.state.Get(); kept && err != nil || errors.Is(doubt, stop.ErrPending) {
		select { // for the stop that is coming, which would undo the next step
		case <-time.After(stop.AttemptDeadline):
		case <-ctx.Done():
		}
	}
	return err
}
