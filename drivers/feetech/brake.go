package feetech

import (
	"fmt"
	"math"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

const (
	// acceleration is the highest that is still a limit, 2200 degrees/s². The
	// profile is what makes a move gentle; a low value here slows a stop.
	acceleration = 254
	// brakeSeconds leaves half of confirmTime for the arm to settle and be seen at rest.
	brakeSeconds = 0.15
	// trailing stretches a braking distance, since a joint trails the servo's own setpoint.
	trailing = 1.5
	// brakeMargin is the part of the lead that is kept for a loaded joint's sag.
	brakeMargin motion.Degrees = 0.5
	// slowestCap is what a servo whose acceleration is capped at 10, a fifth of a new one's, can brake from.
	slowestCap motion.Speed = 13
)

// setAcceleration takes what each servo allows. Firmware lowers the register to
// its cap, which is 50 when new, so only one that is still unset is a refusal.
func (a *arm) setAcceleration(tx *bus.Transaction) error {
	if _, err := a.set(tx, sts.Acceleration, func(*servo) int { return acceleration }); err != nil {
		return err
	}
	return refused(a.where(func(s *servo) bool { return s.table.Get(sts.Acceleration) == 0 }), "acceleration")
}

// safeSpeed is the fastest from which a servo with this acceleration setting comes
// to rest within brakeSeconds, and within the lead of where it was a period before.
func (a *arm) safeSpeed(setting int) motion.Speed {
	braking, period := float64(setting)*sts.AccelerationUnit, motion.Period.Seconds()
	seconds := math.Sqrt(period*period+2*float64(a.limits.Lead-brakeMargin)/braking) - period
	return motion.Speed(braking * min(seconds, brakeSeconds))
}

// limitsFor slows a move to what its servos can brake from.
func (a *arm) limitsFor(servos []*servo) motion.Limits {
	limits := a.limits
	for _, s := range servos {
		limits.Speed = min(limits.Speed, a.safeSpeed(s.table.Get(sts.Acceleration)))
	}
	return limits
}

// restingPlace is the nearest goal that a joint can stop at. With any nearer it
// would overshoot and come back. It is never further on than the goal it has.
func (s *servo) restingPlace() motion.Ticks {
	var distance motion.Ticks
	if braking := float64(s.table.Get(sts.Acceleration)) * sts.AccelerationUnit; braking > 0 && !s.limp() && !s.still() {
		distance = motion.Ticks(trailing * float64(s.speed()*s.speed()) / (2 * braking) / float64(sts.Tick))
	}
	return s.limits().Clamp(max(s.position()-distance, min(s.goal(), s.position()+distance)))
}

// describeCap tells a user why a servo will not reach the file's speed, or is "".
func (a *arm) describeCap(s *servo) string {
	setting := s.table.Get(sts.AccelerationCap)
	if setting == 0 || setting >= acceleration || a.safeSpeed(setting) >= a.limits.Speed {
		return ""
	}
	return fmt.Sprintf("; register 85 caps its acceleration at %d, so to stop in time it moves at %.0f° a second at most (LeRobot sets %d)",
		setting, a.safeSpeed(setting), acceleration)
}
