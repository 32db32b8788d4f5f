package feetech

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/feetech/internal/sts"
)

// coolDown follows every stop that a hot servo causes, since a stop holds, and holding is what heats it.
const coolDown = "a servo that holds a load stays hot, so support the arm and take its torque off with `s1edge relax FILE`"

func (c *config) places() *driver.Places {
	places := &driver.Places{Key: "poses", Review: c.review}
	for _, j := range c.joints {
		if reach := math.Floor(float64(j.travel.Reach())*10) / 10; j.name != c.gripper {
			places.Coordinates = append(places.Coordinates, driver.Coordinate{Key: j.name, Reading: j.name + "_angle", Low: -reach, High: reach})
		}
	}
	return places
}

// Relax implements driver.Relaxer. It goes to the servos that answer even if one does not.
func (a *arm) Relax(ctx context.Context, gripperToo bool) error {
	return a.bus.Use(ctx, func(tx *bus.Transaction) error {
		a.live = false
		joints := a.where(func(s *servo) bool { return gripperToo || s != a.jaws })
		for _, s := range joints {
			s.held = false
		}
		var energised []*servo
		for range writeTries {
			if err := write(tx, sts.Torque, joints, func(*servo) int { return sts.TorqueOff }); err != nil {
				return err
			}
			if err := a.readAll(tx, sts.State); err != nil {
				return err
			}
			if energised = slices.DeleteFunc(slices.Clone(joints), (*servo).limp); len(energised) == 0 {
				break
			}
		}
		return refused(energised, "torque off")
	})
}

// Examine implements driver.Examiner.
func (a *arm) Examine(ctx context.Context) (parts []driver.Part) {
	err := a.bus.Use(ctx, func(tx *bus.Transaction) error {
		silent, err := a.read(tx, sts.Everything, timeouts...)
		if err != nil {
			return err
		} else if len(silent) == len(a.servos) {
			return a.explainMissing(tx, silent)
		}
		// It is only described, so a firmware that does not answer for it is no fault.
		if _, err := a.read(tx, sts.AccelerationCap.Span, timeouts[:2]...); err != nil {
			return err
		}
		for _, s := range a.where(func(s *servo) bool { return !slices.Contains(silent, s) }) {
			parts = append(parts, driver.Part{Detail: a.describe(s), Err: cmp.Or(a.checkSetup(s), a.diagnoseServo(s), checkInside([]*servo{s}))})
		}
		if len(silent) > 0 {
			parts = append(parts, driver.Part{Err: a.explainMissing(tx, silent)})
		}
		return nil
	})
	if err != nil {
		return []driver.Part{{Err: err}}
	}
	for _, name := range a.poseNames {
		if _, err := a.route("move", driver.Args{"pose": driver.Text(name)}, a.poses[name]); err != nil {
			parts = append(parts, driver.Part{Err: fmt.Errorf("%w; teach it again, or change the limits", err)})
		}
	}
	return parts
}

func (a *arm) describe(s *servo) string {
	torque, calibration := "holding", "on its own limits, with no calibration file"
	if s.limp() {
		torque = "limp"
	}
	if a.calibrated {
		calibration = "matches the calibration"
	}
	return fmt.Sprintf("%s is %s at %.1f°, %d °C and %.1f V; %s%s", s, torque, s.angle(),
		s.table.Get(sts.Temperature), float64(s.table.Get(sts.Voltage))/10, calibration, a.describeCap(s))
}
