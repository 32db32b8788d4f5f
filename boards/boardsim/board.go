// Package boardsim emulates a board's pins, PWM channels and I2C buses, for
// emulated devices to be attached to.
//
// Like a Raspberry Pi's own kernel, it leaves an output as it was when its
// process lets go of it. It starts no goroutine, so it runs in testing/synctest.
package boardsim

import (
	"maps"
	"slices"
	"sync"
	"time"

	"s1edge/boards"
)

// A Board is an emulated board. Its methods are safe for concurrent use, and
// those that take a pin panic if there is no such pin.
type Board struct {
	boards.Board

	mu         sync.Mutex
	pins       map[int]*pinState
	chips      map[boards.I2CAddress]Chip
	quantities map[string]func() float64
	observers  map[*func(Event)]bool
	events     []Event
	failure    error
	required   []func()
}

type pinState struct {
	owner         *Process
	driven        bool
	level         int
	pull          boards.Mode
	wire          func() (level int, connected bool)
	width, period time.Duration
}

// A Chip is an emulated I2C device. An error from it is a missing acknowledgement.
type Chip interface {
	Write(data []byte) error
	Read(into []byte) error
}

// An Event is something that a process put out.
type Event struct {
	At  time.Time
	Pin int // its place on the header; 0 for I2C

	PWM           bool
	Level         int           // of a GPIO
	Width, Period time.Duration // of a PWM channel

	I2C   boards.I2CAddress
	Bytes []byte // written to it
}

// New returns a board that has just been switched on.
func New(board boards.Board) *Board {
	b := &Board{
		Board: board, pins: map[int]*pinState{}, chips: map[boards.I2CAddress]Chip{},
		quantities: map[string]func() float64{}, observers: map[*func(Event)]bool{},
	}
	for _, pin := range board.Pins {
		b.pins[pin.Number] = &pinState{}
	}
	return b
}

// Number returns the place of a pin that is written as in a robot file.
func (b *Board) Number(pin string) int {
	found, err := b.Pin(pin)
	if err != nil {
		panic(err)
	}
	return found.Number
}

func (b *Board) lock() (unlock func()) {
	b.mu.Lock()
	return b.mu.Unlock
}

// Output returns the level that a pin puts out, if it is driven.
func (b *Board) Output(pin string) (level int, driven bool) {
	defer b.lock()()
	state := b.pins[b.Number(pin)]
	return state.level, state.driven
}

// Pulse returns what a pin's PWM channel puts out.
func (b *Board) Pulse(pin string) (width, period time.Duration) {
	defer b.lock()()
	state := b.pins[b.Number(pin)]
	return state.width, state.period
}

// Wire connects something to an input. While it is not connected, as with an
// open switch, the pin reads as it is pulled.
func (b *Board) Wire(pin string, wire func() (level int, connected bool)) {
	defer b.lock()()
	b.pins[b.Number(pin)].wire = wire
}

// Plug puts a chip on a bus, or takes it off if chip is nil. A negative bus is
// the board's own. It returns the address as events give it.
func (b *Board) Plug(address boards.I2CAddress, chip Chip) boards.I2CAddress {
	defer b.lock()()
	if address.Bus < 0 {
		address.Bus = b.I2CBus
	}
	b.chips[address] = chip
	return address
}

// Provide lets other emulated devices see a quantity of one's world, such as
// how far the wheels have gone.
func (b *Board) Provide(name string, quantity func() float64) {
	defer b.lock()()
	b.quantities[name] = quantity
}

// Require has Complete call missing if no device provides a quantity.
func (b *Board) Require(name string, missing func(provided []string)) {
	b.required = append(b.required, func() {
		if b.quantities[name] == nil {
			missing(slices.Sorted(maps.Keys(b.quantities)))
		}
	})
}

// Complete says that every device has been attached.
func (b *Board) Complete() {
	for _, check := range b.required {
		check()
	}
}

// Quantity returns one that has been provided.
func (b *Board) Quantity(name string) (float64, bool) {
	b.mu.Lock()
	quantity := b.quantities[name]
	b.mu.Unlock()
	if quantity == nil {
		return 0, false
	}
	return quantity(), true
}

// Fail makes every use of a pin or a bus fail, or with nil work again.
func (b *Board) Fail(err error) {
	defer b.lock()()
	b.failure = err
}

// Observe calls see after each event, before the call that caused it returns,
// until stop is called. see may use the board.
func (b *Board) Observe(see func(Event)) (stop func()) {
	defer b.lock()()
	b.observers[&see] = true
	return func() {
		defer b.lock()()
		delete(b.observers, &see)
	}
}

// Events returns the latest events, oldest first: 20,000 or more.
func (b *Board) Events() []Event {
	defer b.lock()()
	return slices.Clone(b.events)
}

func (b *Board) record(event Event) {
	const kept = 20_000
	b.mu.Lock()
	event.At = time.Now()
	if b.events = append(b.events, event); len(b.events) > 2*kept {
		b.events = slices.Clone(b.events[kept:])
	}
	observers := slices.Collect(maps.Keys(b.observers))
	b.mu.Unlock()
	for _, see := range observers {
		(*see)(event)
	}
}
