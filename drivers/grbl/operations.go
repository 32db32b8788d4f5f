package grbl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"s1edge/drivers/driver"
)

// Do sends one line, once, and follows the status until its work is done.
func (m *machine) Do(ctx context.Context, operation string, args driver.Args) error {
	err := m.Refresh(ctx)
	if err == nil {
		m.Locked(func() {
			if err = m.requireRest(); m.stop != nil {
				err = errors.New("its last stop was never confirmed; check the cable, and run `s1edge stop FILE`")
			}
		})
	}
	if err != nil {
		return err
	}
	feed := max(1, m.host.Pace.Of(cmp.Or(args["feed"].Number, m.feed)))
	switch operation {
	case "home":
		return m.home(ctx)
	case "move":
		if target, found := m.positions[args["position"].Text]; found {
			return m.travel(ctx, feed, m.axes, func(point) point { return target })
		}
	case "jog":
		var axes []axis
		for _, a := range m.axes {
			if args[a.name].Number != 0 {
				axes = append(axes, a)
			}
		}
		return m.travel(ctx, feed, axes, func(from point) point { return m.shift(from, args) })
	case "spindle_on":
		return m.switchSpindle(ctx, fmt.Sprintf("M3S%.0f", args["rpm"].Number), true)
	case "spindle_off":
		return m.switchSpindle(ctx, "M5", false)
	}
	return fmt.Errorf("there is no operation %s with %v; `s1edge tools FILE` checks the file", operation, args)
}

// send sends a line and waits for its `ok`. sending, if set, is called under the mutex just before.
func (m *machine) send(ctx context.Context, line string, within time.Duration, sending func()) (exchange, error) {
	e, limit := &exchange{line: line}, time.Now().Add(within)
	err := m.runSteps(ctx, nil, func() (string, bool, error) {
		switch {
		case m.fault != nil:
			return "", false, m.fault
		case m.exchange != e:
			if m.exchange = e; sending != nil {
				sending()
			}
			return line + "\n", false, nil
		case !e.answered && time.Now().After(limit) && m.homing:
			return "", false, fmt.Errorf("it has not homed within %s; check the motors' power and the switches, or raise homing_timeout", within)
		case !e.answered && time.Now().After(limit):
			return "", false, fmt.Errorf("it has not acknowledged %q within %s; check its power and the cable", line, within)
		}
		return "", e.answered, e.refusal
	})
	var result exchange
	m.Locked(func() { result = *e })
	return result, err
}

func (m *machine) home(ctx context.Context) (err error) {
	m.Locked(func() {
		if m.status.spinning {
			err = errors.New("it cannot home with the spindle on; put spindle_off first")
		}
	})
	if err == nil {
		_, err = m.send(ctx, "$H", m.homingTimeout, func() {
			m.homed, m.homing = false, true
			m.publish(0)
		})
	}
	if err != nil {
		return err
	}
	var miss string
	err = m.confirm(ctx, m.timeout, func() bool {
		if m.status.state != idle || !m.status.located {
			return false
		}
		miss = m.outside(m.status.position, m.settings.slack)
		m.homed = miss == ""
		m.publish(0)
		return true
	}, func() error {
		return fmt.Errorf("it reports %s after homing; check its limit switches and its startup lines", m.status.state)
	})
	if miss != "" {
		return fmt.Errorf("homing ends at %s; widen the envelope to hold that, in machine coordinates", miss)
	}
	return err
}

// travel goes in a straight line, so it stays inside the envelope if its ends do.
// It is sent as a jog, which leaves no mode behind and which no override speeds up.
func (m *machine) travel(ctx context.Context, feed float64, axes []axis, aim func(from point) point) (err error) {
	var target point
	var takes time.Duration
	m.Locked(func() {
		from := m.status.position
		if target = aim(from); !m.homed || !m.status.located {
			err = errors.New("it is not homed, so its position cannot be trusted; home it first, and give the action `when: DEVICE.homed`")
		} else if miss := m.outside(target, m.settings.slack); miss != "" {
			err = fmt.Errorf("the jog would end at %s, so it was not sent; keep it off offer there with a `when`", miss)
		}
		takes = m.duration(from, target, feed)
	})
	if err != nil {
		return err
	}
	line := "$J=G53G90G21"
	for _, a := range axes {
		line += fmt.Sprintf("%s%.3f", strings.ToUpper(a.name), min(max(target[a.index], a.low), a.high))
	}
	if _, err := m.send(ctx, fmt.Sprintf("%sF%g", line, math.Floor(feed)), m.timeout, func() { m.sentMoving = true }); err != nil {
		return err
	}
	// GRBL is in Jog before it says `ok`, so the next Idle is the end.
	err = m.confirm(ctx, takes+takes/4+m.timeout, func() bool { return m.status.state == idle && m.status.located }, func() error {
		return fmt.Errorf("it has not arrived in the %s that the move should take; check $110 to $122", takes.Round(time.Millisecond))
	})
	m.Locked(func() {
		if m.sentMoving = err != nil; err == nil && !m.isAt(target) {
			err = fmt.Errorf("it came to rest at %s, and not at %s; its hold button was probably pressed, so start the task again",
				m.formatPoint(m.status.position), m.formatPoint(target))
		}
	})
	return err
}

// duration is the longest that a move should take.
func (m *machine) duration(from, to point, feed float64) time.Duration {
	var minutes, squares float64
	for _, a := range m.axes {
		way := math.Abs(to[a.index] - from[a.index])
		minutes, squares = max(minutes, way/m.settings.maxRate[a.index]), squares+way*way
	}
	return seconds(60*max(minutes, math.Sqrt(squares)/math.Floor(feed))) + m.ramp(m.settings, feed)
}

func (m *machine) switchSpindle(ctx context.Context, line string, on bool) error {
	var needless bool
	m.Locked(func() { needless = !on && !m.status.spinning && m.spindleUntil.IsZero() })
	if needless { // and a locked machine would refuse it
		return nil
	}
	_, err := m.send(ctx, line, m.timeout, func() {
		if on && m.spindleUntil.IsZero() { // a change of speed earns no more time
			m.spindleUntil = time.Now().Add(m.maxOn)
		}
	})
	if err == nil {
		err = m.confirm(ctx, m.timeout, func() bool { return m.status.spinning == on }, func() error {
			return fmt.Errorf("it accepted %q, and its status does not show it; check $30 to $32", line)
		})
	}
	if err == nil && !on {
		m.Locked(func() { m.spindleUntil = time.Time{} })
	}
	return err
}

// confirm waits until done holds of a status that was asked for after this call began.
func (m *machine) confirm(ctx context.Context, within time.Duration, done func() bool, overdue func() error) error {
	var before int
	m.Locked(func() { before = m.queries.asked })
	limit := time.Now().Add(within + 2*pollPeriod) // so that silence is reported as such
	return m.await(ctx, pollPeriod, func() (bool, error) {
		finished := m.status.query > before && done()
		if !finished && time.Now().After(limit) {
			return false, overdue()
		}
		return finished, nil
	})
}
