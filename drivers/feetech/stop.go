package feetech

import (
	"context"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/poll"
)

const (
	// confirmTime is how long a stop waits to see the arm at rest. With one
	// more read it still ends inside the half second that a caller allows.
	confirmTime = 300 * time.Millisecond
	// confirmGap separates the two readings that must both show rest.
	confirmGap = 10 * time.Millisecond
	// reversalTime is how long a joint that was moving must show rest. One that
	// has overshot its hold is as still for a moment, before it comes back.
	reversalTime = 40 * time.Millisecond
	// blindHoldAge is the oldest position at which a silent servo is held. It
	// covers the time that silence takes to become a fault. Any older, and the
	// joint may since have been moved, or have lost power.
	blindHoldAge = 2 * time.Second
)

// confirmTimeouts has a try for each of two silent servos and one to spare, and
// is short enough to fit after confirmTime.
var confirmTimeouts = []time.Duration{30 * time.Millisecond, 30 * time.Millisecond, 80 * time.Millisecond}

// Stop brakes each joint and holds it, and waits to see the arm at rest.
// It trusts the servos' own registers alone, so it needs no Connect.
func (a *arm) Stop(ctx context.Context) error {
	return a.bus.Preempt(ctx, func(tx *bus.Transaction) error {
		deadline := time.Now().Add(confirmTime)
		// A single try at first: a silent servo must not delay the others' hold.
		unconfirmed, err := a.holdRound(tx, timeouts[:1])
		var restCountsFrom time.Time
		for err == nil {
			before := unconfirmed
			_ = poll.Sleep(ctx, confirmGap) // if ctx is done, the next round says so
			unconfirmed, err = a.holdRound(tx, confirmTimeouts)
			if before != nil {
				restCountsFrom = time.Now().Add(reversalTime)
			}
			switch {
			case tx.Interrupted() && before != nil:
				return before
			case err == nil && before == nil && unconfirmed == nil && !time.Now().Before(restCountsFrom):
				return nil
			case unconfirmed != nil && time.Now().After(deadline):
				return unconfirmed
			}
		}
		return err
	})
}

// holdRound reads the servos and holds those that need it. unconfirmed says why the
// arm is not yet known to be at rest; err, why there is no use in going on.
func (a *arm) holdRound(tx *bus.Transaction, timeouts []time.Duration) (unconfirmed, err error) {
	span := sts.State
	if slices.ContainsFunc(a.servos, func(s *servo) bool { return !s.identified }) {
		span = sts.Everything
	}
	silent, err := a.read(tx, span, timeouts...)
	if err != nil {
		return nil, err
	}
	toHold := a.where(func(s *servo) bool {
		if slices.Contains(silent, s) && (!s.identified || s.held || time.Since(s.measuredAt) > blindHoldAge) {
			return false
		}
		return a.needsHold(s)
	})
	if err := hold(tx, toHold); err != nil {
		return nil, err
	}
	for _, s := range toHold {
		s.stopped = true
	}
	if len(silent) > 0 {
		return a.errSilent(silent), nil
	}
	if others := a.where(func(s *servo) bool { return !s.knownModel() }); len(others) > 0 {
		return fmt.Errorf("%s is no STS3215 or STS3250, so no stop was written to it; cut its power if it is moving", list(others)), nil
	}
	if a.connected {
		a.report()
	}
	moving := a.where(func(s *servo) bool { return slices.Contains(toHold, s) || (!s.limp() && !s.still()) })
	if len(moving) > 0 {
		return fmt.Errorf("%s did not come to rest; something pushes the arm or another program drives it, so cut its power if it is still moving",
			list(moving)), nil
	}
	return nil, nil
}

// needsHold reports whether a stop should set a joint's goal to its resting place.
func (a *arm) needsHold(s *servo) bool {
	switch {
	case !s.knownModel(), s.table.Get(sts.Mode) != sts.PositionMode, s.limits().Min >= s.limits().Max:
		return false // a goal could mean anything to it
	case s.limp():
		return false // a goal would turn its torque on
	case s == a.jaws:
		return false // a goal at its position would loosen the grip
	case s.farOutside():
		return false // the goal would be clamped, and driven to
	case s.holdsPosition() && (s.stopped || s.nearGoal()), s.still() && s.nearGoal():
		return false // held already, or settled: each new goal lets a loaded joint sink
	}
	return true
}

// hold sets the servos' goals to where they can stop, as last measured.
func hold(tx *bus.Transaction, servos []*servo) error {
	if err := write(tx, sts.Goal, servos, func(s *servo) int { return int(s.restingPlace()) }); err != nil {
		return err
	}
	for _, s := range servos {
		s.held, s.heldAt = true, s.restingPlace()
	}
	return nil
}
