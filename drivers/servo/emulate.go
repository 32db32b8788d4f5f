package servo

import (
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/servo/servosim"
)

// attach builds the arm that the robot file describes, from its `sim:` section.
func (c *config) attach(section conf.Node, board *boardsim.Board, _ string) driver.Attachment {
	section.Only("start", "objects")
	world := servosim.Config{Chip: c.chip, Poses: c.poses, Start: c.emulatedStart(section), Aloft: c.retreatTo, Objects: map[string]string{}}
	for _, j := range c.joints {
		world.Servos = append(world.Servos, servosim.Servo{Name: j.name, Pin: j.pin, Channel: j.channel, Pulses: j.pulses, Angles: j.angles})
	}
	if c.jaws != nil {
		world.Gripper = servosim.Gripper{Name: gripper, Open: c.jaws["open"][gripper], Closed: c.jaws["closed"][gripper]}
	}
	occupants := map[string]string{}
	for _, object := range section.Get("objects").Entries() {
		pose := motion.ReadPoseName(object.Value, object.Name, c.poseNames)
		if other, taken := occupants[pose]; taken {
			object.Value.Errorf("%s and %s both lie at %q; give each object a pose of its own", other, object.Name, pose)
		}
		occupants[pose], world.Objects[object.Name] = object.Name, pose
	}
	return servosim.Attach(board, world)
}

func (c *config) emulatedStart(section conf.Node) string {
	start, pose := section.Get("start"), c.poseNames[0]
	if start.Exists() {
		pose = motion.ReadPoseName(start, "start", c.poseNames)
	}
	return start.AnyOf(pose, c.retreatTo)
}
