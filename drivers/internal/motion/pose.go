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
