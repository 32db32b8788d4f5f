package servo

import (
	"fmt"
	"math"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
)

// poll reads the pulses back, and reports them. The first poll takes them as
// they are; after that, any change that this arm did not make is a fault.
func (a *arm) poll() error {
	signals, err := a.outputs.read(a.joints)
	if err != nil {
		return err
	}
	widths := make([]time.Duration, len(signals))
	for i, s := range signals {
		if err := a.check(i, s); err != nil {
			return err
		}
		widths[i] = s.width
	}
	a.widths = widths
	a.report()
	return nil
}

func (a *arm) check(index int, s signal) error {
	j, chip := a.joints[index], a.outputs.chip
	changed := a.widths != nil && (s.width-a.widths[index]).Abs() > resolution
	switch {
	case changed && j.pin == "" && chip.mode1&asleep != 0:
		return fmt.Errorf("%s has reset and its pulses have ended, so the arm may have dropped; its power probably dipped, so check VCC and give the servos a supply of their own", chip)
	case changed:
		return fmt.Errorf("%s gets %s, which is not what it was sent, so it may have moved; look for another program that drives it, or for noise on the wires", j, s)
	case s.width == 0:
		return nil
	case j.pin == "" && !chip.plain():
		return chip.errForeign()
	case !j.follows(s):
		return fmt.Errorf("%s gets %s, so there is no telling where it is; check its `pulse_us:`, or if another program set that, %s", j, s, restartAdvice)
	}
	return nil
}

// commanded returns the angles of the joints that have pulses.
func (a *arm) commanded() motion.Pose {
	pose := motion.Pose{}
	for i, j := range a.joints {
		if a.widths[i] != 0 {
			pose[j.name] = j.angle(a.widths[i])
		}
	}
	return pose
}

func (a *arm) report() {
	here := a.commanded()
	nameOf := func(poses motion.Poses, names []string) driver.Value {
		for joint := range poses[names[0]] {
			if _, pulsed := here[joint]; !pulsed {
				return driver.Text(uncommanded)
			}
		}
		return driver.Text(poses.At(here, names, atPose))
	}
	samples := []driver.Sample{{Name: "commanded_pose", Value: nameOf(a.poses, a.poseNames)}}
	if a.jaws != nil {
		samples = append(samples, driver.Sample{Name: "commanded_grip", Value: nameOf(a.jaws, jawNames)})
	}
	for _, j := range a.joints {
		sample := driver.Sample{Name: j.reading(), Unknown: "it gets no pulses"}
		if angle, pulsed := here[j.name]; pulsed {
			sample.Value, sample.Unknown = driver.Number(math.Round(float64(angle)*10)/10), ""
		}
		samples = append(samples, sample)
	}
	a.host.Report(samples...)
}
