// Package servosim emulates an arm of hobby servos, on an emulated board's PWM
// pins and on a PCA9685's registers, with objects to pick up. It knows no
// gravity: a limp joint stays where it is.
//
// It starts no goroutine, so it runs in testing/synctest.
package servosim

import (
	"maps"
	"sync"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/internal/motion"
)

// Degrees is an angle, as in a robot file.
type Degrees = motion.Degrees

// A Pose gives joints their angles, by name.
type Pose = motion.Pose

const (
	// A servo turns by stride in each tick, which is 400 degrees a second.
	tick           = time.Millisecond
	stride Degrees = 0.4
	// A first pulse that is within deadBand of a joint finds it in place.
	deadBand Degrees = 0.5
)

// Config describes an arm and its world.
type Config struct {
	Servos  []Servo
	Chip    *boards.I2CAddress // nil if every servo is on a pin
	Gripper Gripper            // zero if it has none
	Poses   map[string]Pose
	Start   string            // the pose that it rests at, limp and with its jaws open
	Aloft   []string          // the poses with no surface to put an object on
	Objects map[string]string // the pose at which each lies
}

// A Servo is one joint.
type Servo struct {
	Name    string
	Pin     string // "" if it is on the chip
	Channel int
	Pulses  [2]time.Duration // the shortest and the longest that it follows
	Angles  [2]Degrees       // at those
}

// A Gripper is the servo that moves the jaws.
type Gripper struct {
	Name         string
	Open, Closed Degrees
}

// An Arm is an emulated arm. Its methods are safe for concurrent use.
type Arm struct {
	config Config
	board  *boardsim.Board
	chip   pca9685

	mu        sync.Mutex
	at        time.Time // up to which the world has been worked out
	turned    time.Time // when a joint last turned
	angles    Pose
	aims      Pose // of the servos that have power and pulses
	jammed    map[string]bool
	unpowered bool
	record    Record
	objects   map[string]string
	held      string
}

// A Record sums up what the servos have been through.
type Record struct {
	LastSetpoint time.Time // when a servo last got a new angle to go to
	LargestJump  Degrees   // the furthest that one has been from a new angle
	Drops        int       // how often one that was holding has gone limp
}

// Attach wires a new arm to a board.
func Attach(board *boardsim.Board, config Config) *Arm {
	a := &Arm{
		config: config, board: board, at: time.Now(),
		angles: Pose{}, aims: Pose{}, jammed: map[string]bool{}, objects: maps.Clone(config.Objects),
	}
	a.chip.powerOn()
	a.PlaceByHand(config.Start)
	a.SetBusConnected(true)
	board.Observe(func(boardsim.Event) { a.change(func() {}) })
	return a
}

// lock brings the world up to now.
func (a *Arm) lock() (unlock func()) {
	a.mu.Lock()
	now := time.Now()
	for ; now.Sub(a.at) >= tick; a.at = a.at.Add(tick) {
		if !a.step() {
			a.at = now
			break
		}
		a.turned = a.at
	}
	return a.mu.Unlock
}

func (a *Arm) step() (moved bool) {
	for name := range a.aims {
		next := a.next(name)
		moved = moved || next != a.angles[name]
		a.angles[name] = next
	}
	a.updateGrip()
	return moved
}

// next is where a servo with an aim will be after one more tick.
func (a *Arm) next(name string) Degrees {
	angle := a.angles[name]
	if a.jammed[name] {
		return angle
	}
	return max(angle-stride, min(a.reachable(name), angle+stride))
}

// change does something to the arm, and then has the servos look at their signals.
func (a *Arm) change(do func()) {
	defer a.lock()()
	do()
	for _, s := range a.config.Servos {
		aim, follows := s.aim(a.signal(s))
		before, held := a.aims[s.Name]
		switch follows = follows && !a.unpowered; {
		case !follows && held:
			delete(a.aims, s.Name)
			a.record.Drops++
		case follows && (!held || aim != before):
			a.aims[s.Name], a.record.LastSetpoint = aim, time.Now()
			if !held && (aim-a.angles[s.Name]).Abs() < deadBand {
				a.angles[s.Name] = aim
			}
			if s.Name != a.config.Gripper.Name || a.held == "" { // a squeeze is no jump
				a.record.LargestJump = max(a.record.LargestJump, (aim - a.angles[s.Name]).Abs())
			}
		}
	}
	a.updateGrip()
}

func (a *Arm) signal(s Servo) (width, period time.Duration) {
	if s.Pin != "" {
		return a.board.Pulse(s.Pin)
	}
	return a.chip.pulse(s.Channel)
}

// aim is the angle that a signal asks for. A pulse beyond its range sends a servo to its end stop.
func (s Servo) aim(width, period time.Duration) (angle Degrees, follows bool) {
	share := Degrees(width-s.Pulses[0]) / Degrees(s.Pulses[1]-s.Pulses[0])
	return s.Angles[0] + max(0, min(share, 1))*(s.Angles[1]-s.Angles[0]), 0 < width && width < period
}

// Angles returns where the joints really are.
func (a *Arm) Angles() Pose {
	defer a.lock()()
	return maps.Clone(a.angles)
}

// Pulses returns the width that each joint is being sent, which is zero for none.
func (a *Arm) Pulses() map[string]time.Duration {
	widths := map[string]time.Duration{}
	for _, s := range a.config.Servos {
		widths[s.Name], _ = a.signal(s)
	}
	return widths
}

// Moving reports whether a joint has turned within the last pulse period or so.
func (a *Arm) Moving() bool {
	defer a.lock()()
	return time.Since(a.turned) < 25*time.Millisecond
}

// Record returns what the servos have been through so far.
func (a *Arm) Record() Record {
	defer a.lock()()
	return a.record
}

// ResetChip is a dip in the PCA9685's power, which ends its pulses.
func (a *Arm) ResetChip() { a.change(a.chip.powerOn) }

// SetBusConnected plugs or pulls the PCA9685's I2C wires. It pulses on without them.
func (a *Arm) SetBusConnected(connected bool) {
	switch {
	case a.config.Chip == nil:
	case connected:
		a.board.Plug(*a.config.Chip, &a.chip)
	default:
		a.board.Plug(*a.config.Chip, nil)
	}
}

// SetServoPower switches the servos' own supply. The pulses go on without it.
func (a *Arm) SetServoPower(on bool) { a.change(func() { a.unpowered = !on }) }

// SetJammed keeps a joint from turning, or frees it.
func (a *Arm) SetJammed(joint string, jammed bool) { a.change(func() { a.jammed[joint] = jammed }) }

// PlaceByHand puts the limp joints at a pose, and opens limp jaws.
func (a *Arm) PlaceByHand(pose string) {
	a.change(func() {
		wanted := Pose{a.config.Gripper.Name: a.config.Gripper.Open}
		maps.Copy(wanted, a.config.Poses[pose])
		for _, s := range a.config.Servos {
			if _, holds := a.aims[s.Name]; !holds {
				a.angles[s.Name] = wanted[s.Name]
			}
		}
	})
}
