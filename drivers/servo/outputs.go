package servo

import (
	"fmt"
	"time"

	"s1edge/boards"
)

const (
	period = 20 * time.Millisecond // 50 Hz
	// resolution is a little over one step of a PCA9685 at that rate. It is how far a
	// pulse may read back from what was sent: a pin with coarser steps is sent whole ones.
	resolution = 5 * time.Microsecond
)

// A signal is what one output puts out. A width of zero is no pulse at all.
type signal struct{ width, period time.Duration }

func (s signal) atServoRate() bool { return (s.period - period).Abs() <= period/20 }

func (s signal) String() string {
	if s.width == 0 {
		return "no pulses"
	}
	return fmt.Sprintf("pulses of %d µs every %s", s.width.Microseconds(), s.period.Round(100*time.Microsecond))
}

// outputs are the header's PWM pins and the PCA9685's channels, as one.
type outputs struct {
	header *boards.Header
	chip   *pca9685 // nil if every joint is on a pin
}

// read returns what each joint is being sent. It changes nothing.
func (o outputs) read(joints []joint) (signals []signal, err error) {
	if o.chip != nil {
		if err := o.chip.readSetup(); err != nil {
			return nil, err
		}
	}
	signals = make([]signal, len(joints))
	for i, j := range joints {
		if j.pin == "" {
			signals[i], err = o.chip.read(j.channel)
		} else {
			err = o.usePin(j, func(pwm boards.PWM) (err error) {
				signals[i].width, signals[i].period, err = pwm.Pulse()
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return signals, nil
}

func (o outputs) write(j joint, width time.Duration) error {
	if j.pin == "" {
		return o.chip.write(j.channel, width)
	}
	return o.usePin(j, func(pwm boards.PWM) error { return pwm.SetPulse(width, period) })
}

func (o outputs) usePin(j joint, use func(boards.PWM) error) error {
	pwm, err := o.header.PWM(j.pin)
	if err != nil {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	if err := use(pwm); err != nil {
		return fmt.Errorf("the PWM of %s has failed: %w; check that no other program uses it, and see dmesg", j, err)
	}
	return nil
}
