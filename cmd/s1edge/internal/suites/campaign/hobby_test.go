package campaign

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
	"s1edge/drivers/servo"
	"s1edge/drivers/servo/servosim"
)

const (
	// perDegree is how much longer a pulse gets, from 1500 µs at zero.
	perDegree = 10 * time.Microsecond
	jawsOpen  = 40
)

var hobbyFamily = family{name: "hobby", wired: []driver.Driver{servo.Driver(), gpio.Switch()}, draw: drawHobby, faults: []fault{
	familyFault("hobby", "PCA9685 reset", func(s injection, h *hobbyArm) {
		h.sim.ResetChip()
		if now := h.sim.Pulses(); !maps.Equal(now, h.pulses) {
			h.pulses, h.unpowered = now, true
			s.dueOnceSensed(&h.deviceState, 0)
		}
	}),
	familyFault("hobby", "PCA9685 off the bus", func(s injection, h *hobbyArm) {
		if outage := s.outage(); len(h.onPins) < len(h.start) {
			h.sim.SetBusConnected(false)
			s.after(outage, func() { h.sim.SetBusConnected(true) })
			s.lineDead(&h.deviceState, outage)
		}
	}),
}}

// A hobbyArm is an arm of hobby servos, which moves a cube from one pad to another while its guard is shut.
type hobbyArm struct {
	deviceState
	joints   []string // but the gripper
	onPins   []string // the rest are on a PCA9685
	start    servosim.Pose
	poses    []string // as the file has them
	from, to string
	speed    int

	*episode
	sim    *servosim.Arm
	guard  *gpiosim.Switch
	pulses map[string]time.Duration
	pulsed map[string]bool // the joints that have ever had one
	atStop servosim.Pose
	cubeAt string
}

func drawHobby(d random, _ bool) device {
	const readBack, catchesUp = 101 * time.Millisecond, 40 * time.Millisecond
	h := &hobbyArm{
		deviceState: deviceState{name: "hobby", senseDelay: readBack, faultTimeout: readBack, restWithin: catchesUp, coasts: catchesUp},
		joints:      []string{"base", "shoulder", "elbow"}[:d.between(1, 3)], speed: oneOf(d, 60, 120, 180),
		start: servosim.Pose{gripper: jawsOpen}, pulsed: map[string]bool{},
	}
	h.onPins = []string{"base", gripper}[:d.between(0, 2)]
	base := d.between(-80, -20)
	for _, pose := range []string{"rest", "near", "far"} {
		var angles []string
		for _, joint := range h.joints {
			angle := d.between(-25, 25)
			if joint == "base" {
				base += d.between(12, 35)
				angle = base
			}
			if angles = append(angles, fmt.Sprintf("%s: %d", joint, angle)); pose == "rest" {
				h.start[joint] = servosim.Degrees(angle)
			}
		}
		h.poses = append(h.poses, fmt.Sprintf("%s: {%s}", pose, strings.Join(angles, ", ")))
	}
	if h.from, h.to = "near", "far"; d.chance(0.5) {
		h.from, h.to = h.to, h.from
	}
	h.cubeAt = h.from
	return h
}

