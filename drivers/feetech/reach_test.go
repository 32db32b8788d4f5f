package feetech_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
)

var targets = flag.Int("targets", 1000, "how many random targets TestNoSetpointPassesALimit tries")

const roomy = "workspace: {x: [0, 400], y: [-300, 300], z: [4, 350]}"

// so101 is the edits that make the fixtures a whole SO-101, with these limits and a block on its table.
func so101(limits string) []string {
	return []string{calibration, `{
"shoulder_pan":  {"id": 1, "homing_offset": 0, "range_min": 800, "range_max": 3300},
"shoulder_lift": {"id": 2, "homing_offset": 0, "range_min": 900, "range_max": 3200},
"elbow_flex":    {"id": 3, "homing_offset": 0, "range_min": 900, "range_max": 3100},
"wrist_flex":    {"id": 4, "homing_offset": 0, "range_min": 920, "range_max": 3160},
"wrist_roll":    {"id": 5, "homing_offset": 0, "range_min": 0, "range_max": 4095},
"gripper":       {"id": 6, "homing_offset": 0, "range_min": 2000, "range_max": 3400}
}`, robot, `arm:
  driver: feetech
  port: /dev/arm
  calibration: arm.json
  speed: 90
  grip_open: 40
  kinematics: so101
  ` + limits + `
  poses:
    home: {shoulder_pan: 0, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}
    left: {shoulder_pan: -80, shoulder_lift: -45, elbow_flex: 20, wrist_flex: 70, wrist_roll: 0}
    buried: {shoulder_pan: 0, shoulder_lift: 40, elbow_flex: 10, wrist_flex: 40, wrist_roll: 0}
sim:
  objects: {block: {x: 200, y: 60, yaw: 30}, base: {x: 200, y: -60}}
`}
}

// to returns the arguments of a reach, with any further numbers.
func to(x, y, z float64, more map[string]float64) driver.Args {
	args := driver.Args{"x": driver.Number(x), "y": driver.Number(y), "z": driver.Number(z)}
	for name, number := range more {
		args[name] = driver.Number(number)
	}
	return args
}

func sweep(args driver.Args) driver.Args { args["path"] = driver.Text("joint"); return args }

func (r *rig) reach(steps ...driver.Args) {
	r.t.Helper()
	for _, args := range steps {
		r.must(r.Do(r.t.Context(), "reach", args))
	}
}

// goalAngles returns the angles that each packet asks for.
func goalAngles(packets []feetechsim.Packet) (all []kinematics.Angles) {
	for _, p := range packets {
		if _, moves := p.Goals["shoulder_pan"]; moves {
			all = append(all, (&kinematics.Model{Arm: kinematics.SO101{}}).Angles(p.Goals))
		}
	}
	return all
}

func TestALineKeepsItsSetpointsStraightAndSlow(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.reach(sweep(to(180, -120, 40, nil)))
		writes := r.record()
		r.reach(to(180, 120, 40, nil))
		goals := goalAngles(writes())
		for i, at := range goals {
			tool := kinematics.SO101{}.Forward(at)
			if stray := math.Hypot(float64(tool.X-180), float64(tool.Z-40)); stray > 2 {
				t.Fatalf("setpoint %d is %.1f mm off the line", i, stray)
			}
			for joint := range at {
				if step := (at[joint] - goals[max(i-1, 0)][joint]).Abs(); float64(step) > 90*motion.Period.Seconds()+0.2 {
					t.Fatalf("setpoint %d turns joint %d by %.2f°", i, joint, step)
				}
			}
		}
		if x, y, z := r.reading("x").Number, r.reading("y").Number, r.reading("z").Number; len(goals) < 50 || math.Hypot(math.Hypot(x-180, y-120), z-40) > 12 {
			t.Errorf("after %d setpoints the tool is at %g, %g, %g", len(goals), x, y, z) // the emulator sags by 10 mm
		}
	}, so101(roomy)...)
}

