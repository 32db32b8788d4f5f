package feetech

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

const (
	// The servos' own speed limit backs up the profile's. It has headroom so
	// that they can keep up, and a floor so that motion shows above stillSpeed.
	speedHeadroom              = 1.5
	leastSpeed    motion.Speed = 20
	// writeTries lets a write be lost once.
	writeTries = 2
)

// Enable turns torque on without a jump. Each write is read back before the
// next, because torque on top of a lost goal would chase the power-up goal of 0.
func (a *arm) Enable(ctx context.Context) error {
	return a.bus.Use(ctx, func(tx *bus.Transaction) error {
		a.live, a.lastFault = false, ""
		// The servos may have been swapped or restarted since Connect.
		if err := a.identify(tx); err != nil {
			return err
		}
		if err := checkInside(a.servos); err != nil {
			return err
		}
		for _, step := range []func(*bus.Transaction) error{a.setAcceleration, a.setLimits, a.seedGoals, a.torqueOn} {
			if err := step(tx); err != nil {
				return err
			}
		}
		for _, s := range a.servos {
			s.stopped = false
		}
		a.live = true
		a.report()
		return nil
	})
}

func checkInside(servos []*servo) error {
	for _, s := range servos {
		if s.outOfRange() {
			return fmt.Errorf("%s rests at %.1f degrees, outside its limits of %.1f either way, where any goal would make it jump; "+
				"move it back inside by hand", s, s.angle(), s.limits().Reach())
		}
	}
	return nil
}

func (a *arm) setLimits(tx *bus.Transaction) error {
	if err := a.ensure(tx, sts.GoalSpeed, "speed limit", a.speedLimit); err != nil {
		return err
	}
	return a.ensure(tx, sts.TorqueLimit, "torque limit", a.torqueLimit)
}

func (a *arm) speedLimit(s *servo) int {
	return int(math.Ceil(float64(max(a.limits.Speed*speedHeadroom, leastSpeed) / s.table.SpeedUnit())))
}

func (a *arm) torqueLimit(s *servo) int {
	effort := a.effort
	if s == a.jaws {
		// A grip lasts, so it must stay under the load at which the servo's
		// protection lets go. LeRobot sets that to 25 %.
		effort = min(a.gripEffort, percent(max(s.table.Get(sts.OverloadThreshold)-1, 0)))
	}
	return min(int(effort*10), s.table.Get(sts.MaxTorque))
}

// seedGoals gives each limp or unsettled joint its own position as its goal.
// The others keep theirs, so that a restart neither sags nor loosens a grip.
func (a *arm) seedGoals(tx *bus.Transaction) error {
	waiting := a.where(func(s *servo) bool { return s.limp() || a.needsHold(s) })
	for range writeTries {
		if len(waiting) == 0 {
			return nil
		}
		// Checked on the very reading that becomes the goal: a limp joint can move.
		if err := checkInside(waiting); err != nil {
			return err
		}
		if err := hold(tx, waiting); err != nil {
			return err
		}
		if err := a.readAll(tx, sts.State); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, (*servo).holdsPosition)
	}
	return refused(waiting, "goal")
}

// torqueOn is for servos that a goal alone did not make live. It is not
// retried: one that is limp afterwards may have restarted and lost its goal.
func (a *arm) torqueOn(tx *bus.Transaction) error {
	seeded := a.where(func(s *servo) bool { return s.limp() && s.holdsPosition() })
	if err := write(tx, sts.Torque, seeded, func(*servo) int { return sts.TorqueOn }); err != nil {
		return err
	}
	if err := a.readAll(tx, sts.State); err != nil {
		return err
	}
	return refused(a.where((*servo).limp), "torque")
}

// ensure brings a register to the wanted value in every servo.
func (a *arm) ensure(tx *bus.Transaction, register sts.Register, what string, want func(*servo) int) error {
	differing, err := a.set(tx, register, want)
	return cmp.Or(err, refused(differing, what))
}

// set writes a register and reads it back. It returns the servos that still differ.
func (a *arm) set(tx *bus.Transaction, register sts.Register, want func(*servo) int) ([]*servo, error) {
	differs := func(s *servo) bool { return s.table.Get(register) != want(s) }
	for range writeTries {
		differing := a.where(differs)
		if len(differing) == 0 {
			break
		}
		if err := write(tx, register, differing, want); err != nil {
			return nil, err
		}
		if err := a.readAll(tx, sts.State); err != nil {
			return nil, err
		}
	}
	return a.where(differs), nil
}

func refused(servos []*servo, what string) error {
	if len(servos) == 0 {
		return nil
	}
	return fmt.Errorf("%s did not take the %s that was sent; check the cables, and that no other program uses the port", list(servos), what)
}
