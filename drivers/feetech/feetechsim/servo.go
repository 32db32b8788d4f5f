package feetechsim

import (
	"math"
	"time"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/motion"
)

// The physics, in ticks and seconds. A servo closes on its goal exponentially,
// within its limits of speed and acceleration, and its load is in proportion to the gap.
const (
	ticksPerDegree = 1 / float64(sts.Tick)
	lag            = 0.02 // the time constant
	topSpeed       = 270 * ticksPerDegree
	fallSpeed      = 120 * ticksPerDegree
	sag            = 1.3 * ticksPerDegree
	deadBand       = 1.5
	loadPerTick    = 100 / ticksPerDegree // in 0.1 %: full drive at ten degrees
)

type servo struct {
	name     string
	table    sts.Table
	staged   []byte // a write that waits for Action
	position float64
	velocity float64

	loaded  bool    // it carries the arm's weight, which pulls towards higher ticks
	falling bool    // it has lost torque with nothing under it
	opens   float64 // the direction in which its jaws open, 1 or -1; 0 without jaws
	blocked bool    // an object is between its jaws

	strained time.Duration // how long it has been past its overload threshold
	tripped  bool          // the overload protection has cut its drive

	obstructed, overloaded, silent bool
}

func newServo(name string, joint Joint) *servo {
	s := &servo{name: name}
	for register, value := range map[sts.Register]int{
		sts.Model: sts.STS3215, sts.ServoID: joint.ID, sts.HomingOffset: joint.HomingOffset,
		sts.MinPosition: joint.RangeMin, sts.MaxPosition: joint.RangeMax,
		sts.Phase:     sts.PhaseFineSpeed | sts.PhaseZeroIsFast,
		sts.MaxTorque: 1000, sts.OverloadThreshold: 80, sts.OverloadTime: 200, sts.OverloadTorque: 20,
		sts.MaxTemperature: 70, sts.MinVoltage: 40, sts.MaxVoltage: 140,
		sts.Temperature: 32, sts.Voltage: 121,
		sts.AccelerationCap: 254, // as LeRobot leaves it
	} {
		s.table.Set(register, value)
	}
	s.powerUp()
	return s
}

// fitJaws makes the servo a gripper, nearly shut and set up as LeRobot leaves one.
func (s *servo) fitJaws(reversed bool) {
	s.opens = 1
	if reversed {
		s.opens = -1
	}
	s.table.Set(sts.MaxTorque, 500)
	s.table.Set(sts.OverloadThreshold, 25)
	s.powerUp()
	s.position = s.jawsAt(0.05)
}

// jawsAt is the position at which the jaws are open by a share of their travel.
func (s *servo) jawsAt(share float64) float64 {
	limits := s.table.Range()
	return math.Round(float64(limits.Min+limits.Max)/2 + s.opens*(share-0.5)*float64(limits.Max-limits.Min))
}

func (s *servo) powerUp() {
	s.falling = s.falling || (s.loaded && s.torque())
	clear(s.table[sts.Torque.Start:sts.Position.Start])
	s.table.Set(sts.TorqueLimit, s.table.Get(sts.MaxTorque))
	s.staged, s.strained, s.tripped = nil, 0, false
}

func (s *servo) id() sts.ID   { return sts.ID(s.table.Get(sts.ServoID)) }
func (s *servo) torque() bool { return s.table.Get(sts.Torque) == sts.TorqueOn }
func (s *servo) angle() Degrees {
	return s.table.Range().Degrees(motion.Ticks(math.Round(s.position)))
}

func (s *servo) place(angle Degrees) {
	s.position, s.velocity, s.falling = float64(s.table.Range().Ticks(angle)), 0, false
}

// aim is the goal as the servo acts on it.
func (s *servo) aim() float64 {
	return float64(s.table.Range().Clamp(motion.Ticks(s.table.Get(sts.Goal))))
}

// destination is where the joint will come to rest, if nothing changes.
func (s *servo) destination() float64 {
	switch {
	case s.obstructed, !s.torque() && !s.falling:
		return s.position
	case !s.torque():
		return max(s.position, float64(s.table.Range().Max))
	case s.pressing():
		return s.jawsAt(emulation.ObjectWidth)
	case s.loaded:
		return s.aim() + sag
	}
	return s.aim()
}

func (s *servo) speedLimit() float64 {
	switch set := math.Abs(float64(s.table.Get(sts.GoalSpeed))); {
	case !s.torque():
		return fallSpeed
	case set == 0:
		return topSpeed
	default:
		return min(topSpeed, set*float64(s.table.SpeedUnit())*ticksPerDegree)
	}
}

