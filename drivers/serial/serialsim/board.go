// Package serialsim emulates a microcontroller that takes a line of text per
// command, from the protocol that a robot file declares for it.
//
// It is as unkind as a plain sketch is. It has no watchdog, so it keeps going
// when the host goes away. It keeps half a line for as long as it takes the rest
// to come, and eats what is sent while it starts. It replies in order, except
// for operations that take time, and a stop ends those without their reply.
//
// The world is computed from time.Now whenever it is looked at, and no goroutine
// outlives Serve, so it runs in testing/synctest as it does on a pty. Every
// method is safe for concurrent use. Those that take a reading's name panic if
// the board has no such reading, which is a mistake in a test.
package serialsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/lines"
	"s1edge/drivers/serial/internal/protocol"
)

// A Config describes a board. The driver makes one from a robot file.
type Config struct {
	Protocol   *protocol.Protocol
	Boot       time.Duration        // how long it takes to start, from the first Serve
	Banner     string               // what it says once it has started, if anything
	Error      string               // what it says to an unknown line, if anything
	Sensors    map[string]Sensor    // one for each reading
	Operations map[string]Behaviour // one for each operation
	Stop       Behaviour
	Parts      []string // what waits in a sorter, in order
	Count      string   // the reading that says how many parts wait, if any
}

// A Behaviour is what a command does.
type Behaviour struct {
	Reply  protocol.Template            // empty if there is none
	Prints []string                     // ahead of the reply
	Takes  time.Duration                // until it replies
	Sets   map[string]protocol.Template // readings, as it replies
	Rates  map[string]Rate              // readings, for as long as it runs
	Passes string                       // where the first part goes as it replies, if anywhere
}

// A Rate is how fast an operation changes a reading.
type Rate struct {
	PerSecond float64
	Times     string // an argument that multiplies it, if any
}

// A Board is an emulated board. It is a driver.Emulator.
type Board struct {
	config Config
	wake   emulation.Wakeup

	mu       sync.Mutex // never held during I/O or a call to an observer
	now      time.Time  // the moment that the state below is for
	values   map[string]driver.Value
	running  map[string]*activity // by operation
	powered  bool
	startsAt time.Time // zero unless it is starting
	splitter lines.Splitter
	outbox   []output
	streamAt map[string]time.Time // when each unsolicited reading is next sent
	wentTo   []string             // the place of each part that has been passed on

	faults faults
	log    emulation.Log[Line]
}

// An activity is an operation that is under way.
type activity struct {
	*protocol.Operation
	Behaviour
	args    driver.Args
	line    string
	replyAt time.Time // zero once it has replied
}

// New returns a board at rest.
func New(config Config) *Board {
	b := &Board{
		config: config, wake: make(emulation.Wakeup, 1), now: time.Now(),
		values: map[string]driver.Value{}, running: map[string]*activity{}, streamAt: map[string]time.Time{},
	}
	for name, sensor := range config.Sensors {
		b.values[name] = sensor.Start
	}
	b.count()
	return b
}

// Moving reports whether an operation that moves is under way, whatever its arguments.
func (b *Board) Moving() bool {
	defer b.lock()()
	for _, a := range b.running {
		if a.Effect == driver.Moves {
			return true
		}
	}
	return false
}

// Reading returns a reading's true value, before it is rounded to fit its line.
func (b *Board) Reading(name string) driver.Value {
	defer b.lock()()
	return b.values[b.reading(name).Name]
}

// SetReading changes a reading, as when a bumper is pressed.
func (b *Board) SetReading(name string, value driver.Value) {
	defer b.lock()()
	r := b.reading(name)
	converted, valid := value.As(r.Kind)
	if !valid {
		panic(fmt.Sprintf("serialsim: %s is %s, not %q", name, r.Kind, value))
	}
	b.values[name], b.streamAt[name] = converted, b.now
	b.wake.Send()
}

// World says in a line what the board is doing, and what it measures.
func (b *Board) World() string {
	defer b.lock()()
	var doing, measured []string
	for _, name := range slices.Sorted(maps.Keys(b.running)) {
		doing = append(doing, fmt.Sprintf("running %q", b.running[name].line))
	}
	if len(doing) == 0 {
		doing = []string{"at rest"}
	}
	for _, r := range b.config.Protocol.Readings {
		value := b.values[r.Name]
		measured = append(measured, r.Name+" "+rounded(value, 1).String())
	}
	world := strings.Join(append(doing, measured...), ", ") + b.whereParts()
	if len(measured) > 0 && b.changesNothing() {
		world += " (no operation changes a reading; say how they do under `sim:`)"
	}
	return world
}

func (b *Board) changesNothing() bool {
	for _, behaviour := range b.config.Operations {
		if len(behaviour.Sets)+len(behaviour.Rates) > 0 || behaviour.Passes != "" {
			return false
		}
	}
	return true
}

func (b *Board) reading(name string) *protocol.Reading {
	for _, r := range b.config.Protocol.Readings {
		if r.Name == name {
			return r
		}
	}
	panic(fmt.Sprintf("serialsim: the board has no reading %q", name))
}

// lock takes the mutex and brings the world up to now. It returns the unlock.
func (b *Board) lock() func() {
	b.mu.Lock()
	now := time.Now()
	for a := b.nextToReply(); a != nil && !a.replyAt.After(now); a = b.nextToReply() {
		b.drift(a.replyAt)
		b.reply(b.finish(a))
	}
	b.drift(now)
	if !b.startsAt.IsZero() && !b.startsAt.After(now) {
		b.startsAt = time.Time{}
		b.say(b.config.Banner)
	}
	return b.mu.Unlock
}

func (b *Board) nextToReply() (next *activity) {
	for _, a := range b.running {
		if !a.replyAt.IsZero() && (next == nil || a.replyAt.Before(next.replyAt)) {
			next = a
		}
	}
	return next
}

// drift moves the readings on, at the rates of what is running.
func (b *Board) drift(to time.Time) {
	for _, a := range b.running {
		for name, rate := range a.Rates {
			change := rate.PerSecond * to.Sub(b.now).Seconds()
			if rate.Times != "" {
				change *= a.args[rate.Times].Number
			}
			sensor := b.config.Sensors[name]
			b.values[name] = driver.Number(min(max(b.values[name].Number+change, sensor.Min), sensor.Max))
		}
	}
	b.now = to
}

// finish brings an operation to its reply. One that lasts goes on afterwards.
func (b *Board) finish(a *activity) (reply string) {
	if a.replyAt = (time.Time{}); a.Lasts == 0 {
		delete(b.running, a.Name)
	}
	return b.apply(a.Behaviour, a.args)
}

func (b *Board) apply(behaviour Behaviour, args driver.Args) (reply string) {
	arg := func(name string) string { return args[name].String() }
	for name, text := range behaviour.Sets {
		if value, valid := driver.Text(text.Fill(arg)).As(b.reading(name).Kind); valid {
			b.values[name], b.streamAt[name] = value, b.now
		}
	}
	b.pass(behaviour.Passes)
	b.say(strings.Join(behaviour.Prints, "\r\n"))
	return behaviour.Reply.Fill(arg)
}
