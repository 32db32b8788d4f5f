package kinematics

import (
	"errors"
	"fmt"

	"s1edge/drivers/internal/motion"
)

// A Model is one particular arm, with the limits that it works within.
type Model struct {
	Arm
	Reach     motion.Pose // how far each joint may turn either way from its servo's zero
	Zeros     motion.Pose // each joint's true angle at its servo's zero
	Workspace Box
	KeepOut   []Box
}

// Angles returns the true angles at a pose of the servos.
func (m *Model) Angles(pose motion.Pose) Angles {
	joints := m.Joints()
	angles := make(Angles, len(joints))
	for i, joint := range joints {
		angles[i] = pose[joint] + m.Zeros[joint]
	}
	return angles
}

// Pose is the reverse of Angles.
func (m *Model) Pose(angles Angles) motion.Pose {
	pose := make(motion.Pose, len(angles))
	for i, joint := range m.Joints() {
		pose[joint] = angles[i] - m.Zeros[joint]
	}
	return pose
}

// Solve returns the angles at a target, or why this arm cannot get there.
func (m *Model) Solve(target Target) (Angles, error) {
	angles, reachable := m.Inverse(target)
	if !reachable {
		return nil, fmt.Errorf("%s is out of reach at a pitch of %.0f°", target.Point, target.Pitch)
	}
	for i, joint := range m.Joints() {
		if angle := angles[i] - m.Zeros[joint]; angle.Abs() > m.Reach[joint] {
			return nil, fmt.Errorf("%s is out of reach: it needs %s at %.0f°, which goes to ±%.0f°", target.Point, joint, angle, m.Reach[joint])
		}
	}
	return angles, nil
}

// A Path is poses, from where the arm is to where it ends. The joints go straight from each to the next.
type Path []Angles

var errFlip = errors.New("the elbow or the wrist would flip on the way; first go to a pose that is nearer, or take `path: joint`")

// Sweep plans a motion that is straight for the joints.
func (m *Model) Sweep(from, to Angles) (Path, error) {
	if m.Flips(from, to) {
		return nil, errors.New("the elbow would flip on the way; first `move` to a pose with the elbow up")
	}
	return Path{from, to}, nil
}

// Line plans a motion that is straight for the tool point, while its pitch and roll change evenly.
func (m *Model) Line(from, to Angles) (Path, error) {
	const (
		mostStray  Millimetres = 0.2
		mostTurn   Degrees     = 8   // of a joint between two poses, so that the middle is where it strays most
		mostRoll   Degrees     = 120 // past this the jaws are being turned round, and not lined up
		mostHalves             = 20  // a piece that is still too long then is a jump
	)
	a, b := m.Forward(from), m.Forward(to)
	if (b.Roll - a.Roll).Abs() > mostRoll {
		return nil, errFlip
	}
	path := Path{from}
	var extend func(to Angles, begin, end float64, halves int) error
	extend = func(to Angles, begin, end float64, halves int) error {
		from, share := path[len(path)-1], (begin+end)/2
		middle := Target{
			Point: a.Plus(Millimetres(share), b.Plus(-1, a.Point)),
			Pitch: a.Pitch + Degrees(share)*(b.Pitch-a.Pitch), Roll: a.Roll + Degrees(share)*(b.Roll-a.Roll),
		}
		if most, _ := turns(from, to); most <= mostTurn && m.Forward(between(from, to, 0.5)).Distance(middle.Point) <= mostStray {
			path = append(path, to)
			return nil
		} else if halves == mostHalves {
			return errFlip
		}
		via, err := m.Solve(middle)
		if err != nil {
			return fmt.Errorf("on the straight line, %w", err)
		}
		if err := extend(via, begin, share, halves+1); err != nil {
			return err
		}
		return extend(to, share, end, halves+1)
	}
	err := extend(to, 0, 1, 0)
	return path, err
}

// Allows refuses a path that ends outside the limits, or crosses one, with the jaws up to so far open.
func (m *Model) Allows(path Path, open Degrees) error {
	const leastStride Millimetres = 4 // between two looks this near, no part cuts a corner by 0.3 mm
	var refusal error
	jaws := Opening{Most: open}
	end, check := path[len(path)-1], m.check(path[0], jaws, Margin, planSlack)
	check.eachLimit(end, jaws, func(excess Millimetres, part, keepOut string) {
		if passes := excess <= -Margin; !passes && refusal == nil {
			refusal = check.refusal(end, part, keepOut, false)
		}
	})
	if refusal != nil {
		return refusal
	}
	var ahead Millimetres // how much further any part may go before the next look
	for i, to := range path[1:] {
		_, total := turns(path[i], to)
		travel := m.Span() * Millimetres(total) / 57 // of any part, at most; 57° is just under a radian
		for ahead < travel {
			room, err := check.At(between(path[i], to, Degrees(ahead/travel)), jaws)
			if err != nil {
				return fmt.Errorf("on the way, %w", err)
			}
			ahead += max(room, leastStride)
		}
		ahead -= travel
	}
	return nil
}

// AllowsJaws refuses a swing of the moving jaw that takes it into a keep-out.
func (m *Model) AllowsJaws(at Angles, from, to Degrees) error {
	if len(m.KeepOut) == 0 {
		return nil
	}
	const steps = 12
	check := m.check(at, Opening{from, from}, Margin, planSlack)
	for step := range steps {
		open := from + (to-from)*Degrees(step+1)/steps
		if _, err := check.At(at, Opening{open, open}); err != nil {
			return err
		}
	}
	return nil
}

func between(from, to Angles, share Degrees) Angles {
	angles := make(Angles, len(from))
	for i := range angles {
		angles[i] = from[i] + share*(to[i]-from[i])
	}
	return angles
}

// turns returns how far the joint with furthest to go turns, and how far all do together.
func turns(from, to Angles) (most, total Degrees) {
	for i := range from {
		turn := (to[i] - from[i]).Abs()
		most, total = max(most, turn), total+turn
	}
	return most, total
}
