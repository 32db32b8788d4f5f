package servo

import (
	"fmt"
	"time"

	"s1edge/boards"
	"s1edge/drivers/internal/motion"
)

// A joint is one servo, and where its signal comes from.
type joint struct {
	name    string
	pin     string // of the header; "" if it is on the PCA9685
	channel int
	pwm     boards.PWMChannel // of the pin, once the board is known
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
	return j.pwm.Nearest(j.pulses[0]+time.Duration(share*float64(j.pulses[1]-j.pulses[0])), period)
}

func (j joint) angle(width time.Duration) motion.Degrees {
	share := motion.Degrees(width-j.pulses[0]) / motion.Degrees(j.pulses[1]-j.pulses[0])
	return j.angles[0] + share*(j.angles[1]-j.angles[0])
}

// step is the least that it can be moved by, or 0 if that is too little to matter.
func (j joint) step() motion.Degrees {
	if j.pwm.Steps == 0 {
		return 0
	}
	return (j.angle(period/time.Duration(j.pwm.Steps)) - j.angle(0)).Abs()
}

func (j joint) allows(angle motion.Degrees) bool { return j.least <= angle && angle <= j.most }

// nearest returns the step nearest to an angle, or the next one if that is past a limit.
func (j joint) nearest(angle motion.Degrees) motion.Degrees {
	switch angle = j.angle(j.width(angle)); {
	case angle < j.least:
		angle += j.step()
	case angle > j.most:
		angle -= j.step()
	}
	return j.angle(j.width(angle))
}

// follows reports whether a servo can be trusted to be at a signal's angle.
func (j joint) follows(s signal) bool {
	return s.atServoRate() && j.width(j.angles[0])-resolution <= s.width && s.width <= j.width(j.angles[1])+resolution
}
