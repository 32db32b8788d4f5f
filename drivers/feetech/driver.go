package feetech

import (
	"slices"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
)

// maxAge outlasts a poll that needs every retry, so that a silent servo is
// reported as one before its readings go stale.
const maxAge = time.Second

// Driver returns the driver named "feetech".
func Driver() driver.Driver {
	return driver.Driver{Name: "feetech", Configure: func(section conf.Node) driver.Spec {
		c := readConfig(section)
		return driver.Spec{
			Port:       c.port,
			Places:     c.places(),
			Operations: motion.Operations(c.poseNames, c.retreatTo, c.gripper != "", min(c.limits.Speed, slowestCap), ""),
			Readings:   c.readings(),
			Stop:       "Brakes each joint and holds it, with torque on; the gripper keeps its grip, and a limp joint stays limp.",
			New:        func(host driver.Host) driver.Device { return newArm(c, host) },
			Emulate:    c.emulate,
		}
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
	for _, joint := range c.joints {
		readings = append(readings, number(joint.name+"_angle", "°"), number(joint.name+"_load", "%"))
	}
	return readings
}
