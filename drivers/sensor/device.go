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
	beforeRetry    = 50 * time.Millisecond // outlasts a glitch, and a chip's power-on reset
	measureTimeout = 2 * time.Second       // for a measurement and its retry
)

var errHung = fmt.Errorf("no measurement came in %s, so the I2C bus may be held low; check SDA and SCL for a short, and switch the sensors off and on", measureTimeout)

// A device is an open Chip.
type device struct {
	chip    Chip
	address boards.I2CAddress
	host    driver.Host
	lock    *semaphore.Weighted
	measure Measure // nil until the chip is set up; guarded by lock
}

func newDevice(chip Chip, address boards.I2CAddress, host driver.Host) *device {
	if address.Bus < 0 {
		address.Bus = host.Header.DefaultI2cBus()
	}
	return &device{chip: chip, address: address, host: host, lock: semaphore.NewWeighted(1)}
}

func (d *device) Connect(ctx context.Context) error { return d.Refresh(ctx) }
func (d *device) Enable(context.Context) error      { return nil }
func (d *device) Stop(context.Context) error        { return nil }

func (d *device) Do(_ context.Context, operation string, _ driver.Args) error {
	return fmt.Errorf("a sensor cannot %s", operation)
}

func (d *device) Watch(ctx context.Context) error {
	for poll.Sleep(ctx, d.chip.Every) == nil {
		d.host.Rest.Nap(ctx, slack/3)
		if err := d.Refresh(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Refresh measures on a goroutine of its own, because nothing interrupts Gobot or the bus.
func (d *device) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, measureTimeout, errHung)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() { // here the runtime cannot catch it
			if panicked := recover(); panicked != nil {
				done <- fmt.Errorf("the driver of the %s panicked: %v", d.chip.Title, panicked)
			}
		}()
		done <- d.measureWithRetry(ctx)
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

func (d *device) measureWithRetry(ctx context.Context) error {
	if err := d.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.lock.Release(1)
	err := d.report()
	if err != nil && poll.Sleep(ctx, beforeRetry) == nil {
		err = d.report()
	}
	// Which of these a missing acknowledgement gives depends on the bus's kernel driver.
	for _, silence := range []error{syscall.EREMOTEIO, syscall.ENXIO, syscall.EIO, syscall.ETIMEDOUT} {
		if errors.Is(err, silence) {
			return fmt.Errorf("the %s at %s does not answer (%w); check its power, SDA and SCL, and look for it with `i2cdetect -y -r %d`",
				d.chip.Title, d.address, err, d.address.Bus)
		}
	}
	if err != nil {
		return fmt.Errorf("the %s at %s: %w", d.chip.Title, d.address, err)
	}
	return nil
}

func (d *device) report() error {
	if d.measure == nil {
		connection, err := d.host.Header.GetI2cConnection(d.address.Address, d.address.Bus)
		if err != nil {
			return err
		}
		measure, err := d.chip.Start(Bus{connection})
		if err != nil {
			return err
		}
		d.measure = measure
	}
	began := time.Now()
	values, err := d.measure()
	unknown, works := errors.AsType[Unknown](err)
	if err != nil && !works {
		d.measure = nil
		return err
	}
	samples := make([]driver.Sample, len(d.chip.Readings))
	for i, reading := range d.chip.Readings {
		if samples[i] = (driver.Sample{Name: reading.Name, Age: time.Since(began), Unknown: string(unknown)}); err == nil {
			samples[i].Value = driver.Number(values[i])
		}
	}
	d.host.Report(samples...)
	return nil
}
