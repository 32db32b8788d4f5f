// Package grblsim emulates a three-axis machine under GRBL 1.1h: the protocol,
// the planner's speed ramps, and a tool above a workpiece. It knows where the
// tool really is, which the firmware does not until it has homed.
//
// It follows recordings of the firmware, except in homing, which follows the
// firmware's source. It has no arcs, probing cycles, coolant or overrides.
package grblsim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"s1edge/drivers/internal/emulation"
)

// A Point is x, y and z, in mm.
type Point [3]float64

func (p Point) String() string { return fmt.Sprintf("(%.1f, %.1f, %.1f)", p[0], p[1], p[2]) }

// A Config describes a machine. Its zero value has the firmware's defaults.
type Config struct {
	Settings     map[int]float64 // those of $$ that differ from the defaults
	StartupLines [2]string
	BuildOptions string // letters that $I reports besides V
	BlankEEPROM  bool   // as on the first start after flashing
	WorkOffset   Point
	Start        Point    // where the tool is at power-up, in machine coordinates
	Home         Point    // where homing ends
	Surface      *float64 // the z of a workpiece's top, if there is one
}

// A Machine is the emulator. It is a driver.Emulator.
type Machine struct {
	config Config
	wake   emulation.Wakeup

	mu  sync.Mutex // guards the rest; never held while waiting
	now time.Time  // how far the machine has been worked out
	firmware
	settings map[int]float64
	state    state
	counted  Point // where the firmware thinks that the tool is
	slip     Point // what to add to counted, for where it is
	holes    []Point
	broken   bool // the bit

	powered, silent, switchDead, probed bool
	output                              []byte
	log                                 []Input
	observer                            func(Input)
}

// An Input is a line or a real-time byte that the machine has received.
type Input struct {
	At   time.Time
	Text string // a line without its ending
}

// New returns a machine that starts when it is first served.
func New(config Config) *Machine {
	m := &Machine{config: config, wake: make(emulation.Wakeup, 1), settings: defaultSettings(), state: idle, slip: config.Start}
	maps.Copy(m.settings, config.Settings)
	return m
}

// lock brings the machine up to the present, and returns the unlock.
func (m *Machine) lock() func() {
	m.mu.Lock()
	m.catchUp(time.Now())
	return m.mu.Unlock
}

// change is lock for a caller that may give the machine something to do or say.
func (m *Machine) change() func() {
	unlock := m.lock()
	return func() {
		unlock()
		m.wake.Send()
	}
}

// Position is where the tool really is.
func (m *Machine) Position() Point {
	defer m.lock()()
	return m.actual()
}

// Moving reports whether an axis is in motion, or about to be.
func (m *Machine) Moving() bool {
	defer m.lock()()
	return m.stepping()
}

// Spinning reports whether the spindle is on.
func (m *Machine) Spinning() bool {
	defer m.lock()()
	return m.spinning
}

// World says in a line how the emulated world stands.
func (m *Machine) World() string {
	defer m.lock()()
	parts := []string{fmt.Sprintf("the tool is at %s", m.actual()), "the spindle is off"}
	if m.spinning {
		parts[1] = "the spindle is on"
	}
	for _, hole := range m.holes {
		parts = append(parts, fmt.Sprintf("a hole reaches %s", hole))
	}
	if m.broken {
		parts = append(parts, "the bit is broken")
	}
	return strings.Join(parts, "; ")
}

// Received returns the latest inputs, without the status queries.
func (m *Machine) Received() []Input {
	defer m.lock()()
	return slices.Clone(m.log)
}

// Observe has each input passed on, after it has taken effect. observer may call the machine.
func (m *Machine) Observe(observer func(Input)) {
	defer m.lock()()
	m.observer = observer
}
