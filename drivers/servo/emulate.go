package servo

import (
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/emulation"
	"s1edge/drivers/servo/servosim"
)

// attach builds the arm that the robot file describes, from its `sim:` section.
func (c *config) attach(section conf.Node, board *boardsim.Board, _ string) driver.Attachment {
	section.Only("start", "objects")
	c = c.on(board.Board)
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
