package servo

import (
	"fmt"
	"time"

	"s1edge/drivers/internal/motion"
)

// A joint is one servo, and where its signal comes from.
type joint struct {
	name    string
	pin     string // of the header; "" if it is on the PCA9685
	channel int
	// The shortest pulse and the longest, and the angles that they give.
	pulses [2]time.Duration
	angles [2]motion.Degrees
	// How far it may be sent.
	least, most motion.Degrees
}

func (j joint) String() string {
	if j.pin != "" {
		return fmt.Sprintf("%s (pin %s)", j.name, j.pin)
	}
	return fmt.Sprintf("%s (channel %d)", j.name, j.channel)
}

func (j joint) reading() string { return "commanded_" + j.name + "_angle" }

func (j joint) width(angle motion.Degrees) time.Duration {
	share := float64((angle - j.angles[0]) / (j.angles[1] - j.angles[0]))
	return j.pulses[0] + time.Duration(share*float64(j.pulses[1]-j.pulses[0]))
}

func (j joint) angle(width time.Duration) motion.Degrees {
	share := motion.Degrees(width-j.pulses[0]) / motion.Degrees(j.pulses[1]-j.pulses[0])
	return j.angles[0] + share*(j.angles[1]-j.angles[0])
}

// follows reports whether a servo can be trusted to be at a signal's angle.
func (j joint) follows(s signal) bool {
	return s.atServoRate() && j.pulses[0]-resolution <= s.width && s.width <= j.pulses[1]+resolution
}
