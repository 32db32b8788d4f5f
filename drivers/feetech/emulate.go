package feetech

import (
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/internal/motion"
)

// emulate builds the arm that the robot file describes, from its `sim:` section.
func (c *config) emulate(section conf.Node) driver.Emulator {
	section.Only("start", "objects")
	world := feetechsim.Config{
		Calibration: feetechsim.Calibration{},
		Gripper:     c.gripper,
		Poses:       c.poses,
		Aloft:       c.retreatTo,
		Objects:     map[string]string{},
	}
	for _, joint := range c.joints {
		world.Calibration[joint.name] = c.emulateJoint(joint)
	}
	if start := section.Get("start"); start.Exists() {
		world.Start = motion.ReadPoseName(start, "start", c.poseNames)
	} else if len(c.poseNames) > 0 {
		world.Start = c.poseNames[0]
	}
	world.Start = section.Get("start").AnyOf(world.Start, c.retreatTo)
	occupants := map[string]string{}
	for _, object := range section.Get("objects").Entries() {
		pose := motion.ReadPoseName(object.Value, object.Name, c.poseNames)
		if other, taken := occupants[pose]; taken {
			object.Value.Errorf("%s and %s both lie at %q; give each object a pose of its own", other, object.Name, pose)
		}
		occupants[pose], world.Objects[object.Name] = object.Name, pose
	}
	return feetechsim.New(world)
}

func (c *config) emulateJoint(j joint) feetechsim.Joint {
	servo := feetechsim.Joint{ID: int(j.id), HomingOffset: j.homingOffset, RangeMin: int(j.travel.Min), RangeMax: int(j.travel.Max)}
	if j.reversed {
		servo.DriveMode = 1
	}
	if j.name == c.gripper && !c.calibrated {
		servo.RangeMin, servo.RangeMax = 2048, 3448 // about the travel of an SO-101's jaws
	}
	return servo
}
