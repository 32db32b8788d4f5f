package servo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/internal/poll"
)

const (
	// maxSpeed, in degrees per second, is one that common servos keep up with,
	// and keeps each setpoint within maxLead of the one before, or one step of a coarse pin.
	maxSpeed                = 180
	maxLead  motion.Degrees = 4
	// settling is the time that the servos are given to catch up at the end of a move.
	settling = 200 * time.Millisecond
)

// Do returns nil once the last pulses have been read back. That is all that can be known.
func (a *arm) Do(ctx context.Context, operation string, args driver.Args) error {
	move, err := a.plan(ctx, operation, args)
	if err == nil {
		err = motion.Executor{Use: a.use, Period: period, OpenLoop: true}.Run(ctx, move)
	}
	if errors.Is(err, motion.ErrTimeout) {
		return fmt.Errorf("the move was not sent within %v; the board or its I2C bus is too busy, so look for what loads it", move.Timeout().Round(time.Second))
	}
	if err == nil {
		err = poll.Sleep(ctx, settling)
	}
	if err != nil {
		return err
	}
	return a.Refresh(ctx)
}

func (a *arm) plan(ctx context.Context, operation string, args driver.Args) (move motion.Move, err error) {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		return move, err
	}
	defer a.lock.Release(1)
	if !a.live {
		return move, errors.New("the arm was told to move before it was enabled; start the run again")
	}
	target := a.target(operation, args)
	if target == nil {
		return move, fmt.Errorf("the arm cannot %s with %v; `s1edge tools` lists what it can do", operation, args)
	}
	// The last setpoint but one is within the lead of the target, so the move ends as the last is sent.
	limits := motion.Limits{Speed: motion.Speed(a.host.Pace.Of(float64(a.speed))), Lead: maxLead, Tolerance: maxLead}
	return motion.Move{From: a.commanded(), To: target, Limits: limits}, nil
}

func (a *arm) target(operation string, args driver.Args) motion.Pose {
	switch operation {
	case "move":
		return a.poses[args["pose"].Text]
	case "retreat":
		return a.poses[a.poses.Nearest(a.commanded(), a.retreatTo)]
	case "grip":
		return a.jaws["closed"]
	case "release":
		return a.jaws["open"]
	}
	return nil
}

// use lends the arm to the executor as its motion.Servos.
func (a *arm) use(ctx context.Context, step func(motion.Servos) error) error {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.lock.Release(1)
	return step(a)
}

// Measure reads the pulses back, so that a servo that has lost its own gets no new one.
func (a *arm) Measure() (motion.Pose, error) {
	err := a.poll()
	return a.commanded(), err
}

// Settled cannot be measured. Do waits for the settling time instead.
func (*arm) Settled(motion.Pose) bool { return true }

// Send gives new pulses to the joints in setpoint.
func (a *arm) Send(ctx context.Context, setpoint motion.Pose) error {
	for i, j := range a.joints {
		angle, set := setpoint[j.name]
		if !set || j.width(angle) == a.widths[i] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.outputs.write(j, j.width(angle)); err != nil {
			return err
		}
		a.widths[i] = j.width(angle)
	}
	return nil
}
