package boardsim

import (
	"errors"
	"fmt"
	"time"

	"s1edge/boards"
)

// A Process is one program's view of the board. It is a boards.Hardware.
type Process struct {
	board *Board
	dead  bool
}

// NewProcess returns the view of a program that has just started.
func (b *Board) NewProcess() *Process { return &Process{board: b} }

// Kill frees the process's lines, and makes all that it does from now on fail.
func (p *Process) Kill() {
	defer p.board.lock()()
	p.dead = true
}

// do runs change with the board locked, if the process can still reach it.
func (p *Process) do(change func() error) error {
	defer p.board.lock()()
	switch {
	case p.dead:
		return errors.New("the process has been killed")
	case p.board.failure != nil:
		return p.board.failure
	}
	return change()
}

// Line implements boards.Hardware.
func (p *Process) Line(pin boards.Pin, mode boards.Mode) (boards.Line, error) {
	l := line{p, pin.Number, p.board.pins[pin.Number]}
	err := p.do(func() error {
		if l.state.owner != nil && !l.state.owner.dead {
			return errors.New("it is in use by another program")
		}
		if l.state.owner = p; mode != boards.AsItIs {
			l.state.pull, l.state.driven = mode, mode == boards.DrivenLow || mode == boards.DrivenHigh
			l.state.level = map[boards.Mode]int{boards.DrivenHigh: 1}[mode]
		}
		return nil
	})
	if err == nil && (mode == boards.DrivenLow || mode == boards.DrivenHigh) {
		p.board.record(Event{Pin: pin.Number, Level: map[boards.Mode]int{boards.DrivenHigh: 1}[mode]})
	}
	return l, err
}

type line struct {
	process *Process
	number  int
	state   *pinState
}

func (l line) Read() (level int, err error) {
	var wire func() (int, bool)
	err = l.process.do(func() error {
		if level = l.state.level; !l.state.driven {
			level, wire = map[boards.Mode]int{boards.PulledUp: 1}[l.state.pull], l.state.wire
		}
		return nil
	})
	if wire != nil {
		if outside, connected := wire(); connected {
			level = outside
		}
	}
	return level, err
}

func (l line) Write(level int) error {
	err := l.process.do(func() error {
		if l.state.owner != l.process || !l.state.driven {
			return errors.New("it has not been taken as an output")
		}
		l.state.level = level
		return nil
	})
	if err == nil {
		l.process.board.record(Event{Pin: l.number, Level: level})
	}
	return err
}

func (l line) Close() error {
	defer l.process.board.lock()()
	if l.state.owner == l.process {
		l.state.owner = nil
	}
	return nil
}

// PWM implements boards.Hardware.
func (p *Process) PWM(pin boards.Pin) (boards.PWM, error) {
	return pwm{line{p, pin.Number, p.board.pins[pin.Number]}, pin.PWM}, p.do(func() error { return nil })
}

type pwm struct {
	line
	channel boards.PWMChannel
}

func (c pwm) Pulse() (width, period time.Duration, err error) {
	err = c.process.do(func() error {
		width, period = c.state.width, c.state.period
		return nil
	})
	return width, period, err
}

func (c pwm) SetPulse(width, period time.Duration) error {
	err := c.process.do(func() error {
		if width < 0 || width > period {
			return fmt.Errorf("a pulse of %s does not fit in %s", width, period)
		}
		width = c.channel.Nearest(width, period)
		c.state.width, c.state.period = width, period
		return nil
	})
	if err == nil {
		c.process.board.record(Event{Pin: c.number, PWM: true, Width: width, Period: period})
	}
	return err
}