func TestWhatWouldPassALimitSendsNothing(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		writes := r.record()
		for want, err := range map[string]error{
			"out of reach":                            r.Do(t.Context(), "reach", to(390, 0, 20, nil)),
			"would leave the workspace":               r.Do(t.Context(), "reach", to(200, 0, 0, nil)),
			`for pose "buried", the tool would`:       r.try(t.Context(), "move buried"),
			`for pose "left", on the way, the`:        r.try(t.Context(), "move left"),
			"it has no z":                             r.Do(t.Context(), "reach", driver.Args{"to": {Kind: driver.KindObject, Object: driver.Object{"x": 200, "y": 0}}}),
			"a yaw only while pointing straight down": r.Do(t.Context(), "reach", to(200, 0, 90, map[string]float64{"pitch": 45, "yaw": 0})),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v; want %s", err, want)
			}
		}
		wantNoWrites(t, writes())
	}, so101(roomy+"\n  keep_out: {post: {x: [150, 160], y: [115, 125], z: [0, 200]}}")...)
}

func TestZerosCorrectReachAndTheReadingsButNotPoses(t *testing.T) {
	var goals [2]feetechsim.Pose
	for i, zeros := range []string{"", "\n  zeros: {shoulder_lift: 3}"} {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.reach(sweep(to(200, 0, 50, nil)))
			goals[i] = feetechsim.Pose{"lift": r.sim.Joint("shoulder_lift").Goal, "z": feetechsim.Degrees(r.reading("z").Number)}
			if r.do("move home"); (r.sim.Joint("shoulder_lift").Goal + 45).Abs() > 0.1 {
				t.Errorf("home is at %v", r.sim.Joint("shoulder_lift").Goal)
			}
		}, so101(roomy+zeros)...)
	}
	if (goals[0]["lift"]-goals[1]["lift"]-3).Abs() > 0.1 || (goals[0]["z"]-goals[1]["z"]).Abs() > 1 {
		t.Errorf("without and with a zero of 3°: %v", goals)
	}
}

func TestTheEmulatedJawsTakeOnlyWhatIsBetweenThem(t *testing.T) {
	jaws := map[string]float64{"across": 17, "yaw": 30}
	for want, c := range map[string]struct{ pick, place driver.Args }{
		"block on base":                       {to(200, 60, 12, jaws), to(204, -60, 45, map[string]float64{"across": 12.5})},
		"block on the table at x 19":          {to(200, 60, 12, jaws), to(200, 0, 60, map[string]float64{"across": 12.5})},
		"block on the table at x 200, y 60;":  {to(200, 90, 12, jaws), to(200, -60, 45, nil)},
		"block on the table at x 200, y 60; ": {to(200, 60, 50, jaws), to(200, -60, 45, nil)},
	} {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.do("release")
			r.reach(sweep(c.pick))
			r.do("grip")
			r.reach(sweep(c.place))
			if r.do("release"); !strings.Contains(r.sim.World()+"; ", want) {
				t.Errorf("%s; want %s", r.sim.World(), want)
			}
		}, so101(roomy)...)
	}
}

func TestMistakesInTheLimits(t *testing.T) {
	for limits, want := range map[string]string{
		"":                                         "workspace",
		"workspace: {x: [0, 1], y: [0, 1]}":        "z",
		roomy + "\n  keep_out: {mug: }":            `keep-out "mug" is empty`,
		roomy + "\n  keep_out: {x: [0, 1]}":        "needs a name",
		roomy + "\n  zeros: {elbow: 1}":            "elbow",
		strings.Replace(roomy, "4, ", "", 1):       "z of workspace is no range",
		strings.Replace(roomy, "4,", "400,", 1):    "z of workspace is no range",
		strings.Replace(roomy, "[4, 350]", "4", 1): "list",
	} {
		if _, _, err := load(so101(limits)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", limits, err, want)
		}
	}
	if _, _, err := load("speed: 90", roomy); err == nil || !strings.Contains(err.Error(), "add `kinematics: so101`") {
		t.Errorf("a workspace with no kinematics: %v", err)
	}
}

// A randomCell is a workspace and keep-outs, with a check of its own that shares no code with the driver's.
type randomCell struct {
	workspace [3][2]float64
	keepOut   [][3][2]float64
}

func newRandomCell(random *rand.Rand) (cell randomCell) {
	between := func(low, high float64) float64 { return math.Round(low + random.Float64()*(high-low)) }
	cell.workspace = [3][2]float64{{between(-100, 150), between(260, 450)}, {between(-400, -60), between(60, 400)}, {between(-20, 60), between(160, 400)}}
	for range random.IntN(4) {
		x, y, z := between(-50, 350), between(-300, 300), between(-50, 250)
		cell.keepOut = append(cell.keepOut, [3][2]float64{{x, x + between(1, 100)}, {y, y + between(1, 100)}, {z, z + between(1, 150)}})
	}
	return cell
}

