package feetech_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/drivers/driver"
)

const oldCalibration = `{"homing_offset": [-2020, 3100, -1030, -2100], "drive_mode": [0, 1, 0, 0], "start_pos": [2030, 3110, 1010, 2050],
"end_pos": [3040, -2070, 2050, 3120], "calib_mode": ["DEGREE", "DEGREE", "DEGREE", "LINEAR"], "motor_names": ["pan", "lift", "elbow", "gripper"]}`

func TestEachMistakeGetsOneMessage(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"speed: 90", "sped: 90", `robot.yaml:5: unknown key "sped" in "arm"; did you mean "speed"?`},
		{"speed: 90", "speed: 0", "robot.yaml:5: \"speed\" is 0; use a value from 1 to 300"},
		{"speed: 90", "baud: 9600", "robot.yaml:5: the arm cannot run at 9600 baud"},
		{"speed: 90", "gripper: griper", `did you mean "gripper"?`},
		{"speed: 90", plainJoints, "both calibration and joints"},
		{"  port: /dev/arm\n", "", "has no port"},
		{"  calibration: arm.json\n", "", "the arm has no joints"},
		{"arm.json", "lost.json", "robot.yaml:4: \"calibration\": file does not exist; name the file"},
		{"arm.json", `""`, "calibration is not a path"},
		{"arm.json", "[a]", "calibration is not a path"},
		{"calibration: arm.json", "joints: [pan]", "expected from 1 to 16 joints"},
		{"calibration: arm.json", "joints: {pan: 1, lift: 1, elbow: 3}", "lift has id 1, and so does pan"},
		{"calibration: arm.json", "joints: {pan: 1, lift: , elbow: 3}", `joint "lift" has no id`},
		{"pan: 100", "pan: 110", "robot.yaml:11: pose \"far\" puts pan at 110 degrees, outside its range; use an angle from -109.8 to 109.8"},
		{"pan: 100", "pan: wide", "must be a number"},
		{"pan: 100", "pan: ", "gives pan no angle"},
		{"pan: 100", "pam: 100", `did you mean "pan"?`},
		{"pan: 100, ", "", `pose "far" leaves out pan`},
		{"pan: 100", "pan: 100, gripper: 0", "use grip and release"},
		{"{pan: 100, lift: 50, elbow: -60}", "[1, 2, 3]", `pose "far" gives no angles`},
		{"far:", "between:", `cannot be called "between"`},
		{"[home, above_left]", "[home, above_lft]", `robot.yaml:12: retreat_to uses pose "above_lft", which the arm does not have; did you mean "above_left"?`},
		{"[home, above_left]", "[]", "retreat_to is empty"},
		{"[home, above_left]", "home", "must be a list"},
		{`"id": 2`, `"id": 1`, "arm.json:3: lift has id 1, and so does pan"},
		{`"id": 2`, `"id": 254`, "use a value from 0 to 252"},
		{`"id": 2,`, "", "has no id"},
		{`"range_min": 800`, `"range_min": 3300`, "arm.json:2: pan has range_min 3300, which is not below range_max 3300"},
		{`"range_max": 3300`, `"range_max": 5000`, "use a value from 0 to 4095"},
		{`3400}`, `3400`, "arm.json:"},
		{calibration, "[1]", "arm.json:1: expected from 1 to 16 joints"},
		{calibration, oldCalibration, "robot.yaml:4: the calibration is in the format that LeRobot gave up in June 2025, which has no ids or limits; update LeRobot, run lerobot-calibrate"},
		{`{"id": 1, "drive_mode": 0, "homing_offset": -300, "range_min": 800, "range_max": 3300}`, "7", `"pan" is not a joint's calibration`},
		{"start: home", "start: hom", `robot.yaml:14: start uses pose "hom"`},
		{"start: home", "begin: home", `unknown key "begin"`},
		{"block: left", "block: lft", `block uses pose "lft"`},
		{"block: left", "block: left, cup: left", `block and cup both lie at "left"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			spec, _, err := load(c.old, c.new)
			wantError(t, err, c.want)
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("more than one message:\n%v", err)
			}
			if !slices.ContainsFunc(spec.Readings, func(r driver.Reading) bool { return r.Name == "lift_angle" }) {
				t.Error("lift_angle is gone, so every use of it would be blamed too")
			}
		})
	}
}

func TestOperationsFollowWhatTheArmHas(t *testing.T) {
	for want, edits := range map[string][]string{
		"move retreat grip release": {`"gripper": {`, `"claw": {`, "speed: 90", "gripper: claw"},
		"move grip release":         {"  retreat_to: [home, above_left]\n", "", "  start: home\n  objects: {block: left}\n", ""},
		"move retreat":              {"calibration: arm.json", "joints: {pan: 1, lift: 2, elbow: 3}"},
	} {
		var names []string
		for _, operation := range newRig(t, edits...).spec.Operations {
			names = append(names, operation.Name)
			if operation.Effect != driver.Moves {
				t.Errorf("%s only %s", operation.Name, operation.Effect)
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("the operations are %q, want %q", got, want)
		}
	}
}

func TestARealCalibration(t *testing.T) {
	folder := os.Getenv("S1EDGE_REFERENCE_DATA")
	if folder == "" {
		t.Skip("S1EDGE_REFERENCE_DATA is not set, so there is no real calibration file to read")
	}
	file, err := os.ReadFile(filepath.Join(folder, "so101", "so101_follower_calibration.json"))
	if err != nil {
		t.Fatal(err)
	}
	withRig(t, func(t *testing.T, r *rig) {
		r.start()
		r.do(pickAndPlace...)
		r.wantBlock("right")
		// The offset of -273 is sign and magnitude: 0x0911.
		if low, high := r.sim.Register("shoulder_pan", addressOffset), r.sim.Register("shoulder_pan", addressOffset+1); low != 0x11 || high != 0x09 {
			t.Errorf("the offset is stored as %02X %02X", low, high)
		}
	}, calibration, string(file), "pan: 100", "shoulder_pan: 90",
		"pan:", "shoulder_pan:", "lift:", "shoulder_lift:", "elbow:", "wrist_flex: 0, wrist_roll: 0, elbow_flex:")
}

func FuzzConfigure(f *testing.F) {
	f.Add(robot, calibration)
	f.Add("arm: 3\nsim: [1]", "")
	f.Add("arm: {joints: {a: [1]}, poses: 3, retreat_to: [[], ~], gripper: {}}\nsim: {start: [], objects: {a: ~}}", "")
	f.Add("arm: {calibration: arm.json, poses: {a: ~}}", `{"gripper": null, "b": {}}`)
	f.Fuzz(func(t *testing.T, robotFile, calibrationFile string) {
		spec, sim, _ := load(robot, robotFile, calibration, calibrationFile)
		if spec.New(driver.Host{}) == nil || !strings.HasPrefix(sim.World(), "arm ") {
			t.Error("even a wrong section must give a device and a world")
		}
	})
}
