package motion

import (
	"maps"
	"time"
)

// A Pursuit takes every joint towards a goal that keeps changing.
type Pursuit struct {
	From   Pose
	Limits Limits
	// Jaws is the joint, if any, that goes at its own pace, and that is meant to be blocked as it closes.
	Jaws string
	// Opens is 1 if the angle of the jaws grows as they open, and otherwise -1.
	Opens Degrees
	// Goal is called after each measurement. The joints that it leaves out keep their setpoints. Once a
	// goal is the last, the pursuit ends when the joints have settled. fenced says that Allows has held the setpoint back.
	Goal func(setpoint Pose, fenced bool) (goal Pose, last bool, err error)
	// Allows, if set, reports whether Check would pass a setpoint. The arm waits short of one that it would not.
	Allows func(setpoint Pose) bool
	Check  func(setpoint Pose) error // as a Move's
}

// A pursuer is the course of a Pursuit.
type pursuer struct {
	Pursuit
	lags
	setpoint, goal Pose
	standing       Pose // the part of the goal that was asked for
	last, fenced   bool
}

func (p *pursuer) aim() error {
	goal, last, err := p.Goal(p.setpoint, p.fenced)
	p.goal, p.standing, p.last = maps.Clone(p.setpoint), goal, last
	maps.Copy(p.goal, goal)
	return err
}

func (p *pursuer) next(since time.Duration, measured Pose) Pose {
	step := min(since, maxStep)
	body, jaws := maps.Clone(p.goal), Pose{}
	if delete(body, p.Jaws); p.Jaws != "" {
		jaws[p.Jaws] = p.goal[p.Jaws]
	}
	p.fenced = false
	for _, part := range []Pose{body, jaws} {
		wanted := p.towards(part, maxStep)
		if !p.advance(part, step, measured) {
			wanted, p.fenced = p.setpoint, true // it is not behind, but kept back
		}
		for joint := range part {
			allowed := p.Limits.Lead
			if _, sought := p.standing[joint]; !sought {
				allowed = p.Limits.Tolerance // or a blocked joint would be excused whenever its goal lapsed
			}
			p.note(joint, measured[joint], p.shortOf(wanted, measured, joint) > allowed, step)
		}
	}
	return p.setpoint
}

// shortOf is how far a joint is from a setpoint. Closing jaws are never short.
func (p *pursuer) shortOf(setpoint, measured Pose, joint string) Degrees {
	behind := setpoint[joint] - measured[joint]
	if joint == p.Jaws && behind*p.Opens < 0 {
		return 0
	}
	return behind.Abs()
}

// advance moves the setpoint as far towards a goal as the lead lets it. It returns false if Allows cut that short.
func (p *pursuer) advance(goal Pose, step time.Duration, measured Pose) (free bool) {
	free = true
	for _, try := range shorter(step) {
		setpoint := p.towards(goal, try)
		if p.outruns(setpoint, measured) {
			continue
		}
		if p.Allows == nil || p.Allows(setpoint) {
			p.setpoint = setpoint
			break
		}
		free = false
	}
	return free
}

// towards returns the setpoint after so long on the straight line to a goal, at full speed.
func (p *pursuer) towards(goal Pose, step time.Duration) Pose {
	setpoint := maps.Clone(p.setpoint)
	gap, most := goal.Gap(setpoint), Degrees(float64(p.Limits.Speed)*step.Seconds())
	for joint, angle := range goal {
		if gap > most {
			angle = setpoint[joint] + (angle-setpoint[joint])*most/gap
		}
		setpoint[joint] = angle
	}
	return setpoint
}

// outruns reports whether a setpoint takes any joint's further past the lead.
func (p *pursuer) outruns(setpoint, measured Pose) bool {
	for joint, angle := range setpoint {
		if (angle - measured[joint]).Abs() > max(p.Limits.Lead, (p.setpoint[joint]-measured[joint]).Abs()) {
			return true
		}
	}
	return false
}

// arrived holds the joints to their setpoints. A goal that those cannot reach lapses, and is then left out.
func (p *pursuer) arrived(measured Pose) bool {
	for joint := range p.setpoint {
		if p.shortOf(p.setpoint, measured, joint) > p.Limits.Tolerance {
			return false
		}
	}
	return p.last && p.goal.Gap(p.setpoint) == 0
}
