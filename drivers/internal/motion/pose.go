// Package motion moves position servos between named poses, smoothly and at a
// limited speed. It knows no protocol: a driver gives its Executor the Servos.
package motion

import (
	"math"
	"slices"
)

// Between names where an arm is when it is at none of its poses.
const Between = "between"

// A Pose gives joints their angles, by name.
type Pose map[string]Degrees

// Gap is the furthest that any joint of p is from its angle in other.
func (p Pose) Gap(other Pose) Degrees {
	var gap Degrees
	for joint, angle := range p {
		gap = max(gap, (angle - other[joint]).Abs())
	}
	return gap
}

// Poses are an arm's named poses.
type Poses map[string]Pose

// Nearest returns the one of names that is the shortest straight line from
// here in joint space. Of equals it takes the first.
func (p Poses) Nearest(here Pose, names []string) string {
	nearest, least := "", math.Inf(1)
	for _, name := range names {
		var squares float64
		for joint, angle := range p[name] {
			gap := float64(angle - here[joint])
			squares += gap * gap
		}
		if squares < least {
			nearest, least = name, squares
		}
	}
	return nearest
}

// At returns the nearest of names that has every joint within tolerance of
// here, or Between.
func (p Poses) At(here Pose, names []string, tolerance Degrees) string {
	within := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return p[name].Gap(here) > tolerance })
	if len(within) == 0 {
		return Between
	}
	return p.Nearest(here, within)
}

// Degrees is an angle. A joint's zero is the middle of its range.
type Degrees float64

// Abs is the size of the angle.
func (d Degrees) Abs() Degrees { return max(d, -d) }

// Ticks is a position in a servo's own steps.
type Ticks int

// Speed is in degrees per second.
type Speed float64

// A Range is how far a joint may travel, and converts between its two units.
type Range struct {
	Min, Max Ticks
	Tick     Degrees // the size of one step
}

// Contains reports whether t is inside the range, ends included.
func (r Range) Contains(t Ticks) bool { return r.Min <= t && t <= r.Max }

// Clamp returns the position inside the range that is nearest to t.
func (r Range) Clamp(t Ticks) Ticks { return max(r.Min, min(t, r.Max)) }

// Reach is how far the joint may turn either way from its zero.
func (r Range) Reach() Degrees { return r.Degrees(r.Max) }

// Degrees converts a position to an angle.
func (r Range) Degrees(t Ticks) Degrees { return Degrees(float64(t)-r.middle()) * r.Tick }

// Ticks converts an angle to the nearest position, which may be out of range.
func (r Range) Ticks(d Degrees) Ticks { return Ticks(math.Round(float64(d/r.Tick) + r.middle())) }

func (r Range) middle() float64 { return float64(r.Min+r.Max) / 2 }
