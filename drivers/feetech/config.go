package feetech

import (
	"maps"
	"slices"

	"s1edge/drivers/conf"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/port"
)

// bauds are the servos' rates that can carry a read and a write 50 times a second.
var bauds = []int{1_000_000, 500_000, 250_000, 128_000, 115_200}

// A config is an arm's section of a robot file.
type config struct {
	port       *port.Address
	joints     []joint
	calibrated bool   // the joints come from a calibration file
	gripper    string // a joint's name, or "" if the arm has none
	poses      motion.Poses
	poseNames  []string
	retreatTo  []string // nil if the key is absent
	limits     motion.Limits
	effort     percent
	gripEffort percent
	gripOpen   percent
	model      *kinematics.Model // nil without `kinematics`
	following  *followConfig     // nil without `follow`
}

type percent float64

func readConfig(section conf.Node) *config {
	section.Only("driver", "port", "baud", "calibration", "joints", "gripper", "poses", "retreat_to",
		"speed", "tolerance", "max_lead", "effort", "grip_effort", "grip_open", "kinematics", "workspace", "keep_out", "zeros", "follow")
	c := &config{
		port: port.Configure(section, bauds[0]),
		limits: motion.Limits{
			Speed:     motion.Speed(section.Get("speed").NumberIn(1, 300, 45)),
			Lead:      motion.Degrees(section.Get("max_lead").NumberIn(4, 15, 4.5)),
			Tolerance: motion.Degrees(section.Get("tolerance").NumberIn(0.5, 10, 3)),
		},
		effort:     percent(section.Get("effort").NumberIn(20, 100, 80)),
		gripEffort: percent(section.Get("grip_effort").NumberIn(10, 70, 30)),
		gripOpen:   percent(section.Get("grip_open").NumberIn(10, 100, 60)),
		following:  readFollow(section.Get("follow")),
	}
	if !slices.Contains(bauds, c.port.Baud) {
		section.Get("baud").Errorf("the arm cannot run at %d baud; use 1000000 (the factory setting), 500000, 250000, 128000 or 115200", c.port.Baud)
	}
	c.joints, c.calibrated = readJoints(section)
	c.gripper = c.readGripper(section.Get("gripper"))
	c.poses, c.poseNames = motion.ReadPoses(section.Get("poses"), c.layout())
	c.model = c.readModel(section)
	if c.joints == nil {
		c.guessJoints()
	}
	c.retreatTo = motion.ReadRetreats(section.Get("retreat_to"), c.poseNames)
	return c
}

// maxSag is at least 3 degrees: loaded joints rest about 1.3 low, and a payload
// adds to that. It follows a wider tolerance, but stays short of the lead, so
// that a joint that pushes on an obstacle never passes for settled.
func (c *config) maxSag() motion.Degrees { return max(3, min(c.limits.Tolerance, c.limits.Lead-1)) }

func (c *config) readGripper(key conf.Node) string {
	var names []string
	for _, joint := range c.joints {
		names = append(names, joint.name)
	}
	name := "gripper"
	if key.Exists() {
		name = key.Text()
	}
	switch {
	case c.joints == nil || slices.Contains(names, name):
		return name
	case key.Exists():
		key.OneOf(names...)
		return name
	}
	return ""
}

func (c *config) layout() motion.Layout {
	layout := motion.Layout{Gripper: c.gripper}
	if c.joints == nil {
		return layout
	}
	reach := map[string]motion.Degrees{}
	for _, joint := range c.joints {
		reach[joint.name] = joint.travel.Reach()
	}
	// If `gripper:` is misspelt, there is no telling which joints a pose needs.
	if _, found := reach[c.gripper]; found || c.gripper == "" {
		delete(reach, c.gripper)
		layout.Reach = reach
	}
	return layout
}

// guessJoints takes the joints from the poses when they could not be read, so
// that the one mistake is not followed by another for every use of a reading.
func (c *config) guessJoints() {
	names := motion.Pose{c.gripper: 0}
	for _, pose := range c.poses {
		maps.Copy(names, pose)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		c.joints = append(c.joints, joint{name: name, travel: fullTurn})
	}
}