func (c randomCell) String() string {
	box := func(b [3][2]float64) string {
		return fmt.Sprintf("{x: [%g, %g], y: [%g, %g], z: [%g, %g]}", b[0][0], b[0][1], b[1][0], b[1][1], b[2][0], b[2][1])
	}
	text := "workspace: " + box(c.workspace) + "\n  keep_out: {"
	for i, b := range c.keepOut {
		text += fmt.Sprintf("box%d: %s, ", i, box(b))
	}
	return text + "}"
}

// admits reports whether the tool is in the workspace, and the arm in no keep-out, with the jaws as they start.
func (c randomCell) admits(at kinematics.Angles) bool {
	away := func(p kinematics.Point, box [3][2]float64) (distance float64) {
		for axis, value := range []kinematics.Millimetres{p.X, p.Y, p.Z} {
			distance = math.Hypot(distance, max(0, box[axis][0]-float64(value), float64(value)-box[axis][1]))
		}
		return distance
	}
	for _, box := range c.keepOut {
		for _, sphere := range (kinematics.SO101{}).Body(nil, at, kinematics.Opening{Least: 6.2, Most: 6.2}) {
			if away(sphere.Centre, box) < float64(sphere.Radius)-0.01 {
				return false
			}
		}
	}
	return away(kinematics.SO101{}.Forward(at).Point, c.workspace) == 0
}

// target is in or near the workspace, and half of the time on the very edge of what a plan accepts.
func (c randomCell) target(random *rand.Rand) driver.Args {
	var at [3]float64
	for axis, span := range c.workspace {
		at[axis] = span[0] - 20 + random.Float64()*(span[1]-span[0]+40)
	}
	if axis, end := random.IntN(6), random.IntN(2); axis < 3 {
		at[axis] = c.workspace[axis][end] + float64(1-2*end)*2.001
	}
	args := to(at[0], at[1], at[2], map[string]float64{"pitch": min(90, 150*random.Float64())})
	if args["pitch"].Number == 90 {
		args["yaw"] = driver.Number(180 * random.Float64())
	}
	if random.IntN(2) == 0 {
		sweep(args)
	}
	return args
}

func TestNoSetpointPassesALimit(t *testing.T) {
	const perCell = 25
	moved, setpoints := 0, 0
	for seed, tried := uint64(0), 0; tried < *targets; seed++ {
		random := rand.New(rand.NewPCG(seed, 1))
		cell := newRandomCell(random)
		if !cell.admits(kinematics.Angles{0, -45, 20, 70, 0}) || !cell.admits(kinematics.Angles{0, -43, 22, 70, 0}) {
			continue
		}
		tried += perCell
		withLiveRig(t, func(t *testing.T, r *rig) {
			for range perCell {
				args := cell.target(random)
				var sent []feetechsim.Packet
				stop := r.sim.Observe(func(p feetechsim.Packet) { sent = append(sent, p) })
				err := r.Do(t.Context(), "reach", args)
				r.pass(0)
				stop()
				goals := goalAngles(sent)
				if setpoints += len(goals); err == nil {
					moved++
				} else if len(goals) > 0 {
					t.Errorf("seed %d: a plan for %v was given up part-way: %v", seed, args, err)
				}
				for _, angles := range goals {
					if !cell.admits(angles) {
						t.Fatalf("seed %d: on the way to %v, %v passes a limit of\n%s", seed, args, angles, cell)
					}
				}
			}
		}, so101(cell.String())...)
	}
	if t.Logf("%d of %d targets were reached, with %d setpoints", moved, *targets, setpoints); moved < *targets/10 {
		t.Error("too few targets were reached to show anything")
	}
}

// The plan refuses it, and so does the check of each setpoint if it is tried all the same.
func TestTheJawsDoNotOpenIntoAKeepOut(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		plan, err := r.spec.Plan(func(name string) (driver.Value, error) { return r.reading(name), nil })
		r.must(err)
		for _, err := range []error{plan("release", nil), r.try(t.Context(), "release")} {
			if err == nil || !strings.Contains(err.Error(), `the moving jaw would enter keep-out "post"`) {
				t.Errorf("got %v", err)
			}
		}
		if open := r.sim.Joint("gripper").Goal + 61.5; open < 10 || open > 45 {
			t.Errorf("the jaws were sent to %.0f° from shut", open)
		}
	}, so101(roomy+"\n  keep_out: {post: {x: [268, 300], y: [-20, 20], z: [195, 250]}}")...)
}