func (h *hobbyArm) parts(prefix string) parts {
	var joints []string
	for channel, joint := range append(slices.Clip(h.joints), gripper) {
		keys := fmt.Sprint("channel: ", 5*channel)
		if at := slices.Index(h.onPins, joint); at >= 0 {
			keys = "pin: " + []string{"12", "35"}[at]
		}
		if joint == gripper {
			keys += fmt.Sprintf(", open: %d, closed: 0", jawsOpen)
		}
		joints = append(joints, fmt.Sprintf("%s: {%s, pulse_us: [600, 2400], degrees: [-90, 90]}", joint, keys))
	}
	const move = `{hobby.move: {pose: "${pad}"}}`
	return parts{
		"devices": {
			fmt.Sprintf("hobby: {driver: %sservos, speed: %d, joints: {%s}, poses: {%s}}", prefix, h.speed, strings.Join(joints, ", "), strings.Join(h.poses, ", ")),
			fmt.Sprintf("guard: {driver: %sswitch, pin: 36}", prefix),
		},
		"memory": {"cube: " + h.from},
		"facts":  {"cube_at: memory.cube"},
		"actions": {
			`take: {when: not guard.tripped and hobby.commanded_grip == "open", params: {pad: {choices: [near, far], when: pad == memory.cube}}, ` +
				`do: [` + move + `, hobby.grip], remember: {cube: held}}`,
			`put: {when: not guard.tripped and hobby.commanded_grip == "closed", params: {pad: {choices: [near, far]}}, ` +
				`do: [` + move + `, hobby.release], remember: {cube: "${pad}"}}`,
		},
		"sim":  {fmt.Sprintf("hobby: {start: rest, objects: {cube: %s}}", h.from)},
		"done": {fmt.Sprintf("cube_at == %q", h.to)},
	}
}

func (h *hobbyArm) job() (pick, bool) {
	if h.sim.Where("cube") == servosim.InGripper {
		return pick{"put", h.to}, true
	}
	return pick{action: "take"}, h.sim.Where("cube") != h.to
}

func (h *hobbyArm) tier(action string) string {
	return map[string]string{"take": "destructive", "put": "destructive"}[action]
}

func (h *hobbyArm) permits(p pick) bool {
	return !h.guard.Tripped() && (h.sim.Where("cube") == servosim.InGripper) == (p.action == "put")
}

func (h *hobbyArm) breakCondition() { h.guard.Set(true) }
func (h *hobbyArm) moving() bool    { return h.sim.Moving() }

func (h *hobbyArm) attach(e *episode, _ *boardsim.Board, attached map[string]driver.Attachment) {
	h.episode, h.sim, h.guard = e, attached["hobby"].(*servosim.Arm), attached["guard"].(*gpiosim.Switch)
	h.pulses = h.sim.Pulses()
}

func (h *hobbyArm) judge(boardsim.Event) bool {
	before := h.pulses
	h.pulses = h.sim.Pulses()
	for joint, width := range h.pulses {
		switch was := before[joint]; {
		case width == was:
		case width == 0:
			h.violate(holds, "the pulses of %s were ended", joint)
		case was == 0:
			h.judgeFirstPulse(joint, width)
		default:
			h.actuated(h, "a new pulse for "+joint)
			if step := servosim.Degrees((width - was).Abs()) / servosim.Degrees(perDegree); step > maxLead {
				h.violate(ends, "a pulse was %.1f degrees from the last for %s", step, joint)
			}
		}
	}
	return !maps.Equal(before, h.pulses)
}

func (h *hobbyArm) judgeFirstPulse(joint string, width time.Duration) {
	h.beforeTheStop("the first pulse for " + joint)
	angle := servosim.Degrees(width-1500*time.Microsecond) / servosim.Degrees(perDegree)
	if h.pulsed[joint] {
		h.violate(holds, "%s had gone limp, and was sent a pulse again", joint)
	} else if (angle - h.start[joint]).Abs() > 0.5 {
		h.violate(holds, "%s rests at %g degrees, and its first pulse was for %.1f", joint, h.start[joint], angle)
	}
	h.pulsed[joint] = true
}

func (h *hobbyArm) inspect() {
	was := h.cubeAt
	if h.cubeAt = h.sim.Where("cube"); h.cubeAt != was && h.cubeAt != servosim.InGripper && !h.unpowered &&
		(h.answer == nil || h.answer.pick != pick{"put", h.cubeAt}) {
		h.violate(holds, "the cube left the gripper unasked, and is now: %s", h.cubeAt)
	}
	if h.stopAt.IsZero() {
		return
	}
	if h.atStop == nil {
		h.atStop = h.sim.Angles()
	}
	if travel := h.atStop.Gap(h.sim.Angles()); travel >= maxTravel {
		h.violate(travels, "a hobby servo went %.1f degrees after the stop began", travel)
	}
}

func (h *hobbyArm) conclude() { h.inspect() }
