// Package boards is the computers that s1edge runs on: which pins their headers
// have, and the way to those pins through Gobot.
package boards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Board is a table of one kind of computer.
type Board struct {
	Name   string // as a robot file's `board:` gives it
	Title  string
	Pins   []Pin // those of its header that can be GPIOs
	I2CBus int   // the one on pins 3 and 5; -1 if it has none
	// I2CFix says how to turn that bus on.
	I2CFix string
	// TakenI2C lists the addresses that the board uses itself.
	TakenI2C []I2CAddress

	FixedPulls bool // its pull resistors are set at boot, and a program cannot change them
}

// A Pin is one pin of a header.
type Pin struct {
	Number int    // its place on the header
	Name   string // the chip's name for it, such as GPIO17
	Chip   string // the GPIO chip's label; its number changes with the kernel
	Line   int
	PWM    PWMChannel // zero if it has none
}

// A PWMChannel is a hardware PWM output. Two pins may share one.
type PWMChannel struct {
	Device  string // the end of the name of the PWM chip's device
	Channel int
	Fix     string // how to turn it on
	Steps   int    // that it divides a period into; 0 if they are too fine to matter
}

// Nearest returns the width that the channel puts out when it is asked for one.
func (c PWMChannel) Nearest(width, period time.Duration) time.Duration {
	steps := time.Duration(c.Steps)
	if steps == 0 || period == 0 {
		return width
	}
	return (width*steps + period/2) / period * period / steps
}

// An I2CAddress is one device's place on a bus.
type I2CAddress struct{ Bus, Address int }

func (a I2CAddress) String() string { return fmt.Sprintf("0x%02x on I2C bus %d", a.Address, a.Bus) }

func (p Pin) String() string { return fmt.Sprintf("pin %d (%s)", p.Number, p.Name) }

// All lists the boards.
func All() []Board { return slices.Concat(raspberryPis(), jetsons(), []Board{Host()}) }

// Host is a plain Linux computer, which has no header.
func Host() Board { return Board{Name: "host", Title: "plain Linux host", I2CBus: -1} }

// Named returns the board of that name.
func Named(name string) (Board, bool) {
	for _, board := range All() {
		if board.Name == name {
			return board, true
		}
	}
	return Board{}, false
}

// Pin finds a pin by its place on the header, as in 11, or by its name, as in GPIO17.
func (b Board) Pin(text string) (Pin, error) {
	written := strings.ToUpper(strings.ReplaceAll(text, " ", ""))
	written = strings.Replace(strings.TrimPrefix(written, "PIN"), "BCM", "GPIO", 1)
	number, err := strconv.Atoi(written)
	for _, pin := range b.Pins {
		if err == nil && pin.Number == number || strings.EqualFold(pin.Name, written) {
			return pin, nil
		}
	}
	if len(b.Pins) == 0 {
		return Pin{}, fmt.Errorf("a %s has no pin %q, nor any other; set `board:` to the board that this robot runs on", b.Title, text)
	}
	fix := fmt.Sprintf("write its place on the header, as in %d, or its name, as in %s", b.Pins[len(b.Pins)-1].Number, b.Pins[len(b.Pins)-1].Name)
	if at := slices.IndexFunc(b.Pins, func(pin Pin) bool { return pin.Name == fmt.Sprint("GPIO", number) }); err == nil && at >= 0 {
		fix = fmt.Sprintf("a bare number is a place on the header, so for %s write that, or %d", b.Pins[at].Name, b.Pins[at].Number)
	}
	return Pin{}, fmt.Errorf("the %s has no GPIO at pin %q; %s", b.Title, text, fix)
}

// PWMPin is Pin for one that must have hardware PWM.
func (b Board) PWMPin(text string) (Pin, error) {
	pin, err := b.Pin(text)
	if err != nil || pin.PWM.Device != "" {
		return pin, err
	}
	var able []string
	for _, other := range b.Pins {
		if other.PWM.Device != "" {
			able = append(able, other.String())
		}
	}
	return pin, fmt.Errorf("%s of the %s cannot do PWM; use %s", pin, b.Title, strings.Join(able, " or "))
}
