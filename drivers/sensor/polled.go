package sensor

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

const (
	beforeRetry = 50 * time.Millisecond // outlasts a glitch, and a chip's power-on reset
	patience    = 2 * time.Second       // for a measurement and its retry
)

var errHung = fmt.Errorf("no measurement came in %s, so the I2C bus may be held low; check SDA and SCL for a short, and switch the sensors off and on", patience)

// A polled is an open Chip.
type polled struct {
	chip    Chip
	address boards.I2CAddress
	host    driver.Host
	lock    *semaphore.Weighted
	measure Measure // nil until the chip is set up; guarded by lock
}

func newPolled(chip Chip, address boards.I2CAddress, host driver.Host) *polled {
	if address.Bus < 0 {
		address.Bus = host.Header.DefaultI2cBus()
	}
	return &polled{chip: chip, address: address, host: host, lock: semaphore.NewWeighted(1)}
}

func (p *polled) Connect(ctx context.Context) error { return p.Refresh(ctx) }
func (p *polled) Enable(context.Context) error      { return nil }
func (p *polled) Stop(context.Context) error        { return nil }

func (p *polled) Do(_ context.Context, operation string, _ driver.Args) error {
	return fmt.Errorf("a sensor cannot %s", operation)
}

func (p *polled) Watch(ctx context.Context) error {
	for poll.Sleep(ctx, p.chip.Every) == nil {
		p.host.Rest.Nap(ctx, slack/3)
		if err := p.Refresh(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Refresh measures on a goroutine of its own, because nothing interrupts Gobot or the bus.
func (p *polled) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errHung)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() { // here the runtime cannot catch it
			if panicked := recover(); panicked != nil {
				done <- fmt.Errorf("the driver of the %s panicked: %v", p.chip.Title, panicked)
			}
		}()
		done <- p.insist(ctx)
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), errHung) {
		return errHung
	}
	return ctx.Err()
}

func (p *polled) insist(ctx context.Context) error {
	if err := p.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.lock.Release(1)
	err := p.report()
	if err != nil && poll.Sleep(ctx, beforeRetry) == nil {
		err = p.report()
	}
	// Which of these a missing acknowledgement gives depends on the bus's kernel driver.
	for _, silence := range []error{syscall.EREMOTEIO, syscall.ENXIO, syscall.EIO, syscall.ETIMEDOUT} {
		if errors.Is(err, silence) {
			return fmt.Errorf("the %s at %s does not answer (%w); check its power, SDA and SCL, and look for it with `i2cdetect -y -r %d`",
				p.chip.Title, p.address, err, p.address.Bus)
		}
	}
	if err != nil {
		return fmt.Errorf("the %s at %s: %w", p.chip.Title, p.address, err)
	}
	return nil
}

func (p *polled) report() error {
	if p.measure == nil {
		connection, err := p.host.Header.GetI2cConnection(p.address.Address, p.address.Bus)
		if err != nil {
			return err
		}
		measure, err := p.chip.Start(Bus{connection})
		if err != nil {
			return err
		}
		p.measure = measure
	}
	began := time.Now()
	values, err := p.measure()
	var unknown Unknown
	if err != nil && !errors.As(err, &unknown) {
		p.measure = nil
		return err
	}
	samples := make([]driver.Sample, len(p.chip.Readings))
	for i, reading := range p.chip.Readings {
		if samples[i] = (driver.Sample{Name: reading.Name, Age: time.Since(began), Unknown: string(unknown)}); err == nil {
			samples[i].Value = driver.Number(values[i])
		}
	}
	p.host.Report(samples...)
	return nil
}
