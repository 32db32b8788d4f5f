// Package feetechsim emulates an arm of Feetech STS3215 servos at the far end
// of a serial line, with objects for it to pick up.
//
// It is as unkind as the servos are, or are reported to be. They wake limp with
// a goal of 0. Any goal turns torque on, and one past a limit is driven to that
// limit. Loaded joints sag, and fall when they lose torque. A dead servo
// silences those listed after it in a sync read.
//
// The world is computed from time.Now whenever it is looked at, and the package
// starts no goroutine, so it runs in testing/synctest as it does on a pty.
// Every method is safe for concurrent use. Those that take a joint's name panic
// if the arm has no such joint, which is a mistake in a test.
package feetechsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
)

type (
	// Degrees is an angle. A joint's zero is the middle of its range.
	Degrees = motion.Degrees
	// A Pose gives joints their angles, by name.
	Pose = motion.Pose
)

// A Calibration has an arm's joints by name. LeRobot's file unmarshals into it.
type Calibration map[string]Joint

// A Joint is what one servo has in its EEPROM.
type Joint struct {
	ID           int `json:"id"`
	DriveMode    int `json:"drive_mode"` // 1 is a gripper that closes towards RangeMax
	HomingOffset int `json:"homing_offset"`
	RangeMin     int `json:"range_min"`
	RangeMax     int `json:"range_max"`
}

// A Config describes an arm and its surroundings. In the order of their IDs,
// the second and third joints carry the arm's weight.
type Config struct {
	Calibration Calibration
	Gripper     string // the joint that has jaws; "gripper" if empty
	Poses       map[string]Pose
	Aloft       []string          // the poses with no surface to put an object on
	Start       string            // a pose; if empty, every joint starts at its zero
	Objects     map[string]string // the pose at which each lies, by its name
	// Model is for the driver to set. The objects are then blocks that lie anywhere, where Locate puts them.
	Model *kinematics.Model
}

// An Arm is an emulated arm. It is a driver.Emulator.
type Arm struct {
	mu       sync.Mutex // never held during I/O or a call to an observer
	now      time.Time  // the moment that the state below is for
	servos   []*servo   // in the order of their IDs
	jaws     *servo     // nil without a gripper
	poses    motion.Poses
	surfaces []string
	objects  map[string]string // where each is
	held     string            // the object in the jaws, or ""
	model    *kinematics.Model
	blocks   map[string]*block // in place of objects, if it has a model

	line lineFaults
	log  emulation.Log[received]
}

// New returns an arm that has just been switched on.
func New(config Config) *Arm {
	a := &Arm{now: time.Now(), poses: maps.Clone(config.Poses), objects: maps.Clone(config.Objects)}
	if a.model = config.Model; a.model != nil {
		a.blocks = map[string]*block{}
	}
	a.surfaces = slices.DeleteFunc(slices.Sorted(maps.Keys(a.poses)), func(name string) bool { return slices.Contains(config.Aloft, name) })
	for name, joint := range config.Calibration {
		s := newServo(name, joint)
		s.place(a.poses[config.Start][name])
		if name == cmp.Or(config.Gripper, "gripper") {
			s.fitJaws(joint.DriveMode == 1)
			a.jaws = s
		}
		a.servos = append(a.servos, s)
	}
	slices.SortFunc(a.servos, func(s, t *servo) int { return cmp.Compare(s.id(), t.id()) })
	for i, s := range a.servos {
		s.loaded = (i == 1 || i == 2) && s != a.jaws
	}
	return a
}

// A JointState is the truth about one joint.
type JointState struct {
	Position Degrees
	Goal     Degrees // as written, even if that is past a limit
	Torque   bool
	Moving   bool
	ToGo     Degrees // to where it will rest, which under a load is not its goal
	Load     float64 // percent of full drive, without its sign
}

// Joint returns how a joint stands now.
func (a *Arm) Joint(name string) JointState {
	defer a.lock()()
	return a.servo(name).state()
}

// Joints returns how every joint stands now, by name.
func (a *Arm) Joints() map[string]JointState {
	defer a.lock()()
	states := make(map[string]JointState, len(a.servos))
	for _, s := range a.servos {
		states[s.name] = s.state()
	}
	return states
}

// Moving reports whether any joint is moving now.
func (a *Arm) Moving() bool {
	defer a.lock()()
	return slices.ContainsFunc(a.servos, (*servo).moving)
}

// Register returns the byte at an address of a servo's control table.
func (a *Arm) Register(joint string, address int) byte {
	defer a.lock()()
	s := a.servo(joint)
	s.publish()
	return s.table[address]
}

// lock takes the mutex and brings the world up to now. It returns the unlock.
func (a *Arm) lock() func() {
	a.mu.Lock()
	a.advance(time.Now())
	return a.mu.Unlock
}

// advance moves the world on in steps short enough for the jaws to meet an
// object where the arm then is. Once nothing changes, it skips the rest.
func (a *Arm) advance(to time.Time) {
	const longestStep = 2 * time.Millisecond
	for active := true; active && a.now.Before(to); {
		step := min(to.Sub(a.now), longestStep)
		a.now = a.now.Add(step)
		active = false
		a.lookBetweenJaws()
		for _, s := range a.servos {
			active = s.run(step) || active
		}
		a.updateGrip()
	}
	a.now = to
}

func (a *Arm) servo(name string) *servo {
	for _, s := range a.servos {
		if s.name == name {
			return s
		}
	}
	panic(fmt.Sprintf("feetechsim: the arm has no joint %q", name))
}

func (a *Arm) servoWithID(id sts.ID) *servo {
	for _, s := range a.servos {
		if s.id() == id {
			return s
		}
	}
	return nil
}
