package servosim

import (
	"maps"
	"slices"

	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/motion"
)

// Where an object can be, other than at a pose.
const (
	InGripper = emulation.InGripper
	Dropped   = emulation.Dropped
)

// Where returns the pose at which an object lies, InGripper or Dropped.
// It is "" for an object that does not exist.
func (a *Arm) Where(object string) string {
	defer a.lock()()
	return a.objects[object]
}

// World says where the arm and the objects are.
func (a *Arm) World() string {
	defer a.lock()()
	return emulation.Describe(a.pose(), a.objects)
}

func (a *Arm) pose() string {
	return motion.Poses(a.config.Poses).At(a.angles, slices.Sorted(maps.Keys(a.config.Poses)), emulation.Reach)
}

// nearby returns the object that lies where the jaws are, or "".
func (a *Arm) nearby() string { return emulation.LyingAt(a.pose(), a.objects) }

// touch is the angle at which the jaws meet an object.
func (g Gripper) touch() Degrees { return g.Closed + emulation.ObjectWidth*(g.Open-g.Closed) }

// narrower reports whether jaws at an angle leave no room for an object.
func (g Gripper) narrower(angle Degrees) bool { return (angle-g.touch())*(g.Open-g.Closed) < 0 }

// squeezing reports whether the jaws are driven to less than an object's width.
func (a *Arm) squeezing() bool {
	aim, driven := a.aims[a.config.Gripper.Name]
	return driven && a.config.Gripper.narrower(aim)
}

// reachable is a servo's aim, or as far as an object lets the jaws close. Jaws
// that come down already shut get nothing.
func (a *Arm) reachable(name string) Degrees {
	jaws := a.config.Gripper
	if name == jaws.Name && a.squeezing() && !jaws.narrower(a.angles[name]) && (a.held != "" || a.nearby() != "") {
		return jaws.touch()
	}
	return a.aims[name]
}

func (a *Arm) updateGrip() {
	jaws := a.config.Gripper
	switch gripping := a.squeezing() && a.angles[jaws.Name] == jaws.touch(); {
	case gripping && a.held == "":
		if a.held = a.nearby(); a.held != "" {
			a.objects[a.held] = InGripper
		}
	case !gripping && a.held != "":
		place := a.pose()
		if place == motion.Between || slices.Contains(a.config.Aloft, place) || a.nearby() != "" {
			place = Dropped
		}
		a.objects[a.held], a.held = place, ""
	}
}
