package feetech

import (
	"math"
	"time"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

const (
	// stillSpeed is just above one step of the speed register, 50 ticks/s, which a
	// servo at rest can flicker to.
	stillSpeed motion.Speed = 4.5
	// limitSlack is how far past a limit a joint may rest, and be held at that limit.
	// A folded arm leans on its end stops harder than the hand that calibrated it did.
	limitSlack motion.Degrees = 2
)

// A servo is a joint with what is known of it.
type servo struct {
	joint
	maxSag motion.Degrees // how far from its goal it may rest and count as settled

	table      sts.Table // its registers, as last read
	identified bool      // table has its set-up too, not only its state
	measuredAt time.Time

	held          bool // hold has sent it heldAt, and no move has followed
	heldAt        motion.Ticks
	stopped       bool      // that hold was a stop's, and no Enable has followed
	strainedSince time.Time // zero unless it is working at its limit
}

func (s *servo) update(span sts.Span, reply bus.Reply) {
	copy(s.table[span.Start:], reply.Data)
	s.table.Set(sts.Status, s.table.Get(sts.Status)|int(reply.Alarms))
	s.identified = s.identified || span == sts.Everything
	s.measuredAt = time.Now()
}

// limits come from the servo, which enforces its own whatever the file says.
func (s *servo) limits() motion.Range   { return s.table.Range() }
func (s *servo) position() motion.Ticks { return motion.Ticks(s.table.Get(sts.Position)) }
func (s *servo) goal() motion.Ticks     { return motion.Ticks(s.table.Get(sts.Goal)) }
func (s *servo) angle() motion.Degrees  { return s.limits().Degrees(s.position()) }
func (s *servo) limp() bool             { return s.table.Get(sts.Torque) != sts.TorqueOn }
func (s *servo) load() percent          { return percent(math.Abs(float64(s.table.Get(sts.Load))) / 10) }

func (s *servo) knownModel() bool {
	return s.table.Get(sts.Model) == sts.STS3215 || s.table.Get(sts.Model) == sts.STS3250
}

// aim is the angle that the servo drives towards, if its torque is on.
func (s *servo) aim() motion.Degrees { return s.limits().Degrees(s.limits().Clamp(s.goal())) }

func (s *servo) goalFor(setpoint motion.Pose) motion.Ticks {
	return s.limits().Clamp(s.limits().Ticks(setpoint[s.name]))
}

// speed has no sign.
func (s *servo) speed() motion.Speed {
	return motion.Speed(math.Abs(float64(s.table.Get(sts.Speed)))) * s.table.SpeedUnit()
}

func (s *servo) still() bool { return s.speed() <= stillSpeed }

func (s *servo) nearGoal() bool { return (s.aim() - s.angle()).Abs() <= s.maxSag }

// holdsPosition reports whether the servo has taken the goal that hold sent it.
func (s *servo) holdsPosition() bool { return s.held && s.goal() == s.heldAt }

func (s *servo) farOutside() bool { return s.angle().Abs() > s.limits().Reach()+limitSlack }

// outOfRange reports whether the joint is so far outside its limits that any goal,
// which the servo clamps, would make it jump. One that has merely sagged past a
// limit from a goal inside is in range: it can go on from that goal.
func (s *servo) outOfRange() bool {
	sagged := !s.limp() && s.limits().Contains(s.goal()) && s.nearGoal()
	return s.farOutside() && !sagged
}
