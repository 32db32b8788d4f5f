package feetech

import (
	"fmt"
	"math"
	"strings"

	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
)

// review tells a teacher what is hard to judge by eye: how far the jaws are from
// pointing down, and where above_left or place_left is from left. It knows the SO-101 alone.
func (c *config) review(name string, angles map[string]float64) string {
	so101, pose := kinematics.Model{Arm: kinematics.SO101{}}, motion.Pose{}
	if c.model != nil {
		so101 = *c.model
	}
	for _, joint := range so101.Joints() {
		angle, found := angles[joint]
		if !found {
			return ""
		}
		pose[joint] = motion.Degrees(angle)
	}
	here := so101.Forward(so101.Angles(pose))
	text := fmt.Sprintf("on an SO-101 the jaws point %.0f° from straight down", (here.Pitch - straightDown).Abs())
	if _, base, _ := strings.Cut(name, "_"); c.poses[base] != nil {
		off, way := here.Plus(-1, so101.Forward(so101.Angles(c.poses[base])).Point), "above"
		if off.Z < 0 {
			way = "below"
		}
		text += fmt.Sprintf(", and the fixed one is %.0f mm %s %s and %.0f mm aside", max(off.Z, -off.Z), way, base, math.Hypot(float64(off.X), float64(off.Y)))
	}
	return text
}
