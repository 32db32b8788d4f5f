package grbl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// longestBraking is the most that Connect accepts, and brakingDeadline leaves that some margin.
	longestBraking  = 1500 * time.Millisecond
	brakingDeadline = 2 * time.Second
	// stopSilence is how long a stop waits for any report before it resets a machine that may be
	// moving. It outlasts a busy host's pauses, and leaves the reset time within one attempt.
	stopSilence = 400 * time.Millisecond
	// stopRepeat is how often a byte that seems to have had no effect is sent again.
	stopRepeat = 300 * time.Millisecond
	stopPoll   = 50 * time.Millisecond
)

// A stop has three phases. A feed hold would leave the spindle on, a jog cancel can
// be lost, and a reset in motion loses the position, so it begins with the door stop.
type phase int

const (
	braking   phase = iota // the door stop is out; awaiting rest
	resetting              // the reset is out, to empty the queue; awaiting the banner
	checking               // awaiting a status that shows nothing at work
)

// A stopState is a stop's progress, which outlives one attempt.
type stopState struct {
	phase        phase
	since        time.Time
	after        int       // only the answers to later queries count
	sentAt       time.Time // zero if the phase's byte is due
	movesOnReset bool      // a reset sets it to work, by a startup line
}

func (s *stopState) enter(next phase) { s.phase, s.since, s.sentAt = next, time.Now(), time.Time{} }

// restarted notes a banner. One that comes while braking is not the reset's.
func (s *stopState) restarted(asked int) {
	if s.after = asked; s.phase != braking {
		s.enter(checking)
	}
}

// keepHeld makes the stop end at the door stop, with no second reset.
func (s *stopState) keepHeld() {
	s.movesOnReset = true
	s.enter(braking)
}

// Stop brakes, and then resets the controller. It needs no Connect, and takes up where the last attempt ended.
func (m *machine) Stop(ctx context.Context) error {
	if err := m.stopping.Acquire(ctx, 1); err != nil {
		return m.unconfirmed(err)
	}
	defer m.stopping.Release(1)
	m.Locked(func() {
		if m.stop == nil {
			if !m.connected { // what has come was meant for another process
				m.host.Port.DiscardInput()
			}
			m.stop = &stopState{since: time.Now(), after: m.queries.asked}
		}
		// Every attempt sends something at once, and is confirmed only by what follows that.
		if m.stop.sentAt = (time.Time{}); m.stop.phase == checking {
			m.stop.enter(resetting)
		}
	})
	return m.unconfirmed(m.runSteps(ctx, nil, func() (string, bool, error) {
		send, stopped := m.advance(m.stop)
		if stopped {
			m.stop, m.sentMoving, m.spindleUntil = nil, false, time.Time{}
			return "", true, nil
		}
		return send + m.poll(stopPoll), false, nil
	}))
}

func (m *machine) advance(s *stopState) (send string, stopped bool) {
	fresh := m.status.query > s.after
	since := later(s.since, m.host.Port.ReadyAt()) // a bootloader eats what is sent
	silent := time.Since(later(since, m.queries.answeredAt)) >= stopSilence
	inDoor := strings.HasPrefix(m.status.state, "Door") && states[m.status.state] == "held"
	locked := states[m.status.state] == "locked"
	switch {
	case s.phase == checking && fresh && (m.status.state == idle || locked || inDoor) && !m.status.spinning:
		return "", true
	case s.phase == checking && fresh:
		s.keepHeld()
	case s.phase == checking && silent:
		s.enter(resetting)
	case s.phase != braking || s.sentAt.IsZero(): // the door stop always goes first
	case fresh && inDoor && s.movesOnReset:
		return "", !m.status.spinning
	case fresh && inDoor, locked, m.homing: // it ignores the door stop when locked, and cannot brake while homing
		s.enter(resetting)
	case silent || time.Since(since) >= brakingDeadline:
		m.loseHome()
		s.enter(resetting)
	}
	if s.phase == checking || time.Since(s.sentAt) < stopRepeat {
		return "", false
	}
	if s.sentAt = time.Now(); s.phase == braking {
		return doorStop, false
	}
	return softReset, false
}

// unconfirmed says why a stop's time ran out. It leaves any other error as it is.
func (m *machine) unconfirmed(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	m.Locked(func() {
		if time.Since(m.queries.answeredAt) < stopSilence {
			err = fmt.Errorf("it last reported %s, and is still stopping; cut its power if that goes on", m.status.state)
		} else {
			err = fmt.Errorf("the controller on %s does not answer the stop; cut its power if it is moving, then check the cable, `baud` and `boot`",
				m.host.Port.Path())
		}
	})
	return err
}
