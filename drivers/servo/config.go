package servo

import (
	"math"
	"slices"
	"time"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
)

// gripper is the name of the joint that `grip` and `release` move.
const gripper = "gripper"

var jawNames = []string{"open", "closed"}

// A config is an arm's section of a robot file.
type config struct {
	wiring    driver.Wiring
	chip      *boards.I2CAddress // nil if every joint is on a pin
	joints    []joint
	jaws      motion.Poses // by jawNames; nil if there is no gripper
	poses     motion.Poses
	poseNames []string
	retreatTo []string // nil if the key is absent
	speed     motion.Speed
}

func readConfig(section conf.Node) *config {
	section.Only("driver", "address", "bus", "joints", "poses", "retreat_to", "speed")
	c := &config{speed: motion.Speed(section.Get("speed").NumberIn(1, maxSpeed, 45))}
	joints := section.Need("joints", "{base: {channel: 0, pulse_us: [500, 2500], degrees: [-90, 90]}}")
	for _, entry := range joints.Entries() {
		c.joints = append(c.joints, c.readJoint(entry))
	}
	if joints.IsMap() && !slices.ContainsFunc(c.joints, func(j joint) bool { return j.name != gripper }) {
		joints.Errorf("there is no joint for a pose to set; add one that is not called %s", gripper)
	}
	if slices.ContainsFunc(c.joints, func(j joint) bool { return j.pin == "" }) {
		c.chip = new(c.wiring.I2CDevice(section, usualAddress))
	} else if c.joints != nil && (section.Get("address").Exists() || section.Get("bus").Exists()) {
		joints.Errorf("no joint is on the PCA9685 that `address:` or `bus:` is for; give one a `channel:`, or remove those keys")
	}
	c.readPoses(section.Need("poses", "{home: {base: 0}}"))
	c.retreatTo = motion.ReadRetreats(section.Get("retreat_to"), c.poseNames)
	return c
}

func (c *config) readJoint(entry conf.Entry) joint {
	section, keys := entry.Value, []string{"pin", "channel", "pulse_us", "degrees", "limits"}
	if entry.Name == gripper {
		keys = append(keys, jawNames...)
	}
	section.Only(keys...)
	j := joint{name: entry.Key.Identifier("a joint"), least: motion.Degrees(math.Inf(-1)), most: motion.Degrees(math.Inf(1))}
	c.readOutput(&j, entry)
	j.readPulses(section.Need("pulse_us", "[500, 2500]"))
	j.readAngles(section.Need("degrees", "[-90, 90]"), section.Get("limits"))
	if entry.Name == gripper {
		c.readJaws(j, section)
	}
	return j
}

func (c *config) readOutput(j *joint, entry conf.Entry) {
	pin, channel := entry.Value.Get("pin"), entry.Value.Get("channel")
	if pin.Exists() == channel.Exists() {
		entry.Key.Errorf("%s needs one output; give it either a `channel:` of the PCA9685 or a `pin:` with hardware PWM", entry.Name)
	}
	j.pin, j.channel = c.wiring.PWMPin(pin), channel.IntIn(0, channels-1, -1)
	for _, other := range c.joints {
		if j.channel >= 0 && other.channel == j.channel {
			channel.Errorf("channel %d is used by %s already; give each joint its own", j.channel, other.name)
		}
	}
}

func (j *joint) readPulses(node conf.Node) {
	widths, ok := readPair(node, 400, 2700, "[500, 2500]")
	if ok && widths[1]-widths[0] < 100 {
		node.Errorf("pulse_us must rise by 100 or more; put the shorter pulse first, and reverse a joint by swapping its `degrees:`")
	}
	j.pulses = [2]time.Duration{time.Duration(widths[0] * float64(time.Microsecond)), time.Duration(widths[1] * float64(time.Microsecond))}
}

// readAngles leaves the joint without limits after a mistake, so that no pose is blamed for it.
func (j *joint) readAngles(degrees, limits conf.Node) {
	ends, ok := readPair(degrees, -360, 360, "[-90, 90]")
	if !ok {
		return
	}
	low, high := min(ends[0], ends[1]), max(ends[0], ends[1])
	if high-low < 10 {
		degrees.Errorf("the ends of `degrees:` are under 10 apart; give the angles at the shortest pulse and at the longest, as in [-90, 90]")
		return
	}
	if limits.Exists() {
		allowed, ok := readPair(limits, low, high, "[-80, 80]")
		if !ok {
			return
		}
		low, high = min(allowed[0], allowed[1]), max(allowed[0], allowed[1])
	}
	j.angles = [2]motion.Degrees{motion.Degrees(ends[0]), motion.Degrees(ends[1])}
	j.least, j.most = motion.Degrees(low), motion.Degrees(high)
}

func readPair(node conf.Node, low, high float64, example string) (pair [2]float64, ok bool) {
	if !node.Exists() {
		return pair, false
	}
	if !node.IsList() || len(node.Items()) != 2 || !node.Items()[0].Exists() || !node.Items()[1].Exists() {
		node.Errorf("this is not a pair of numbers; write it as in %s", example)
		return pair, false
	}
	for i, item := range node.Items() {
		pair[i] = item.NumberIn(low, high, math.NaN())
	}
	return pair, !math.IsNaN(pair[0] + pair[1])
}

func (c *config) readJaws(j joint, section conf.Node) {
	c.jaws = motion.Poses{}
	for i, name := range jawNames {
		angle := section.Need(name, []string{"40", "0"}[i]).NumberIn(float64(j.least), float64(j.most), math.NaN())
		c.jaws[name] = motion.Pose{gripper: motion.Degrees(angle)}
	}
	if (c.jaws["open"][gripper] - c.jaws["closed"][gripper]).Abs() < 5 {
		section.Get("open").Errorf("`open:` and `closed:` are under 5 degrees apart; give the angle of each")
	}
}

func (c *config) readPoses(section conf.Node) {
	layout := motion.Layout{Gripper: gripper}
	if c.joints != nil {
		layout.Reach = map[string]motion.Degrees{}
	}
	for _, j := range c.joints {
		layout.Reach[j.name] = motion.Degrees(math.Inf(1)) // limits need not be even, so they are checked below
	}
	delete(layout.Reach, gripper)
	if c.poses, c.poseNames = motion.ReadPoses(section, layout); section.IsMap() && len(c.poses) == 0 {
		section.Errorf("there are no poses; add one that the arm can be put at by hand, to start from")
	}
	for _, pose := range section.Entries() {
		if pose.Name == uncommanded {
			pose.Key.Errorf("a pose cannot be called %q, which is what commanded_pose says while there are no pulses; rename it", uncommanded)
		}
		for _, j := range c.joints {
			if angle, set := c.poses[pose.Name][j.name]; set && (angle < j.least || angle > j.most) {
				pose.Value.Get(j.name).Errorf("pose %q puts %s at %g degrees, outside its limits; use an angle from %g to %g", pose.Name, j.name, angle, j.least, j.most)
			}
		}
	}
}
