package boards

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"
)

// Hardware is a board's pins and buses: the kernel's, or emulated ones.
type Hardware interface {
	// Line takes a GPIO for this process alone, in a mode, without a glitch.
	Line(pin Pin, mode Mode) (Line, error)
	// PWM opens a pin's PWM channel, and leaves its output as it is.
	PWM(pin Pin) (PWM, error)
	I2C(address I2CAddress) (i2c.Connection, error)
}

// A Mode is how a line is taken.
type Mode int

// The modes.
const (
	AsItIs Mode = iota // its direction and level stay
	Floating
	PulledUp
	PulledDown
	DrivenLow
	DrivenHigh
)

func (m Mode) driven() bool { return m == DrivenLow || m == DrivenHigh }

func (m Mode) level() int {
	if m == DrivenHigh {
		return 1
	}
	return 0
}

// A Line is a GPIO that has been taken.
type Line interface {
	Read() (int, error) // never changes its direction
	Write(level int) error
	Close() error // leaves it as it is, as far as the kernel does
}

// A PWM is a hardware PWM channel. It runs on after its process has gone.
type PWM interface {
	// Pulse returns what it puts out. A width of zero is no pulse at all.
	Pulse() (width, period time.Duration, err error)
	SetPulse(width, period time.Duration) error
}

// A Header is one device's way to a board, and an adaptor for Gobot's drivers.
// Pins are named as the robot file names them, and are taken at their first use.
// Unlike Gobot's own adaptors, it never turns an output into an input.
type Header struct {
	board    Board
	hardware Hardware

	mu    sync.Mutex // held only to take a pin, so that a hung bus blocks no other
	lines map[int]takenLine
	pwms  map[int]PWM
	buses map[I2CAddress]i2c.Connection
}

type takenLine struct {
	Line
	mode Mode
}

// driveInPlace makes the line an output without letting go of it, if its kernel
// can. Some kernels make a line float as soon as it is let go.
func (t takenLine) driveInPlace(mode Mode) bool {
	line, able := t.Line.(interface{ drive(level int) error })
	return able && line.drive(mode.level()) == nil
}

// MotorPeriod is the period of PwmWrite: 1 kHz, which an L298N can follow.
const MotorPeriod = time.Millisecond

// NewHeader returns a header that has taken nothing yet.
func NewHeader(board Board, hardware Hardware) *Header {
	return &Header{board: board, hardware: hardware, lines: map[int]takenLine{}, pwms: map[int]PWM{}, buses: map[I2CAddress]i2c.Connection{}}
}

// Board returns the board that it leads to.
func (h *Header) Board() Board { return h.board }

// Name implements gobot.Adaptor.
func (h *Header) Name() string { return h.board.Title }

// SetName implements gobot.Adaptor, and does nothing.
func (h *Header) SetName(string) {}

// Connect implements gobot.Adaptor, and does nothing.
func (h *Header) Connect() error { return nil }

// Finalize implements gobot.Adaptor, and does nothing: the runtime calls Close.
func (h *Header) Finalize() error { return nil }

// line takes a pin in a mode, unless it is taken in one that will do.
func (h *Header) line(text string, mode Mode, willDo func(Mode) bool) (Line, error) {
	pin, err := h.board.Pin(text)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lines == nil {
		return nil, errClosed
	}
	if taken, found := h.lines[pin.Number]; found && willDo(taken.mode) {
		return taken, nil
	} else if found && mode.driven() && taken.driveInPlace(mode) {
		h.lines[pin.Number] = takenLine{taken.Line, mode}
		return taken, nil
	} else if found {
		delete(h.lines, pin.Number)
		_ = taken.Close() // if it is still held, taking it says so
	}
	line, err := h.hardware.Line(pin, mode)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pin, err)
	}
	h.lines[pin.Number] = takenLine{line, mode}
	return line, nil
}

var errClosed = errors.New("the header is closed")

// DigitalWrite implements gpio.DigitalWriter. A pin's first level is the one written.
func (h *Header) DigitalWrite(pin string, level byte) error {
	mode := DrivenLow
	if level != 0 {
		mode = DrivenHigh
	}
	line, err := h.line(pin, mode, Mode.driven)
	if err != nil {
		return err
	}
	return line.Write(mode.level())
}

// DigitalRead implements gpio.DigitalReader. It reads a pin as it is, so it
// also reads back an output, whichever process set that.
func (h *Header) DigitalRead(pin string) (int, error) {
	line, err := h.line(pin, AsItIs, func(Mode) bool { return true })
	if err != nil {
		return 0, err
	}
	return line.Read()
}

// Input makes a pin an input that is Floating, PulledUp or PulledDown.
func (h *Header) Input(pin string, mode Mode) error {
	_, err := h.line(pin, mode, func(taken Mode) bool { return taken == mode })
	return err
}

// PWM returns a pin's PWM channel.
func (h *Header) PWM(text string) (PWM, error) {
	pin, err := h.board.PWMPin(text)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lines == nil {
		return nil, errClosed
	}
	if h.pwms[pin.Number] == nil {
		opened, err := h.hardware.PWM(pin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pin, err)
		}
		h.pwms[pin.Number] = opened
	}
	return h.pwms[pin.Number], nil
}

// PwmWrite implements gpio.PwmWriter, for motors: 255 is always on.
func (h *Header) PwmWrite(pin string, duty byte) error {
	pwm, err := h.PWM(pin)
	if err != nil {
		return err
	}
	return pwm.SetPulse(MotorPeriod*time.Duration(duty)/255, MotorPeriod)
}

// DefaultI2cBus implements i2c.Connector.
func (h *Header) DefaultI2cBus() int { return h.board.I2CBus }

// GetI2cConnection implements i2c.Connector. A negative bus is the board's own.
func (h *Header) GetI2cConnection(address, bus int) (i2c.Connection, error) {
	at := I2CAddress{bus, address}
	if bus < 0 {
		at.Bus = h.board.I2CBus
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lines == nil {
		return nil, errClosed
	}
	if h.buses[at] == nil {
		opened, err := h.hardware.I2C(at)
		if err != nil {
			return nil, err
		}
		h.buses[at] = opened
	}
	return h.buses[at], nil
}

// Close lets go of everything, and changes no output.
func (h *Header) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var failures []error
	for _, line := range h.lines {
		failures = append(failures, line.Close())
	}
	for _, bus := range h.buses {
		failures = append(failures, bus.Close())
	}
	h.lines, h.buses = nil, nil
	return errors.Join(failures...)
}
