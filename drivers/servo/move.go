package servo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/internal/patrol"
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
	var setpoint motion.Pose
	var stream *motion.Stream
	err := a.turn.Do(ctx, func() error {
		if !a.live {
			return errors.New("the arm was told to move before it was enabled; start the run again")
		}
		target := a.target(operation, args)
		if target == nil {
			return fmt.Errorf("the arm cannot %s with %v; `s1edge tools` lists what it can do", operation, args)
		}
		setpoint = a.commanded()
		stream = motion.NewStream(setpoint, target, motion.Limits{Speed: motion.Speed(a.host.Pace.Of(float64(a.speed))), Lead: maxLead})
		return nil
	})
	if err == nil {
		err = a.glide(ctx, stream, setpoint)
	}
	if err == nil {
		err = patrol.Sleep(ctx, settling)
	}
	if err != nil {
		return err
	}
	return a.Refresh(ctx)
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

// glide sends a setpoint for each pulse. The last setpoint stands in for the
// measurement that a stream asks for.
func (a *arm) glide(ctx context.Context, stream *motion.Stream, setpoint motion.Pose) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	began := time.Now()
	for sent := began; !stream.Arrived(setpoint); {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		if time.Since(began) > stream.Timeout() {
			return fmt.Errorf("the move was not sent within %v; the board or its I2C bus is too busy, so look for what loads it", stream.Timeout().Round(time.Second))
		}
		err := a.turn.Do(ctx, func() error {
			now := time.Now()
			// First, so that a servo that has lost its pulses gets no new one.
			if err := a.poll(); err != nil {
				return err
			}
			setpoint, sent = stream.Next(now.Sub(sent), setpoint), now
			return a.send(ctx, setpoint)
		})
		if err != nil {
			return err
		}
		if time.Since(sent) > period { // so that the next setpoint does not come on top of a late one
			ticker.Reset(period)
		}
	}
	return nil
}
