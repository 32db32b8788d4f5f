package motor

import (
	"cmp"
	"context"
	"fmt"
)

// Enable clears whatever a crash left behind. The bridge sleeps until a move.
func (b *bridge) Enable(ctx context.Context) error { return b.Stop(ctx) }

func (b *bridge) Stop(ctx context.Context) error {
	if err := b.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.lock.Release(1)
	return b.rest()
}

// rest cuts the power in three ways, each of which is enough by itself, and so
// tries every pin whichever fails. Gobot's own Off gives up at the first failure,
// and leaves the direction pins as they are.
func (b *bridge) rest() error {
	b.endRamp()
	var failures []error
	if b.standby != "" {
		failures = append(failures, b.set(b.standby, 0))
	}
	for _, channel := range b.channels {
		failures = append(failures, b.endPulse(channel))
	}
	for _, channel := range b.channels {
		failures = append(failures, b.set(channel.forward, 0), b.set(channel.backward, 0))
	}
	if err := cmp.Or(failures...); err != nil {
		return unreachable("switch all of its pins off", err)
	}
	return nil
}

func (b *bridge) set(pin string, level byte) error {
	if err := b.host.Header.DigitalWrite(pin, level); err != nil {
		return err
	}
	return b.confirm(pin, int(level))
}

func (b *bridge) endPulse(channel channelConfig) error {
	if err := b.host.Header.PwmWrite(channel.pwm, 0); err != nil {
		return err
	}
	width, _, err := b.pulse(channel)
	if err == nil && width != 0 {
		return fmt.Errorf("pin %s still puts out a pulse of %s", channel.pwm, width)
	}
	return err
}
