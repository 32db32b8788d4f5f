// Package motorsim emulates DC motors on an H-bridge, wired to an emulated
// board. They have no inertia and no load: speed follows duty at once. Its
// methods are safe for concurrent use.
package motorsim

import (
	"fmt"
	"sync"
	"time"

	"s1edge/boards/boardsim"
)

// Pins are a motor's pins on the board. Standby is empty if the bridge has none.
type Pins struct{ PWM, Forward, Backward, Standby string }

// A Motor is an emulated motor and its half of a bridge.
type Motor struct {
	board *boardsim.Board
	pins  Pins
	rpm   float64

	mu     sync.Mutex
	power  float64
	jammed bool
	since  time.Time // up to when run is reckoned
	run    float64   // in seconds at full speed
}

// NewMotor wires up one that makes rpm at full duty, and provides DEVICE.turns.
func NewMotor(board *boardsim.Board, device string, pins Pins, rpm float64) *Motor {
	m := wire(board, pins)
	m.rpm = rpm
	board.Provide(device+".turns", m.Turns)
	return m
}

func wire(board *boardsim.Board, pins Pins) *Motor {
	m := &Motor{board: board, pins: pins, since: time.Now()}
	board.Observe(func(event boardsim.Event) {
		if event.Pin != 0 {
			defer m.catchUp()()
			m.power = m.fromPins()
		}
	})
	return m
}

func (m *Motor) fromPins() float64 {
	high := func(pin string) float64 {
		if level, driven := m.board.Output(pin); driven {
			return float64(level)
		}
		return 0
	}
	width, period := m.board.Pulse(m.pins.PWM)
	if width == 0 || m.pins.Standby != "" && high(m.pins.Standby) == 0 {
		return 0
	}
	return (high(m.pins.Forward) - high(m.pins.Backward)) * float64(width) / float64(period)
}

// catchUp locks the motor, and brings it up to now.
func (m *Motor) catchUp() (unlock func()) {
	m.mu.Lock()
	now := time.Now()
	if !m.jammed {
		m.run += m.power * now.Sub(m.since).Seconds()
	}
	m.since = now
	return m.mu.Unlock
}

// Power is what the bridge gives the motor, from -1 to 1.
func (m *Motor) Power() float64 {
	defer m.catchUp()()
	return m.power
}

// Powered reports whether the bridge drives the motor, be it jammed or not.
func (m *Motor) Powered() bool { return m.Power() != 0 }

// Jam holds the motor still, or frees it. No pin shows that.
func (m *Motor) Jam(jammed bool) {
	defer m.catchUp()()
	m.jammed = jammed
}

func (m *Motor) seconds() float64 {
	defer m.catchUp()()
	return m.run
}

// Turns is how far the shaft has turned forward.
func (m *Motor) Turns() float64 { return m.seconds() * m.rpm / 60 }

// World implements driver.Attachment.
func (m *Motor) World() string {
	return fmt.Sprintf("%s, %.1f turns from its start", state(m.Powered()), m.Turns())
}

func state(powered bool) string {
	if powered {
		return "under power"
	}
	return "at rest"
}
