// Package motorsim emulates DC motors on an H-bridge, wired to an emulated
// board. They have no inertia and no load: speed follows duty at once. Its
// methods are safe for concurrent use.
package motorsim

import (
	"fmt"
	"math"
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

// A Chassis describes a differential drive.
type Chassis struct {
	Left, Right Pins
	CMPerSecond float64 // at full duty
	TrackCM     float64 // from wheel to wheel
}

// A Drive is an emulated differential drive, whose wheels never slip.
type Drive struct {
	chassis     Chassis
	left, right *Motor
}

// NewDrive wires one up, and provides DEVICE.forward_cm and DEVICE.heading_deg.
func NewDrive(board *boardsim.Board, device string, chassis Chassis) *Drive {
	d := &Drive{chassis: chassis, left: wire(board, chassis.Left), right: wire(board, chassis.Right)}
	board.Provide(device+".forward_cm", d.ForwardCM)
	board.Provide(device+".heading_deg", d.HeadingDeg)
	return d
}

// Power is what the bridge gives each motor, from -1 to 1.
func (d *Drive) Power() (left, right float64) { return d.left.Power(), d.right.Power() }

// Powered reports whether the bridge drives either motor, be it jammed or not.
func (d *Drive) Powered() bool { return d.left.Powered() || d.right.Powered() }

// Jam holds each wheel still, or frees it. No pin shows that.
func (d *Drive) Jam(left, right bool) {
	d.left.Jam(left)
	d.right.Jam(right)
}

// ForwardCM is how far it has gone along its own path, less what it has backed.
func (d *Drive) ForwardCM() float64 {
	return (d.left.seconds() + d.right.seconds()) / 2 * d.chassis.CMPerSecond
}

// HeadingDeg is how far it has turned to the left. It does not wrap around.
func (d *Drive) HeadingDeg() float64 {
	return (d.right.seconds() - d.left.seconds()) * d.chassis.CMPerSecond / d.chassis.TrackCM * 180 / math.Pi
}

// World implements driver.Attachment.
func (d *Drive) World() string {
	return fmt.Sprintf("%s, %.0f cm forward, heading %d°", state(d.Powered()), d.ForwardCM(), int(math.Round(d.HeadingDeg())))
}
