package feetech

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"s1edge/drivers/feetech/internal/bus"
	"s1edge/drivers/internal/motion"
	"s1edge/drivers/policy"
)

// letGoTime is how long a policy must go on asking before jaws that hold something open, so that no stray goal drops it.
const letGoTime = 100 * time.Millisecond

// follow has the executor take the joints after a policy's goals, until that is done or ctx is.
func (a *arm) follow(ctx context.Context, task string) error {
	f := &follower{arm: a}
	var pursuit motion.Pursuit
	err := a.bus.Use(ctx, func(tx *bus.Transaction) error {
		from, err := a.startingPose(tx)
		if err != nil {
			return err
		}
		pursuit = motion.Pursuit{From: from, Limits: a.limitsFor(a.servos), Goal: f.goal}
		pursuit.Limits.Tolerance = a.maxSag() // a policy has no target to be near, but a push must be told from a sag
		pursuit.Check, pursuit.Allows = a.limitCheck(from)
		if a.jaws != nil {
			pursuit.Jaws, pursuit.Opens = a.jaws.name, a.jaws.opening(1)
			_, err = a.jawsAt(0)
		}
		return err
	})
	if err != nil {
		return err
	}
	f.step = a.host.Policy.Begin(ctx, task, a.following.silence)
	defer func() { a.host.Remark(f.account(f.step.End())) }()
	err = a.executor(a.servos).Follow(ctx, pursuit)
	if stall, stalled := errors.AsType[motion.StallError](err); stalled {
		s := a.servosIn(stall.At)[0]
		return fmt.Errorf("%s %w at %.1f degrees as it followed the policy; clear what is in its way, or lighten the load", s, errStalled, stall.At[s.name])
	}
	return err
}

// publish gives the policy the joints, in its units.
func (a *arm) publish() {
	joints := policy.Joints{}
	for _, s := range a.servos {
		value := float64(s.angle())
		if s == a.jaws {
			value = max(0, min(100, 50+50*float64(s.opening(s.angle())/s.limits().Reach())))
		}
		joints[s.name] = math.Round(value*100) / 100
	}
	a.host.Policy.Publish(joints)
}

// A follower turns a policy's goals into the executor's, for one step.
type follower struct {
	*arm
	ledger
	step *policy.Step

	gripping  bool
	lettingGo time.Time // since when every goal has asked the jaws to open; zero if the latest did not
}

// goal is motion.Pursuit.Goal, and so runs in a transaction.
func (f *follower) goal(setpoint motion.Pose, fenced bool) (motion.Pose, bool, error) {
	asked, last, err := f.step.Take()
	f.noteProgress(asked.Number, setpoint, fenced)
	goal := motion.Pose{}
	for _, s := range f.servos {
		if value, given := asked.Joints[s.name]; given && s != f.jaws {
			goal[s.name] = f.within(s.limits().Reach(), motion.Degrees(value))
		}
	}
	f.sought = maps.Clone(goal)
	if f.jaws != nil {
		f.aimJaws(goal, asked, setpoint[f.jaws.name])
	}
	return goal, last, err
}

// aimJaws adds the jaws to a goal, unless they are to keep their grip. That eases only for a goal that is clear
// of the object, since a policy which sends back the opening that it reads would take the squeeze away.
func (f *follower) aimJaws(goal motion.Pose, asked policy.Goal, setpoint motion.Degrees) {
	jaws, reach := f.jaws, f.jaws.limits().Reach()
	here, set := jaws.opening(jaws.angle()), jaws.opening(setpoint)
	f.gripping = f.holding() || f.gripping && here-set >= leastSqueeze
	share, given := asked.Joints[jaws.name]
	if !given {
		if asked.Joints != nil { // a pause in the goals is no change of mind, but this is
			f.lettingGo = time.Time{}
		}
		return
	}
	opening := f.within(reach, reach*motion.Degrees(share/50-1))
	opening = max(jawMargin-reach, min(opening, reach-jawMargin))
	letsGo := opening >= min(here+leastSqueeze, reach-jawMargin) && share <= 100
	if !letsGo {
		f.lettingGo = time.Time{}
	} else if f.lettingGo.IsZero() {
		f.lettingGo = asked.At
	}
	if f.gripping && opening > set && (!letsGo || asked.At.Sub(f.lettingGo) < letGoTime) {
		f.limit(byGrip, opening-set)
		return
	}
	if goal[jaws.name] = jaws.opening(opening); !f.gripping { // a grip is meant to fall short
		f.sought[jaws.name] = goal[jaws.name]
	}
}
