package motor

import (
	"context"
	"math"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

const rampPeriod = 20 * time.Millisecond

// Do starts a move, which the runtime ends with Stop. The ramp goes on after Do
// has returned, so that a move may be shorter than its ramp.
func (b *bridge) Do(ctx context.Context, operation string, args driver.Args) error {
	speeds := b.speeds(operation, args)
	for i, speed := range speeds {
		speeds[i] = b.host.Pace.Of(speed)
	}
	if err := b.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.lock.Release(1)
	// Every move starts from rest, so no direction changes under power.
	if err := b.rest(); err != nil {
		return err
	}
	steps := b.rampSteps(speeds)
	err := b.setDirections(speeds)
	if err == nil {
		err = ctx.Err() // that was many writes, and a stop may be waiting by now
	}
	if err == nil {
		err = b.power(speeds, 1/float64(steps))
	}
	if err == nil {
		var ramping context.Context
		ramping, b.endRamp = context.WithCancel(ctx)
		go b.speedUp(ramping, speeds, steps)
	}
	return err
}

// setDirections sets the directions and wakes the bridge, while there is no duty.
func (b *bridge) setDirections(speeds []float64) error {
	for i, speed := range speeds {
		direction, high := "forward", b.channels[i].forward
		if speed == 0 {
			continue
		} else if speed < 0 {
			direction, high = "backward", b.channels[i].backward
		}
		err := b.motors[i].SetDirection(direction)
		if err == nil {
			err = b.confirm(high, 1)
		}
		if err != nil {
			return unreachable("set its direction", err)
		}
	}
	if b.standby == "" {
		return nil
	}
	if err := b.set(b.standby, 1); err != nil {
		return unreachable("wake the bridge", err)
	}
	return nil
}

// rampSteps is the same for all motors, so that a curve keeps its shape.
func (b *bridge) rampSteps(speeds []float64) int {
	var fastest float64
	for _, speed := range speeds {
		fastest = max(fastest, math.Abs(speed))
	}
	return max(1, int(math.Ceil(fastest/b.maxSpeed*float64(b.ramp)/float64(rampPeriod))))
}

// speedUp counts steps and not time, so that a late one makes no jump.
func (b *bridge) speedUp(ctx context.Context, speeds []float64, steps int) {
	for step := 2; step <= steps; step++ {
		if poll.Sleep(ctx, rampPeriod) != nil || b.lock.Acquire(ctx, 1) != nil {
			return
		}
		err := b.power(speeds, float64(step)/float64(steps))
		b.lock.Release(1)
		if err != nil {
			if ctx.Err() == nil {
				b.host.Fault(err)
			}
			return
		}
	}
}

// power gives each motor a share of its speed. It rounds down, to stay under the cap.
func (b *bridge) power(speeds []float64, share float64) error {
	for i, speed := range speeds {
		if err := b.motors[i].SetSpeed(byte(min(math.Abs(speed), b.maxSpeed) * share * math.MaxUint8 / 100)); err != nil {
			return unreachable("set its speed", err)
		}
	}
	return nil
}
