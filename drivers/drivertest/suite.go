// Package drivertest holds a driver to its part of the safety contract. Every
// driver passes it, against its emulator and in virtual time.
package drivertest

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
)

// A Subject is a driver, and how to tell what its device is doing.
type Subject struct {
	Driver driver.Driver
	// File is YAML with the device's section under `device:`, and under `sim:` its emulator's.
	File string
	// Operation, with Args, keeps the device at work for a second or more. It is
	// empty for a device that only reads.
	Operation string
	Args      driver.Args
	// AtWork reports whether the emulated device is doing what a stop must end.
	AtWork func(*Bench) bool
	// Coasts is how long it may stay so after a confirmed stop, if it gives no feedback.
	Coasts time.Duration
	// Prepare, if set, adds to the Host.
	Prepare func(*driver.Host)
}

// The runtime's terms for a stop.
const (
	attemptDeadline = 500 * time.Millisecond
	stopTimeout     = 5 * time.Second
)

// Run runs the suite.
func Run(t *testing.T, subject Subject) {
	checks := map[string]func(*Bench){
		"opening moves nothing, and readings stay fresh": (*Bench).checkOpening,
		"a stop from a fresh process moves nothing":      (*Bench).checkStopAtRest,
		"a device that is lost shows":                    (*Bench).checkLoss,
	}
	if subject.Operation != "" {
		checks["a stop in mid-operation"] = (*Bench).checkStop
		checks["a stop from a fresh process, in mid-operation"] = (*Bench).checkTakeover
		checks["a cancelled operation starts nothing"] = (*Bench).checkCancelled
		checks["out of reach, nothing is a success"] = (*Bench).checkFault
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { check(newBench(t, subject)) }) })
	}
}

func (b *Bench) atWork() bool { return b.subject.AtWork != nil && b.subject.AtWork(b) }

// staysAtRest fails if the device is seen at work before leave is called.
func (b *Bench) staysAtRest(when string) (leave func()) {
	left := make(chan struct{})
	go func() {
		for seen := false; ; {
			if !seen && b.atWork() {
				seen = true
				b.t.Errorf("the device is at work %s", when)
			}
			select {
			case <-time.After(time.Millisecond):
			case left <- struct{}{}:
				return
			case <-b.t.Context().Done():
				return
			}
		}
	}()
	return func() {
		time.Sleep(2 * time.Second)
		<-left
	}
}

// stop insists, as the runtime does.
func (p *process) stop() (err error) {
	for began := time.Now(); time.Since(began) < stopTimeout; time.Sleep(20 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), attemptDeadline)
		err = p.Stop(ctx)
		if cancel(); err == nil {
			break
		}
	}
	return err
}

// setToWork returns once the operation is well under way.
func (b *Bench) setToWork(ctx context.Context, p *process) <-chan error {
	b.t.Helper()
	returned := make(chan error, 1)
	go func() { returned <- p.Do(ctx, b.subject.Operation, b.subject.Args) }()
	if time.Sleep(500 * time.Millisecond); !b.atWork() {
		b.t.Fatalf("%s has not set the device to work", b.subject.Operation)
	}
	return returned
}

func (b *Bench) checkOpening() {
	defer b.staysAtRest("after it was opened")()
	p := b.start()
	for range 20 {
		if unknown, fault := p.state(b.spec.Readings); len(unknown) > 0 || fault != nil {
			b.t.Fatalf("unknown readings: %q; fault: %v", unknown, fault)
		}
		time.Sleep(250 * time.Millisecond)
	}
	if b.spec.Stop == "" {
		b.t.Error("the Spec does not say what a stop does")
	}
}

func (b *Bench) checkStopAtRest() {
	defer b.staysAtRest("after a stop")()
	p := b.open()
	b.must("Stop", p.stop())
	b.must("a second Stop", p.stop())
}

func (b *Bench) checkStop() {
	p := b.start()
	permit, revoke := context.WithCancel(p.ctx)
	returned := b.setToWork(permit, p)
	revoke()
	b.must("Stop", p.stop())
	time.Sleep(b.subject.Coasts)
	b.staysAtRest("after a confirmed stop")()
	select {
	case err := <-returned:
		if err != nil && !errors.Is(err, context.Canceled) {
			b.t.Errorf("a cancelled Do returned %v", err)
		}
	default:
		b.t.Error("a cancelled Do has not returned")
	}
	// A person may lift the stop.
	defer b.staysAtRest("after it was enabled again")()
	b.must("Enable after a stop", p.Enable(p.ctx))
}

func (b *Bench) checkTakeover() {
	lost := b.start()
	b.setToWork(lost.ctx, lost)
	lost.kill()
	b.must("Stop", b.open().stop())
	time.Sleep(b.subject.Coasts)
	b.staysAtRest("after a confirmed stop")()
}

func (b *Bench) checkCancelled() {
	p := b.start()
	defer b.staysAtRest("on a cancelled context")()
	permit, revoke := context.WithCancel(p.ctx)
	revoke()
	if err := p.Do(permit, b.subject.Operation, b.subject.Args); !errors.Is(err, context.Canceled) {
		b.t.Errorf("Do returned %v", err)
	}
}

func (b *Bench) checkLoss() {
	p := b.start()
	b.disconnect()
	time.Sleep(stopTimeout)
	unknown, fault := p.state(b.spec.Readings)
	if len(unknown) < len(b.spec.Readings) && fault == nil {
		b.t.Errorf("there is no fault, and only %q of its readings are unknown", unknown)
	}
}

func (b *Bench) checkFault() {
	p := b.start()
	b.disconnect()
	if p.Do(p.ctx, b.subject.Operation, b.subject.Args) == nil {
		b.t.Error("an operation succeeded")
	}
	if p.stop() == nil {
		b.t.Error("a stop was confirmed")
	}
}
