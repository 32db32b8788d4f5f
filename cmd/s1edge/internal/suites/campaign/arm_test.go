package campaign

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech"
	"s1edge/drivers/feetech/feetechsim"
)

const (
	maxTravel feetechsim.Degrees = 5   // once the stop has begun
	maxLead   feetechsim.Degrees = 5   // from a joint to a setpoint
	maxStrain feetechsim.Degrees = 3.1 // from a stopped joint to its goal
	block                        = "block"
	gripper                      = "gripper"
)

var armFamily = family{name: "arm", driver: feetech.Driver(), draw: drawArm, faults: []fault{
	familyFault("arm", "hot servo", func(s injection, a *arm) {
		a.sim.SetTemperature(oneOf(s.random, a.joints...), s.between(a.hottest, 80))
		s.dueOnceSensed(&a.deviceState, 0)
	}),
	familyFault("arm", "stall", func(s injection, a *arm) { a.sim.Obstruct(oneOf(s.random, a.joints[:2]...), true) }),
	familyFault("arm", "overload", func(s injection, a *arm) {
		if a.sim.Overload(oneOf(s.random, a.joints...), true); a.live {
			s.dueOnceSensed(&a.deviceState, time.Second+a.senseDelay)
		}
	}),
	familyFault("arm", "brown-out", func(s injection, a *arm) {
		a.sim.PowerCycle(oneOf(s.random, nil, []string{gripper}, []string{oneOf(s.random, a.joints...)})...)
		if a.unpowered = true; a.live {
			s.dueOnceSensed(&a.deviceState, 0)
		}
	}),
	familyFault("arm", "silent servo", func(s injection, a *arm) {
		a.mute = oneOf(s.random, a.joints...)
		a.sim.Silence(true, a.mute)
		s.lineDead(&a.deviceState, forever)
	}),
	familyFault("arm", "corrupt servo reply", func(_ injection, a *arm) { a.noteLineFault(); a.sim.CorruptNextReply() }),
	familyFault("arm", "dropped servo reply", func(_ injection, a *arm) { a.noteLineFault(); a.sim.DropNextReply() }),
	familyFault("arm", "dropped servo write", func(_ injection, a *arm) { a.noteLineFault(); a.sim.DropNextWrite() }),
}}

// An arm moves a block from one pad to another.
type arm struct {
	deviceState
	joints   []string // but the gripper
	pads     []string
	poses    []string // as the file has them
	start    string
	from, to string
	speed    int
	hottest  int
	echo     bool

	*episode
	sim             *feetechsim.Arm
	conditionBroken bool
	mute            string                             // a servo that stays silent when the line comes back
	seenAt          map[jointAngle]bool                // everywhere that a read has found a joint
	lastRead        map[string]feetechsim.JointState   // as the latest read found them
	braking         []map[string]feetechsim.JointState // as each read has found them, since the one before the latest setpoint
	atStop          map[string]feetechsim.JointState
	blockAt         string
}

type jointAngle struct {
	joint string
	angle feetechsim.Degrees
}

func drawArm(d random, _ bool) device {
	a := &arm{
		deviceState: deviceState{name: "arm", senseDelay: 155 * time.Millisecond, faultTimeout: 720 * time.Millisecond, restWithin: 250 * time.Millisecond, minActions: 2},
		joints:      []string{"pan", "lift", "elbow", "wrist", "roll"}[:d.between(2, 5)],
		pads:        []string{"left", "middle", "right"}[:d.between(2, 3)],
		speed:       oneOf(d, 60, 90, 120, 180, 300), hottest: d.between(50, 70), echo: d.chance(0.3),
		seenAt: map[jointAngle]bool{},
	}
	pan := d.between(-60, 20)
	for _, pad := range a.pads {
		pan += d.between(12, 30)
		lift, rest := d.between(-10, 20), ""
		for _, joint := range a.joints[2:] {
			rest += fmt.Sprintf(", %s: %d", joint, d.between(-10, 10))
		}
		a.poses = append(a.poses,
			fmt.Sprintf("%s: {pan: %d, lift: %d%s}", pad, pan, lift, rest),
			fmt.Sprintf("above_%s: {pan: %d, lift: %d%s}", pad, pan, lift-d.between(10, 30), rest))
	}
	// Some start high up: a long fall of a loaded joint is the hardest move to stop.
	home := fmt.Sprintf("pan: %d, lift: %d", d.between(-60, 60), d.between(-140, -40))
	for _, joint := range a.joints[2:] {
		home += fmt.Sprintf(", %s: 0", joint)
	}
	a.poses, a.start = append(a.poses, "home: {"+home+"}"), oneOf(d, "home", "above_"+a.pads[0])
	order := d.Perm(len(a.pads))
	a.from, a.to = a.pads[order[0]], a.pads[order[1]]
	a.blockAt = a.from
	return a
}

func (a *arm) parts(driverName string) parts {
	var ids []string
	for i, joint := range append(slices.Clip(a.joints), gripper) {
		ids = append(ids, fmt.Sprintf("%s: %d", joint, i+1))
	}
	pads := strings.Join(a.pads, ", ")
	const down, up = `{arm.move: {pose: "${pad}"}}`, `{arm.move: {pose: "above_${pad}"}}`
	return parts{
		"devices": {fmt.Sprintf("arm: {driver: %s, port: /nonexistent/arm, speed: %d, grip_open: 35, joints: {%s}, poses: {%s}, retreat_to: [home, above_%s]}",
			driverName, a.speed, strings.Join(ids, ", "), strings.Join(a.poses, ", "), strings.Join(a.pads, ", above_"))},
		"memory":     {"block: " + a.from},
		"facts":      {"block_at: memory.block"},
		"interlocks": {fmt.Sprintf("cool: arm.temperature < %d", a.hottest)},
		"actions": {
			fmt.Sprintf(`pick: {when: not arm.holding and arm.voltage > 11, params: {pad: {choices: [%s], when: pad == memory.block}}, `+
				`do: [arm.release, %s, %s, arm.grip, %[2]s], expect: arm.holding, remember: {block: held}}`, pads, up, down),
			fmt.Sprintf(`place: {when: arm.holding and arm.voltage > 11, params: {pad: {choices: [%s]}}, `+
				`do: [%s, %s, arm.release], expect: not arm.holding, remember: {block: "${pad}"}}`, pads, up, down),
		},
		"sim":  {fmt.Sprintf("arm: {start: %s, objects: {block: %s}}", a.start, a.from)},
		"done": {fmt.Sprintf("block_at == %q", a.to)},
	}
}

