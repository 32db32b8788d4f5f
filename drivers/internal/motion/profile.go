package motion

import (
	"maps"
	"math"
	"slices"
	"time"
)

// rampSeconds is how long a joint takes to reach full speed, and to leave it.
const rampSeconds = 0.3

// A Profile is straight lines in joint space, so all joints arrive together.
// The joint with furthest to go speeds up along half a cosine, cruises, and
// slows the same way: neither speed nor acceleration ever steps.
type Profile struct {
	path     []Pose
	marks    []float64 // how far along each pose is, by the joint with furthest to go to it
	distance float64   // degrees
	peak     float64   // degrees per second
	ramp     float64   // seconds
	total    float64   // seconds
}

// NewProfile plans a move of the joints in to, through any poses on the way. None goes faster than limit.
func NewProfile(from, to Pose, limit Speed, via ...Pose) Profile {
	p := Profile{path: slices.Concat([]Pose{from}, via, []Pose{to}), marks: []float64{0}}
	for i, pose := range p.path[1:] {
		p.distance += float64(pose.Gap(p.path[i]))
		p.marks = append(p.marks, p.distance)
	}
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
	if elapsed >= p.Duration() {
		return maps.Clone(p.end())
	}
	covered := p.covered(elapsed.Seconds())
	next := 1
	for next < len(p.marks)-1 && p.marks[next] <= covered {
		next++
	}
	left := Degrees(0)
	if length := p.marks[next] - p.marks[next-1]; length > 0 {
		left = Degrees(1 - (covered-p.marks[next-1])/length)
	}
	pose := make(Pose, len(p.end()))
	for joint, end := range p.path[next] {
		pose[joint] = end - left*(end-p.path[next-1][joint])
	}
	return pose
}

func (p Profile) end() Pose { return p.path[len(p.path)-1] }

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
