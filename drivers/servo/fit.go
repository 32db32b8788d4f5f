package servo

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"s1edge/boards"
	"s1edge/drivers/driver"
	"s1edge/drivers/internal/motion"
)

// fittedTo returns the arm as a board can drive it: where a pin's PWM has coarse steps,
// each angle of the file has become the nearest that the pin can give. Setpoints
// between two such angles round to steps between them, and so keep to the limits.
func (c *config) fittedTo(board boards.Board) *config {
	fitted := *c
	fitted.joints = slices.Clone(c.joints)
	for i, j := range c.joints {
		if pin, err := board.Pin(j.pin); err == nil {
			fitted.joints[i].pwm = pin.PWM
		}
	}
	fitted.poses, fitted.jaws = fitted.fit(c.poses), fitted.fit(c.jaws)
	return &fitted
}

func (c *config) fit(written motion.Poses) motion.Poses {
	poses := maps.Clone(written)
	for name, pose := range written {
		poses[name] = maps.Clone(pose)
		for _, j := range c.joints {
			if angle, set := pose[j.name]; set && j.step() > 0 {
				poses[name][j.name] = j.nearest(angle)
			}
		}
	}
	return poses
}

// checkResolution says why the board's steps are too coarse for the file, if they are.
func (a *arm) checkResolution() error {
	const fix = "or put the joint on a PCA9685, whose steps are 16 times finer"
	for _, j := range a.joints {
		if j.step() > 0 && !j.allows(j.nearest(j.least)) {
			return fmt.Errorf("%s moves in steps of %.1f degrees on this board, and none is within its limits; widen them, %s", j, j.step(), fix)
		}
	}
	for _, set := range []struct{ written, fitted motion.Poses }{{a.written.poses, a.poses}, {a.written.jaws, a.jaws}} {
		names := slices.Sorted(maps.Keys(set.written))
		for i, one := range names {
			for _, other := range names[i+1:] {
				if maps.Equal(set.fitted[one], set.fitted[other]) && !maps.Equal(set.written[one], set.written[other]) {
					return fmt.Errorf("%q and %q get the same pulses, since this board's PWM has coarse steps; set them a step apart (`s1edge doctor` gives its size), %s", one, other, fix)
				}
			}
		}
	}
	return nil
}

// Examine says what the board's steps do to each joint.
func (a *arm) Examine(context.Context) (parts []driver.Part) {
	for _, j := range a.joints {
		if j.step() == 0 {
			continue
		}
		var off motion.Degrees
		for _, pose := range slices.Concat(slices.Collect(maps.Values(a.written.poses)), slices.Collect(maps.Values(a.written.jaws))) {
			if angle, set := pose[j.name]; set {
				off = max(off, (j.nearest(angle) - angle).Abs())
			}
		}
		parts = append(parts, driver.Part{Detail: fmt.Sprintf("%s moves in steps of %.1f degrees on this board, and ends up to %.1f from the file's angles; a PCA9685 is finer", j, j.step(), off)})
	}
	if err := a.checkResolution(); err != nil {
		parts = append(parts, driver.Part{Err: err})
	}
	return parts
}