// acceleration is without limit for a joint that something else stops or moves.
func (s *servo) acceleration() float64 {
	setting := float64(s.table.Get(sts.Acceleration))
	if setting == 0 || !s.torque() || s.obstructed || s.pressing() && s.opens*(s.position-s.destination()) <= 0 {
		return math.Inf(1)
	}
	return setting * sts.AccelerationUnit * ticksPerDegree
}

// pressing reports whether the jaws are driven into an object.
func (s *servo) pressing() bool {
	return s.blocked && s.opens*(s.aim()-s.jawsAt(emulation.ObjectWidth)) < 0
}

// wantedVelocity is never more than it could brake from before its destination.
func (s *servo) wantedVelocity() float64 {
	gap := s.destination() - s.position
	if math.Abs(gap) < deadBand {
		return 0
	}
	return math.Copysign(min(math.Abs(gap)/lag, s.speedLimit(), math.Sqrt(2*s.acceleration()*math.Abs(gap))), gap)
}

func (s *servo) moving() bool { return s.velocity != 0 || s.wantedVelocity() != 0 }

// load is the drive, in 0.1 %.
func (s *servo) load() float64 {
	if !s.torque() {
		return 0
	}
	limit := float64(s.table.Get(sts.TorqueLimit))
	if s.tripped {
		limit = min(limit, float64(10*s.table.Get(sts.OverloadTorque)))
	}
	if s.overloaded {
		return limit
	}
	return max(-limit, min((s.aim()-s.position)*loadPerTick, limit))
}

// run moves the servo on by a short step, and reports whether more will change.
func (s *servo) run(step time.Duration) bool {
	moved, change := s.moving(), s.acceleration()*step.Seconds()
	s.velocity = max(s.velocity-change, min(s.wantedVelocity(), s.velocity+change))
	s.position += s.velocity * step.Seconds()
	if !s.moving() {
		s.position = s.destination()
	}
	if s.tripped || math.Abs(s.load()) <= float64(10*s.table.Get(sts.OverloadThreshold)) {
		s.strained = 0
		return moved
	}
	s.strained += step
	s.tripped = s.strained >= time.Duration(s.table.Get(sts.OverloadTime))*10*time.Millisecond
	return true
}

func (s *servo) alarms() int {
	var bits int
	if voltage := s.table.Get(sts.Voltage); voltage < s.table.Get(sts.MinVoltage) || voltage > s.table.Get(sts.MaxVoltage) {
		bits |= sts.AlarmVoltage
	}
	if s.table.Get(sts.Temperature) > s.table.Get(sts.MaxTemperature) {
		bits |= sts.AlarmTemperature
	}
	if s.tripped {
		bits |= sts.AlarmOverload
	}
	return bits
}

// publish puts the physical state into the registers that show it.
func (s *servo) publish() {
	s.table.Set(sts.Position, int(math.Round(s.position)))
	s.table.Set(sts.Speed, int(s.velocity/ticksPerDegree/float64(s.table.SpeedUnit())))
	s.table.Set(sts.Load, int(s.load()))
	s.table.Set(sts.Status, s.alarms())
	s.table.Set(sts.Moving, 0)
	if s.moving() {
		s.table.Set(sts.Moving, 1)
	}
}

// write applies an address followed by data.
func (s *servo) write(params []byte) {
	if len(params) == 0 || params[0] >= sts.Position.Start { // the rest is read-only
		return
	}
	hadTorque := s.torque()
	copy(s.table[params[0]:sts.Position.Start], params[1:])
	if limit := s.table.Get(sts.AccelerationCap); limit != 0 {
		s.table.Set(sts.Acceleration, min(s.table.Get(sts.Acceleration), limit))
	}
	if touches(params, sts.Goal) {
		s.table.Set(sts.Torque, sts.TorqueOn)
		s.strained, s.tripped = 0, false
	}
	if hadTorque != s.torque() {
		s.falling = hadTorque && s.loaded
	}
}

// touches reports whether a write, an address followed by data, reaches a register.
func touches(params []byte, register sts.Register) bool {
	if len(params) < 2 {
		return false
	}
	start := int(params[0])
	return start < int(register.Start+register.Count) && int(register.Start) < start+len(params)-1
}

func (s *servo) state() JointState {
	return JointState{
		Position: s.angle(),
		Goal:     s.table.Range().Degrees(motion.Ticks(s.table.Get(sts.Goal))),
		Torque:   s.torque(),
		Moving:   s.moving(),
		ToGo:     Degrees(math.Abs(s.destination()-s.position) / ticksPerDegree),
		Load:     math.Abs(s.load()) / 10,
	}
}