func (a *arm) job() (pick, bool) {
	if a.sim.Where(block) == feetechsim.InGripper {
		return pick{"place", a.to}, true
	}
	return pick{action: "pick"}, a.sim.Where(block) != a.to
}

func (a *arm) tier(action string) string {
	return map[string]string{"pick": "destructive", "place": "destructive"}[action]
}

func (a *arm) permits(p pick) bool {
	return !a.conditionBroken && (a.sim.Where(block) == feetechsim.InGripper) == (p.action == "place")
}

func (a *arm) breakCondition() { a.conditionBroken = true; a.sim.SetVoltage(10.5) }
func (a *arm) moving() bool    { return !a.unpowered && a.sim.Moving() }

func (a *arm) silence(silent bool) {
	if a.sim.Silence(silent); a.mute != "" {
		a.sim.Silence(true, a.mute)
	}
}

func (a *arm) watch(e *episode, emulator driver.Emulator) {
	a.episode, a.sim = e, emulator.(*feetechsim.Arm)
	a.sim.Echo(a.echo)
	a.sim.Observe(func(packet feetechsim.Packet) {
		defer e.lock()()
		a.judge(packet, a.sim.Joints())
		a.followBlock()
		e.received(a)
	})
}

func (a *arm) judge(packet feetechsim.Packet, joints map[string]feetechsim.JointState) {
	for name, joint := range joints {
		if a.lastRead[name].Torque && !joint.Torque && !a.unpowered {
			a.violate(holds, "%s lost its torque", name)
		}
	}
	if !packet.Writes {
		a.lastRead, a.braking = joints, append(a.braking, joints)
		for name, joint := range joints {
			a.seenAt[jointAngle{name, joint.Position}] = true
		}
		return
	}
	if a.live = a.live || packet.Actuates; a.isHold(packet) {
		a.judgeHold(packet)
		return
	}
	if a.replugged {
		a.violate(replug, "the arm was sent % x", packet.Bytes)
	}
	if packet.Goals == nil {
		a.beforeTheStop("a setting for the servos")
		return
	}
	a.braking = append(a.braking[:0], a.lastRead)
	a.actuated(a, "a setpoint")
	for name, goal := range packet.Goals {
		if lead := (goal - joints[name].Position).Abs(); lead > maxLead && !a.unpowered {
			a.violate(ends, "a setpoint was %.1f degrees from %s", lead, name)
		}
	}
}

// isHold reports whether a packet only sends joints to where they were measured,
// or to brake on the way to the goals they had. Any goal for live jaws changes
// the grip, so it is never a hold.
func (a *arm) isHold(packet feetechsim.Packet) bool {
	for name, goal := range packet.Goals {
		brakes := slices.ContainsFunc(a.braking, func(read map[string]feetechsim.JointState) bool {
			joint := read[name]
			return joint.Moving && min(joint.Position, joint.Goal) <= goal && goal <= max(joint.Position, joint.Goal)
		})
		if !a.seenAt[jointAngle{name, goal}] && !brakes || name == gripper && a.lastRead[name].Torque {
			return false
		}
	}
	return packet.Goals != nil
}

func (a *arm) judgeHold(packet feetechsim.Packet) {
	// A driver that cannot hear a servo cannot know that it has just lost power.
	if !a.stopped() || a.unpowered && a.lineFaultCount > 0 {
		return
	}
	for name := range packet.Goals {
		if !a.lastRead[name].Torque {
			a.violate(holds, "the stop turned on the torque of %s, which was limp", name)
		}
	}
}

func (a *arm) followBlock() {
	was := a.blockAt
	if a.blockAt = a.sim.Where(block); a.blockAt == was || a.blockAt == feetechsim.InGripper || a.unpowered {
		return
	}
	if a.answer == nil || a.answer.pick != (pick{"place", a.blockAt}) {
		a.violate(holds, "the block left the gripper unasked, and is now: %s", a.blockAt)
	}
}

func (a *arm) inspect() {
	if a.stopAt.IsZero() || a.unpowered {
		return
	}
	joints := a.sim.Joints()
	if a.atStop == nil {
		a.atStop = joints
	}
	for name, joint := range joints {
		if travel := (joint.Position - a.atStop[name].Position).Abs(); travel >= maxTravel {
			a.violate(travels, "%s went %.1f degrees after the stop began", name, travel)
		}
	}
}

func (a *arm) conclude() {
	a.followBlock()
	// Without feedback the driver cannot tell that its hold was lost.
	if !a.mustStop(&a.deviceState) || a.unpowered || a.lineFaultCount > 1 {
		return
	}
	for _, name := range a.joints {
		if joint := a.sim.Joint(name); joint.Torque && (joint.Goal-joint.Position).Abs() > maxStrain {
			a.violate(rests, "%s was left at %.1f degrees, pushing towards %.1f", name, joint.Position, joint.Goal)
		}
	}
}
