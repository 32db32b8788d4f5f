// Package gpiosim emulates outputs and switches on an emulated board. Its
// methods are safe for concurrent use.
package gpiosim

import (
	"fmt"
	"sync"
	"time"

	"s1edge/boards/boardsim"
)

// An Output is an emulated relay, LED or buzzer. It is off while its pin is not driven.
type Output struct {
	mu      sync.Mutex
	onSince time.Time // zero while it is off
	timesOn int
	longest time.Duration // of the times that are over
	total   time.Duration // likewise
}

// NewOutput wires one to a pin, and provides DEVICE.on, which is 1 or 0.
func NewOutput(board *boardsim.Board, device, pin string, activeLow bool) *Output {
	o, number, offLevel := &Output{}, board.Number(pin), 0
	if activeLow {
		offLevel = 1
	}
	board.Wire(pin, func() (int, bool) { return offLevel, true }) // the resistor that holds it off
	board.Observe(func(event boardsim.Event) {
		if event.Pin == number && !event.PWM {
			o.turn(event.Level != offLevel)
		}
	})
	board.Provide(device+".on", func() float64 { return map[bool]float64{true: 1}[o.On()] })
	board.Provide(device+".seconds_on", func() float64 {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.onSince.IsZero() {
			return o.total.Seconds()
		}
		return (o.total + time.Since(o.onSince)).Seconds()
	})
	return o
}

func (o *Output) turn(on bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch wasOn := !o.onSince.IsZero(); {
	case on && !wasOn:
		o.onSince = time.Now()
		o.timesOn++
	case wasOn && !on:
		o.total += time.Since(o.onSince)
		o.longest, o.onSince = max(o.longest, time.Since(o.onSince)), time.Time{}
	}
}

// On reports whether it is on.
func (o *Output) On() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return !o.onSince.IsZero()
}

// TimesOn counts how often it has come on, however briefly.
func (o *Output) TimesOn() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.timesOn
}

// LongestOn is the longest that it has been on without a break.
func (o *Output) LongestOn() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.onSince.IsZero() {
		return o.longest
	}
	return max(o.longest, time.Since(o.onSince))
}

// World implements driver.Attachment.
func (o *Output) World() string {
	state := map[bool]string{true: "on", false: "off"}[o.On()]
	if o.TimesOn() == 0 {
		return state + ", and never on"
	}
	return fmt.Sprintf("%s; its longest time on was %s", state, o.LongestOn().Round(10*time.Millisecond))
}
