package kinematics

import (
	"math"
	"math/cmplx"
)

// SO101 has the geometry of the makers' URDF (github.com/TheRobotStudio/SO-ARM100). LeRobot's degrees are its degrees.
type SO101 struct{}

// Seen from the side with every joint at zero, a link is out + up·i. Seen from above, a place is ahead + left·i.
const (
	panAxis  = 38.835
	shoulder = 30.399 + 116.6i
	upperArm = 28 + 112.57i
	forearm  = 134.9 + 5.2i
	hand     = 159.227 // from the wrist's axis to the tool point, along the fingers
	rollAxis = -0.178  // to the left of the arm's plane
	// toolOffset is the tool point from the roll axis: towards the fixed jaw + left·i.
	toolOffset = 7.9 - 0.218i
	// inPlane is the roll at which the jaws close in the arm's plane.
	inPlane Degrees = 2.789
)

// Joints implements Arm. A positive pan turns right, and the next three tip downwards.
func (SO101) Joints() []string {
	return []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"}
}

// Span implements Arm.
func (SO101) Span() Millimetres { return 500 }

// Tip implements Arm.
func (SO101) Tip() Millimetres { return 6.3 }

func clockwise(angle Degrees) complex128 { return cmplx.Rect(1, -float64(angle)*math.Pi/180) }
func angleOf(c complex128) Degrees       { return Degrees(cmplx.Phase(c) * 180 / math.Pi) }

// wrap returns the angle nearest to zero that is a whole number of periods from this one.
func wrap(angle, period Degrees) Degrees {
	return Degrees(math.Remainder(float64(angle), float64(period)))
}

// links are a pose, seen from the side.
type links struct{ pan, elbow, wrist, pitch, roll complex128 }

func linksOf(at Angles) links {
	elbow := shoulder + upperArm*clockwise(at[1])
	return links{clockwise(at[0]), elbow, elbow + forearm*clockwise(at[1]+at[2]), clockwise(at[1] + at[2] + at[3]), clockwise(at[4] - inPlane)}
}

func (l links) inSpace(side complex128, left float64) Point {
	plan := complex(real(side), left) * l.pan
	return Point{Millimetres(panAxis + real(plan)), Millimetres(imag(plan)), Millimetres(imag(side))}
}

// onHand returns a point that is so far along the fingers from the wrist, and off the roll axis as toolOffset is.
func (l links) onHand(along float64, offset complex128) Point {
	offset *= l.roll
	return l.inSpace(l.wrist+complex(along, -real(offset))*l.pitch, rollAxis+imag(offset))
}

// Forward implements Arm.
func (SO101) Forward(at Angles) Tool {
	l := linksOf(at)
	point := l.onHand(hand, toolOffset)
	return Tool{
		Point: point, Pitch: at[1] + at[2] + at[3], Roll: at[4],
		Along: l.onHand(hand+1, toolOffset).Plus(-1, point), Across: l.onHand(hand, toolOffset-1).Plus(-1, point),
	}
}

// Inverse implements Arm. It faces the target, with the elbow up.
func (SO101) Inverse(t Target) (Angles, bool) {
	plan, offset := complex(float64(t.X)-panAxis, float64(t.Y)), toolOffset-complex(float64(t.Across), 0)
	if t.Yaw != nil {
		// The direction is chosen by the point that is placed, so that a change of Across cannot reverse it.
		towardsMovingJaw := angleOf(plan) + wrap(*t.Yaw-angleOf(plan)+inPlane, 180) - inPlane
		pan, _ := face(plan+cmplx.Conj(offset)/clockwise(towardsMovingJaw), rollAxis)
		t.Roll = wrap(towardsMovingJaw+pan+inPlane, 360)
	}
	offset *= clockwise(t.Roll - inPlane)
	pan, out := face(plan, rollAxis+imag(offset))
	wrist := complex(out, float64(t.Z)) - complex(hand, -real(offset))*clockwise(t.Pitch) - shoulder

	const rounding = 1e-9 // must not put a straight arm out of its own reach
	upper, fore, reach := cmplx.Abs(upperArm), cmplx.Abs(forearm), cmplx.Abs(wrist)
	cosine := (upper*upper + reach*reach - fore*fore) / (2 * upper * reach)
	if reachable := math.Abs(cosine) <= 1+rounding; !reachable { // as a NaN is not
		return nil, false
	}
	elbow := cmplx.Rect(upper, cmplx.Phase(wrist)+math.Acos(max(-1, min(cosine, 1))))
	lift := wrap(angleOf(upperArm)-angleOf(elbow), 360)
	flex := wrap(angleOf(forearm)-angleOf(wrist-elbow)-lift, 360)
	return Angles{pan, lift, flex, wrap(t.Pitch-lift-flex, 360), t.Roll}, true
}

// face returns the pan that puts a place so far to the left of the arm's plane, and how far out it then is.
func face(plan complex128, left float64) (pan Degrees, out float64) {
	out = math.Sqrt(real(plan)*real(plan) + imag(plan)*imag(plan) - left*left)
	return angleOf(complex(out, left) / plan), out
}

// Flips implements Arm.
func (SO101) Flips(from, to Angles) bool {
	straight := angleOf(forearm) - angleOf(upperArm)
	return (from[2]-straight)*(to[2]-straight) < 0
}

// Body implements Arm. Its sizes are generous estimates, and are not from the makers' meshes.
func (SO101) Body(body []Sphere, at Angles, jaws Opening) []Sphere {
	l := linksOf(at)
	for _, share := range []complex128{0, 1. / 3, 2. / 3} {
		body = append(body, Sphere{"forearm", l.inSpace(l.elbow+share*(l.wrist-l.elbow), 0), 38})
	}
	for _, along := range []float64{0, 45, 85} {
		body = append(body, Sphere{"wrist", l.onHand(along, 0), 45})
	}
	for _, s := range []struct{ along, off, radius float64 }{{115, 20, 22}, {135, 18, 15}, {150, 14, 10}, {160, 11, 8}} {
		body = append(body, Sphere{"fixed jaw", l.onHand(s.along, complex(s.off, 0)), Millimetres(s.radius)})
	}
	// The moving jaw is a fan, so that its spheres hold all through the range.
	const hinge, shut, blades = 84.5 - 20.2i, Degrees(-16), 5 // along the fingers + towards the fixed jaw·i
	step := (jaws.Most - jaws.Least) / (blades - 1)
	for blade := range blades {
		direction := clockwise(shut + jaws.Least + step*Degrees(blade))
		for _, length := range []float64{30, 52, 72} {
			centre, gap := hinge+complex(length, 0)*direction, length*float64(step)*math.Pi/180
			body = append(body, Sphere{"moving jaw", l.onHand(real(centre), complex(imag(centre), 0)), Millimetres(math.Sqrt(17*17 + gap*gap/4))})
		}
	}
	return body
}
