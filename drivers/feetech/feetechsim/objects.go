package feetechsim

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

// Objects returns what lies at each pose with a surface, and what the jaws hold.
// It makes the arm a driver.Scene.
func (a *Arm) Objects() (lying map[string]string, held string) {
	defer a.lock()()
	lying = map[string]string{}
	for _, surface := range a.surfaces {
		lying[surface] = ""
	}
	for object, place := range a.objects {
		if place != InGripper && place != Dropped {
			lying[place] = object
		}
	}
	return lying, a.held
}

// World says where the arm and the objects are.
func (a *Arm) World() string {
	defer a.lock()()
	if a.blocks != nil {
		return a.describeTable()
	}
	return emulation.Describe(a.at(slices.Sorted(maps.Keys(a.poses))), a.objects)
}

// at returns the one of poses that the arm is at, or motion.Between.
func (a *Arm) at(poses []string) string { return a.poses.At(a.here(), poses, emulation.Reach) }

func (a *Arm) here() Pose {
	here := Pose{}
	for _, s := range a.servos {
		here[s.name] = s.angle()
	}
	return here
}

// nearby returns the object that lies where the jaws are, or "".
func (a *Arm) nearby() string {
	if a.blocks != nil {
		return a.inMouth()
	}
	occupied := slices.DeleteFunc(slices.Sorted(maps.Values(a.objects)), func(place string) bool { _, isPose := a.poses[place]; return !isPose })
	return emulation.LyingAt(a.at(occupied), a.objects)
}

// gap is how much wider than an object the jaws are, in ticks.
func (a *Arm) gap() float64 {
	return a.jaws.opens * (a.jaws.position - a.jaws.jawsAt(emulation.ObjectWidth))
}

// closing reports whether the jaws are driven to less than an object's width.
func (a *Arm) closing() bool {
	return a.jaws.torque() && a.jaws.opens*(a.jaws.aim()-a.jaws.jawsAt(emulation.ObjectWidth)) < 0
}

// lookBetweenJaws notes whether the jaws are about to meet something. Jaws that
// come down already shut get nothing.
func (a *Arm) lookBetweenJaws() {
	if a.jaws != nil {
		a.jaws.blocked = a.held != "" || (a.closing() && a.gap() >= 0 && a.nearby() != "")
	}
}

func (a *Arm) updateGrip() {
	if a.jaws == nil {
		return
	}
	switch squeezing := a.jaws.blocked && a.closing() && a.gap() <= 0; {
	case squeezing && a.held == "":
		if a.held = a.nearby(); a.blocks[a.held] != nil {
			a.take(a.blocks[a.held])
		} else if a.held != "" {
			a.objects[a.held] = InGripper
		}
	case !squeezing && a.blocks[a.held] != nil:
		a.carry()
		a.held = ""
		a.settle()
	case !squeezing && a.held != "":
		place := a.at(a.surfaces)
		if place == motion.Between || a.nearby() != "" {
			place = Dropped
		}
		a.objects[a.held], a.held = place, ""
	}
}
