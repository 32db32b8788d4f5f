package motor

import (
	"context"
	"fmt"
	"math"
	"time"

	gobot "gobot.io/x/gobot/v2/drivers/gpio"
	"golang.org/x/sync/semaphore"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

const (
	pollPeriod = 100 * time.Millisecond
	maxAge     = 500 * time.Millisecond
)

// A bridge is an H-bridge with one motor or two.
type bridge struct {
	*config
	host   driver.Host
	motors []*gobot.MotorDriver // one for each channel

	lock    *semaphore.Weighted // keeps a write from following the stop that cancelled it
	endRamp context.CancelFunc  // guarded by lock
}

func newBridge(c *config, host driver.Host) *bridge {
	b := &bridge{config: c, host: host, lock: semaphore.NewWeighted(1), endRamp: func() {}}
	for _, channel := range c.channels {
		b.motors = append(b.motors, gobot.NewMotorDriver(host.Header, channel.pwm,
			gobot.WithMotorAnalog(), gobot.WithMotorForwardPin(channel.forward), gobot.WithMotorBackwardPin(channel.backward)))
	}
	return b
}

func (b *bridge) Connect(ctx context.Context) error { return b.Refresh(ctx) }

func (b *bridge) Watch(ctx context.Context) error { return poll.Every(ctx, pollPeriod, b.Refresh) }

func (b *bridge) Refresh(ctx context.Context) error {
	if err := b.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.lock.Release(1)
	samples := make([]driver.Sample, len(b.channels))
	for i, channel := range b.channels {
		duty, err := b.duty(channel)
		if err != nil {
			return unreachable("read its pins back", err)
		}
		samples[i] = driver.Sample{Name: channel.reading, Value: driver.Number(duty)}
	}
	b.host.Report(samples...)
	return nil
}

// duty is what a channel's pins put out, in percent, and negative for backward.
func (b *bridge) duty(channel channelConfig) (float64, error) {
	width, period, err := b.pulse(channel)
	if err != nil || width == 0 {
		return 0, err
	}
	forward, err := b.host.Header.DigitalRead(channel.forward)
	if err != nil {
		return 0, err
	}
	backward, err := b.host.Header.DigitalRead(channel.backward)
	return math.Round(100 * float64(forward-backward) * float64(width) / float64(period)), err
}

func (b *bridge) pulse(channel channelConfig) (width, period time.Duration, err error) {
	pwm, err := b.host.Header.PWM(channel.pwm)
	if err != nil {
		return 0, 0, err
	}
	return pwm.Pulse()
}

// confirm reads a pin back.
func (b *bridge) confirm(pin string, want int) error {
	level, err := b.host.Header.DigitalRead(pin)
	if err == nil && level != want {
		return fmt.Errorf("pin %s was set to %d, and reads back as %d", pin, want, level)
	}
	return err
}

func unreachable(attempt string, err error) error {
	return fmt.Errorf("cannot %s: %w; a pin may be shorted or in other use, so cut the motors' power, then check the wiring and `board:`", attempt, err)
}
