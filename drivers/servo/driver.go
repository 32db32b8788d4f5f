// Package servo drives hobby servos on a board's hardware PWM pins and on a
// PCA9685. Its manual is docs/servos.md. Three traits of the servos shape it:
//
//   - They tell nothing. All that can be read is the pulse that they are sent.
//   - They go to a pulse's angle at full speed. So each pulse is near the one
//     before, and the first is where a person says that the joint is.
//   - Without pulses they may go limp. So nothing here ever ends a pulse.
package servo

import (
	"slices"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/servo/servosim"
)

const (
	maxAge = time.Second
	// uncommanded is what the pose and the grip read while there are no pulses.
	uncommanded = "none"
	notMeasured = "its servos give no feedback, so the motion was commanded, not measured"
)

// Driver returns the driver named "servos".
func Driver() driver.Driver {
	return driver.Driver{Name: "servos", Configure: func(section conf.Node) driver.Spec {
		c := readConfig(section)
		return driver.Spec{
			Wiring:     c.wiring,
			Operations: motion.Operations(c.poseNames, c.retreatTo, c.jaws != nil, c.speed, notMeasured),
			Readings:   c.readings(),
			Start:      &driver.Start{Poses: c.poseNames, Emulated: c.emulatedStart},
			Stop: "Sends no more setpoints and leaves the pulses on, so each servo holds and a limp one stays limp; " +
				"the servos give no feedback, so only the pulses are confirmed.",
			New:    func(host driver.Host) driver.Device { return newArm(c, host) },
			Attach: c.attach,
		}
	}}
}

func (c *config) readings() []driver.Reading {
	oneOf := func(name string, names ...string) driver.Reading {
		return driver.Reading{Name: name, Kind: driver.KindText, OneOf: slices.Concat(names, []string{motion.Between, uncommanded}), MaxAge: maxAge}
	}
	readings := []driver.Reading{oneOf("commanded_pose", c.poseNames...)}
	if c.jaws != nil {
		readings = append(readings, oneOf("commanded_grip", jawNames...))
	}
	for _, j := range c.joints {
		readings = append(readings, driver.Reading{Name: j.reading(), Kind: driver.KindNumber, Unit: "°", MaxAge: maxAge})
	}
	return readings
}

// attach builds the arm that the robot file describes, from its `sim:` section.
func (c *config) attach(section conf.Node, board *boardsim.Board, _ string) driver.Attachment {
	section.Only("start", "objects")
	c = c.fittedTo(board.Board)
	world := servosim.Config{Chip: c.chip, Poses: c.poses, Start: c.emulatedStart(section), Aloft: c.retreatTo}
	for _, j := range c.joints {
		world.Servos = append(world.Servos, servosim.Servo{Name: j.name, Pin: j.pin, Channel: j.channel, Pulses: j.pulses, Angles: j.angles})
	}
	if c.jaws != nil {
		world.Gripper = servosim.Gripper{Name: gripper, Open: c.jaws["open"][gripper], Closed: c.jaws["closed"][gripper]}
	}
	world.Objects = emulation.ReadObjects(section.Get("objects"), c.poseNames)
	return servosim.Attach(board, world)
}

func (c *config) emulatedStart(section conf.Node) string {
	return emulation.ReadStart(section.Get("start"), c.poseNames, c.retreatTo)
}
