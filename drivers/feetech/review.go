package feetech

import (
	"fmt"
	"math"
	"math/cmplx"
	"strings"

	"s1edge/drivers/internal/motion"
)

// review tells a teacher what is hard to judge by eye: how far the jaws are from
// pointing down, and where above_left or place_left is from left. It knows the SO-101 alone.
func (c *config) review(name string, angles map[string]float64) string {
	pose := motion.Pose{}
	for _, joint := range []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"} {
		angle, found := angles[joint]
		if !found {
			return ""
		}
		pose[joint] = motion.Degrees(angle)
	}
	here := so101Tool(pose)
	text := fmt.Sprintf("on an SO-101 the jaws point %.0f° from straight down", (here.pitch - 90).Abs())
	if _, base, _ := strings.Cut(name, "_"); c.poses[base] != nil {
		there, way := so101Tool(c.poses[base]), "above"
		if here.height < there.height {
			way = "below"
		}
		text += fmt.Sprintf(", and the fixed one is %.0f mm %s %s and %.0f mm aside", math.Abs(here.height-there.height), way, base, cmplx.Abs(here.plan-there.plan))
	}
	return text
}

// A tool is the place of the fixed jaw's inner face, near its tip, in mm.
type tool struct {
	plan   complex128 // seen from above: ahead of the pan axis, and to the left
	height float64
	pitch  motion.Degrees // below level
}

// so101Tool has the lengths of the makers' URDF. In the arm's plane a link is out + up·i.
func so101Tool(p motion.Pose) tool {
	clockwise := func(angle motion.Degrees) complex128 { return cmplx.Rect(1, -float64(angle)*math.Pi/180) }
	upper := p["shoulder_lift"]
	fore := upper + p["elbow_flex"]
	pitch := fore + p["wrist_flex"]
	jaw := 7.9 * clockwise(p["wrist_roll"]-2.789) // from the roll axis
	side := 30.399 + 116.6i + (28+112.57i)*clockwise(upper) + (134.9+5.2i)*clockwise(fore) + complex(159.227, -real(jaw))*clockwise(pitch)
	return tool{plan: complex(real(side), imag(jaw)) * clockwise(p["shoulder_pan"]), height: imag(side), pitch: pitch}
}
