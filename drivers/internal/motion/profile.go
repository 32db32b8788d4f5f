package motion

import (
	"math"
	"time"
)

// rampSeconds is how long a joint takes to reach full speed, and to leave it.
const rampSeconds = 0.3

// A Profile is a straight line in joint space, so all joints arrive together.
// The joint with furthest to go speeds up along half a cosine, cruises, and
// slows the same way: neither speed nor acceleration ever steps.
type Profile struct {
	from, to Pose
	distance float64 // degrees, of the joint with furthest to go
	peak     float64 // degrees per second
	ramp     float64 // seconds
	total    float64 // seconds
}

// NewProfile plans a move of the joints in to. None goes faster than limit.
func NewProfile(from, to Pose, limit Speed) Profile {
	p := Profile{from: from, to: to, distance: float64(to.Gap(from))}
	if p.distance > 0 {
		acceleration := float64(limit) / rampSeconds
		p.peak = min(float64(limit), math.Sqrt(p.distance*acceleration)) // a short move never cruises
		p.ramp = p.peak / acceleration
		p.total = p.distance/p.peak + p.ramp
	}
	return p
}

// Duration is how long the move takes if every joint keeps up.
func (p Profile) Duration() time.Duration {
	return time.Duration(math.Ceil(p.total * float64(time.Second)))
}

// At returns where the joints should be, this long into the move.
func (p Profile) At(elapsed time.Duration) Pose {
	left := Degrees(0)
	if elapsed < p.Duration() {
		left = Degrees(1 - p.covered(elapsed.Seconds())/p.distance)
	}
	pose := make(Pose, len(p.to))
	for joint, end := range p.to {
		pose[joint] = end - left*(end-p.from[joint])
	}
	return pose
}

func (p Profile) covered(seconds float64) float64 {
	switch {
	case seconds < p.ramp:
		return p.ramped(seconds)
	case seconds > p.total-p.ramp:
		return p.distance - p.ramped(p.total-seconds)
	default:
		return p.peak * (seconds - p.ramp/2)
	}
}

// ramped is the distance covered from rest, within the ramp.
func (p Profile) ramped(seconds float64) float64 {
	return p.peak / 2 * (seconds - p.ramp/math.Pi*math.Sin(math.Pi*seconds/p.ramp))
}
