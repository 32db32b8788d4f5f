package feetech

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/kinematics"
	"s1edge/drivers/internal/motion"
)

const straightDown = 90

// reachOperation is `move` with other arguments.
func reachOperation(move driver.Operation) driver.Operation {
	number := func(name string, low, high float64) driver.Arg {
		return driver.Arg{Name: name, Optional: true, Min: low, Max: high}
	}
	move.Name, move.Args = "reach", []driver.Arg{
		{Name: "to", Kind: driver.KindObject, Optional: true},
		number("x", -furthest, furthest), number("y", -furthest, furthest), number("z", -furthest, furthest),
		number("pitch", -90, 135), number("yaw", -360, 360), number("across", -50, 50),
		{Name: "path", Kind: driver.KindText, Optional: true, OneOf: []string{"line", "joint"}},
	}
	move.Check = func(args driver.Args) error {
		_, err := targetOf(args)
		return err
	}
	return move
}

// targetOf reads the arguments of `reach`. A coordinate that is not given is never taken for zero.
func targetOf(args driver.Args) (target kinematics.Target, missing error) {
	coordinate := func(name string) (float64, bool) {
		if value, given := args[name]; given {
			return value.Number, true
		}
		value, seen := args["to"].Object[name]
		return value, seen
	}
	length := func(name string) kinematics.Millimetres {
		value, known := coordinate(name)
		if !known {
			missing = cmp.Or(missing, fmt.Errorf("it has no %s; give `%[1]s`, or an object in `to` that has one", name))
		}
		return kinematics.Millimetres(value)
	}
	target.Point = kinematics.Point{X: length("x"), Y: length("y"), Z: length("z")}
	target.Pitch, target.Across = straightDown, kinematics.Millimetres(args["across"].Number)
	if pitch, given := args["pitch"]; given {
		target.Pitch = motion.Degrees(pitch.Number)
	}
	if yaw, known := coordinate("yaw"); known && target.Pitch == straightDown {
		target.Yaw = new(motion.Degrees(yaw))
	} else if _, given := args["yaw"]; given {
		return target, errors.New("five joints can set a yaw only while pointing straight down; remove `yaw` or `pitch`")
	}
	return target, missing
}

// route returns the poses that `move`, `retreat` or `reach` goes through from here, the last being its
// target. here has every joint. With a model, it refuses what cannot be reached or would cross a limit.
func (c *config) route(operation string, args driver.Args, here motion.Pose) ([]motion.Pose, error) {
	if operation == "reach" && c.model != nil {
		path, err := c.reach(args, c.model.Angles(here))
		if err == nil {
			err = c.allows(path, here)
		}
		if err != nil {
			return nil, err
		}
		poses := make([]motion.Pose, len(path)-1)
		for i := range poses {
			poses[i] = c.model.Pose(path[i+1])
		}
		return poses, nil
	}
	name := args["pose"].Text
	if operation == "retreat" {
		name = c.poses.Nearest(here, c.retreatTo)
	}
	pose, known := c.poses[name]
	if !known {
		return nil, fmt.Errorf("the arm has no pose %q; add it under `poses:`", name)
	}
	if c.model != nil {
		if err := c.allows(kinematics.Path{c.model.Angles(here), c.model.Angles(pose)}, here); err != nil {
			return nil, fmt.Errorf("for pose %q, %w", name, err)
		}
	}
	return []motion.Pose{pose}, nil
}

func (c *config) reach(args driver.Args, from kinematics.Angles) (kinematics.Path, error) {
	target, err := targetOf(args)
	if err != nil {
		return nil, err
	}
	to, err := c.model.Solve(target)
	if err != nil {
		return nil, err
	}
	if args["path"].Text == "joint" {
		return c.model.Sweep(from, to)
	}
	return c.model.Line(from, to)
}

// opening returns how far from shut the jaws are at a pose, and the most that a release makes of that.
func (c *config) opening(pose motion.Pose) (now, widest motion.Degrees) {
	for _, j := range c.joints {
		if reach := j.travel.Reach(); j.name == c.gripper {
			if angle, set := pose[j.name]; set {
				now = reach + j.opening(angle)
			}
			return now, max(2*reach*motion.Degrees(c.gripOpen/100)+clearance, now)
		}
	}
	return 0, 0
}

// allows takes the jaws to be at any opening, since a plan cannot tell where they will close on something.
func (c *config) allows(path kinematics.Path, here motion.Pose) error {
	_, widest := c.opening(here)
	return c.model.Allows(path, widest)
}

// plan is Spec.Plan.
func (c *config) plan(read func(reading string) (driver.Value, error)) (driver.Planner, error) {
	here := motion.Pose{}
	for _, joint := range c.joints {
		angle, err := read(joint.name + "_angle")
		if err != nil {
			return nil, err
		}
		here[joint.name] = motion.Degrees(angle.Number)
	}
	open, widest := c.opening(here)
	hasMoved := false // after which the jaws are clear at any opening
	followed := false // after which there is no telling where the arm is, and each step is checked only as it runs
	return func(operation string, args driver.Args) error {
		if followed = followed || operation == "follow"; followed {
			return nil
		}
		if to, swings := map[string]motion.Degrees{"grip": 0, "release": widest}[operation]; swings {
			if hasMoved {
				return nil
			}
			return c.model.AllowsJaws(c.model.Angles(here), open, to)
		}
		poses, err := c.route(operation, args, here)
		if hasMoved = true; err == nil {
			maps.Copy(here, poses[len(poses)-1])
		}
		return err
	}, nil
}

// limitCheck returns the executor's check of each setpoint, as the servos will get it, and a way to try one first.
func (a *arm) limitCheck(from motion.Pose) (refuse func(motion.Pose) error, allows func(motion.Pose) bool) {
	if a.model == nil {
		return nil, nil
	}
	jawsAt := func(pose motion.Pose) kinematics.Opening {
		open, _ := a.opening(pose)
		return kinematics.Opening{Least: open, Most: open}
	}
	check := a.model.Check(a.model.Angles(from), jawsAt(from))
	sent := func(setpoint motion.Pose) (kinematics.Angles, kinematics.Opening) {
		goals := maps.Clone(from)
		for _, s := range a.servosIn(setpoint) {
			goals[s.name] = s.limits().Degrees(s.goalFor(setpoint))
		}
		return a.model.Angles(goals), jawsAt(goals)
	}
	allows = func(setpoint motion.Pose) bool { return check.Passes(sent(setpoint)) }
	return func(setpoint motion.Pose) error {
		if _, err := check.At(sent(setpoint)); err != nil {
			return fmt.Errorf("it was halted, since %w; keep its targets further from its limits", err)
		}
		return nil
	}, allows
}
