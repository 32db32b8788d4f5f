package feetech

import (
	"slices"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/motion"
)

// maxAge outlasts a poll that needs every retry, so that a silent servo is
// reported as one before its readings go stale.
const maxAge = time.Second

// Driver returns the driver named "feetech".
func Driver() driver.Driver {
	return driver.Driver{Name: "feetech", Configure: func(section conf.Node) driver.Spec {
		c := readConfig(section)
		spec := driver.Spec{
			Port:       c.port,
			Places:     c.places(),
			Operations: motion.Operations(c.poseNames, c.retreatTo, c.gripper != "", min(c.limits.Speed, slowestCap), ""),
			Readings:   c.readings(),
			Stop:       "Brakes each joint and holds it, with torque on; the gripper keeps its grip, and a limp joint stays limp.",
			New:        func(host driver.Host) driver.Device { return newArm(c, host) },
			Emulate:    c.emulate,
		}
		if c.model != nil {
			spec.Operations = append(spec.Operations, reachOperation(spec.Operations[0]))
			spec.Geometry, spec.Plan = c.geometry(), c.plan
		}
		if c.following != nil {
			spec.Operations = append(spec.Operations, c.following.operation())
			spec.Follow = &driver.Follow{Socket: c.following.socket, StandIn: c.readScript}
		}
		return spec
	}}
}

func (c *config) readings() []driver.Reading {
	number := func(name, unit string) driver.Reading {
		return driver.Reading{Name: name, Kind: driver.KindNumber, Unit: unit, MaxAge: maxAge}
	}
	var readings []driver.Reading
	if c.gripper != "" {
		readings = append(readings, driver.Reading{Name: "holding", Kind: driver.KindFlag, MaxAge: maxAge})
	}
	places := slices.Concat(c.poseNames, []string{motion.Between})
	readings = append(readings,
		driver.Reading{Name: "pose", Kind: driver.KindText, OneOf: places, MaxAge: maxAge},
		driver.Reading{Name: "temperature", Unit: "°C", MaxAge: maxAge, Advice: coolDown}, number("voltage", "V"))
	if c.model != nil {
		readings = append(readings, number("x", "mm"), number("y", "mm"), number("z", "mm"), number("pitch", "°"))
	}
	for _, joint := range c.joints {
		readings = append(readings, number(joint.name+"_angle", "°"), number(joint.name+"_load", "%"))
	}
	return readings
}

// emulate builds the arm that the robot file describes, from its `sim:` section.
func (c *config) emulate(section conf.Node) driver.Emulator {
	section.Only("start", "objects", "policy")
	c.readScript(section) // for its mistakes
	world := feetechsim.Config{
		Calibration: feetechsim.Calibration{},
		Gripper:     c.gripper,
		Poses:       c.poses,
		Aloft:       c.aloft(),
		Start:       emulation.ReadStart(section.Get("start"), c.poseNames, c.retreatTo),
	}
	for _, joint := range c.joints {
		world.Calibration[joint.name] = c.emulateJoint(joint)
	}
	objects := section.Get("objects")
	if c.model == nil || slices.ContainsFunc(objects.Entries(), func(e conf.Entry) bool { return !e.Value.IsMap() }) {
		world.Objects = emulation.ReadObjects(objects, c.poseNames)
		return feetechsim.New(world)
	}
	world.Model = c.model
	arm := feetechsim.New(world)
	arm.Locate(emulation.ReadLocations(objects))
	return arm
}

// aloft lists the poses that are no surface of their own: those to retreat to, and
// those within the jaws' reach of an earlier surface, as place_left is of left.
func (c *config) aloft() (names []string) {
	var surfaces []string
	for _, name := range c.poseNames {
		if slices.Contains(c.retreatTo, name) || c.poses.At(c.poses[name], surfaces, emulation.Reach) != motion.Between {
			names = append(names, name)
		} else {
			surfaces = append(surfaces, name)
		}
	}
	return names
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
