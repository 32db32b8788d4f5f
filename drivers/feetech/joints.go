package feetech

import (
	"fmt"
	"regexp"

	"s1edge/drivers/conf"
	"s1edge/drivers/feetech/internal/sts"
	"s1edge/drivers/internal/motion"
)

// maxJoints keeps a read of every servo well inside one period of the stream.
const maxJoints = 16

var fullTurn = sts.Range(0, sts.LastTick)

// hasEndStops matches LeRobot's names for an SO arm's joints, but for wrist_roll.
// A LeKiwi or a pair of arms puts a prefix before them.
var hasEndStops = regexp.MustCompile(`(^|_)(shoulder_pan|shoulder_lift|elbow_flex|wrist_flex|gripper)$`)

// A joint is one servo as the robot file describes it.
type joint struct {
	name         string
	id           sts.ID
	travel       motion.Range // a full turn, without a calibration
	homingOffset int
	reversed     bool // a gripper that closes towards travel.Max
}

func (j joint) String() string { return fmt.Sprintf("servo %d (%s)", j.id, j.name) }

// wrapped reports whether a calibration crossed the encoder's zero. LeRobot then
// records nearly a full turn, for a joint that has stops some 220 degrees apart.
func (j joint) wrapped() bool { return j.travel.Reach() > 150 && hasEndStops.MatchString(j.name) }

// readJoints reads `calibration` or `joints`. It returns nil if it cannot tell
// which joints there are.
func readJoints(section conf.Node) (joints []joint, calibrated bool) {
	file, list := section.Get("calibration"), section.Get("joints")
	switch {
	case file.Exists() && list.Exists():
		list.Errorf("the arm has both calibration and joints; remove joints, which the calibration lists too")
	case list.Exists():
		return readEach(list, "write it as {shoulder_pan: 1, shoulder_lift: 2}", plainJoint), false
	case file.IsMap() || file.IsList() || (file.Exists() && file.Text() == ""):
		file.Errorf("calibration is not a path; name the file that lerobot-calibrate wrote")
	case file.Exists():
		contents := file.Include("name the file that lerobot-calibrate wrote, under ~/.cache/huggingface/lerobot/calibration/robots/")
		if contents.IsMap() && contents.Get("motor_names").Exists() {
			file.Errorf("the calibration is in the format that LeRobot gave up in June 2025, which has no ids or limits; " +
				"update LeRobot, run lerobot-calibrate, and name the file that it writes")
			return nil, false
		}
		return readEach(contents, "use the file that lerobot-calibrate wrote", calibratedJoint), true
	case section.IsMap():
		section.Errorf("the arm has no joints; add `calibration: FILE` (from lerobot-calibrate), or `joints: {NAME: ID, …}`")
	}
	return nil, false
}

// readEach reads a map of joints. read returns a joint, and where its id is written.
func readEach(all conf.Node, fix string, read func(conf.Entry) (joint, conf.Node)) []joint {
	if !all.IsMap() || len(all.Entries()) == 0 || len(all.Entries()) > maxJoints {
		all.Errorf("expected from 1 to %d joints, by name; %s", maxJoints, fix)
		return nil
	}
	var joints []joint
	owners := map[int]string{}
	for _, entry := range all.Entries() {
		joint, idNode := read(entry)
		joint.name = entry.Key.Identifier("a joint")
		id := idNode.IntIn(0, sts.MaxID, -1)
		if owner, taken := owners[id]; taken && id >= 0 {
			idNode.Errorf("%s has id %d, and so does %s; give each servo an id of its own", joint.name, id, owner)
		}
		owners[id], joint.id = joint.name, sts.ID(max(id, 0))
		joints = append(joints, joint)
	}
	return joints
}

func plainJoint(entry conf.Entry) (joint, conf.Node) {
	if !entry.Value.Exists() {
		entry.Key.Errorf("joint %q has no id; write its servo's id after the colon", entry.Name)
	}
	return joint{travel: fullTurn}, entry.Value
}

// calibratedJoint reads one entry of LeRobot's file. That is another program's
// format, so keys that it may gain are let through.
func calibratedJoint(entry conf.Entry) (joint, conf.Node) {
	fields, j := entry.Value, joint{travel: fullTurn}
	if !fields.IsMap() {
		entry.Key.Errorf("%q is not a joint's calibration; use a file from a current lerobot-calibrate, with id, range_min and range_max for each joint", entry.Name)
		return j, conf.Node{}
	}
	j.homingOffset = fields.Need("homing_offset", "0").IntIn(-2047, 2047, 0)
	j.reversed = fields.Get("drive_mode").IntIn(0, 1, 0) == 1
	low := fields.Need("range_min", "0").IntIn(0, sts.LastTick, -1)
	high := fields.Need("range_max", "4095").IntIn(0, sts.LastTick, -1)
	switch {
	case low < 0 || high < 0: // noted already
	case low >= high:
		fields.Get("range_min").Errorf("%s has range_min %d, which is not below range_max %d; calibrate again, and move the joint through its whole range",
			entry.Name, low, high)
	default:
		j.travel = sts.Range(low, high)
	}
	return j, fields.Need("id", "1")
}
