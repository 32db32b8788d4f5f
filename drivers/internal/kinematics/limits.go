package kinematics

import (
	"fmt"
	"math"
)

// A Box is the space between two corners.
type Box struct {
	Name     string
	Min, Max Point
}

// beyond returns how far a point is past each face. All are negative inside the box.
func (b Box) beyond(p Point) [6]Millimetres {
	return [6]Millimetres{b.Min.X - p.X, p.X - b.Max.X, b.Min.Y - p.Y, p.Y - b.Max.Y, b.Min.Z - p.Z, p.Z - b.Max.Z}
}

// distance is how far a point is from the box, or minus how deep it is inside.
func (b Box) distance(p Point) Millimetres {
	axis := func(value, low, high Millimetres) Millimetres {
		if value < (low+high)/2 {
			return low - value
		}
		return value - high
	}
	var squares Millimetres
	past := [3]Millimetres{axis(p.X, b.Min.X, b.Max.X), axis(p.Y, b.Min.Y, b.Max.Y), axis(p.Z, b.Min.Z, b.Max.Z)}
	for _, beyond := range past {
		if beyond > 0 {
			squares += beyond * beyond
		}
	}
	if squares > 0 {
		return Millimetres(math.Sqrt(float64(squares)))
	}
	return max(past[0], past[1], past[2])
}

// A Check holds one motion to a model's limits, pose after pose. A limit that the motion
// begins outside is not refused for that, but the arm may only get nearer to it.
type Check struct {
	model  *Model
	body   []Sphere
	margin Millimetres   // to keep from each limit
	slack  Millimetres   // by which a pose may be further outside than the nearest so far
	most   []Millimetres // by which each limit may now be passed
}

const (
	// Margin is how far a plan keeps from the limits. A servo's goal is a whole number of steps,
	// which puts the tool up to 0.8 mm off its path, both at the start and on the way.
	Margin Millimetres = 2
	// A plan may stray by a hair, as its straight pieces do. The goals that follow it add their rounding.
	planSlack, goalSlack Millimetres = 0.3, 2
)

// Check returns the check of the setpoints of a motion that begins at a pose.
func (m *Model) Check(from Angles, jaws Opening) *Check { return m.check(from, jaws, 0, goalSlack) }

func (m *Model) check(from Angles, jaws Opening, margin, slack Millimetres) *Check {
	c := &Check{model: m, margin: margin, slack: slack, body: make([]Sphere, 0, 32), most: make([]Millimetres, 0, 64)}
	c.eachLimit(from, jaws, func(excess Millimetres, _, _ string) {
		if excess <= -margin {
			c.most = append(c.most, -margin)
		} else {
			c.most = append(c.most, excess+slack)
		}
	})
	return c
}

// eachLimit visits how far each face of the workspace, and each keep-out at each sphere of the arm, is passed.
func (c *Check) eachLimit(at Angles, jaws Opening, visit func(excess Millimetres, part, keepOut string)) {
	for _, excess := range c.model.Workspace.beyond(c.model.Forward(at).Point) {
		visit(excess, "", "")
	}
	if len(c.model.KeepOut) == 0 {
		return
	}
	c.body = c.model.Body(c.body[:0], at, jaws)
	for _, sphere := range c.body {
		for _, box := range c.model.KeepOut {
			visit(sphere.Radius-box.distance(sphere.Centre), sphere.Part, box.Name)
		}
	}
}

// Passes reports whether At would accept a pose without its slack, which a motion that presses
// outward would gain anew each time that it began. It does not take the pose for the next.
func (c *Check) Passes(at Angles, jaws Opening) bool {
	passes, i := true, 0
	c.eachLimit(at, jaws, func(excess Millimetres, _, _ string) {
		passes = passes && (excess <= -c.margin || excess+c.slack <= c.most[i])
		i++
	})
	return passes
}

// At refuses the next pose, or returns how far any part of the arm could go from there and still pass.
func (c *Check) At(at Angles, jaws Opening) (room Millimetres, err error) {
	room, i := Millimetres(math.Inf(1)), 0
	c.eachLimit(at, jaws, func(excess Millimetres, part, keepOut string) {
		if passes := excess <= c.most[i]; !passes && err == nil { // as a NaN does not
			err = c.refusal(at, part, keepOut, c.most[i] > -c.margin)
		}
		if c.most[i] > -c.margin {
			c.most[i] = max(-c.margin, min(c.most[i], excess+c.slack))
		}
		if c.most[i]-excess < room {
			room = c.most[i] - excess
		}
		i++
	})
	return room, err
}

func (c *Check) refusal(at Angles, part, keepOut string, alreadyOutside bool) error {
	what := "the tool would leave the workspace"
	switch {
	case part != "" && alreadyOutside:
		what = fmt.Sprintf("the %s is in or at keep-out %q, and would go further in", part, keepOut)
	case part != "":
		what = fmt.Sprintf("the %s would enter keep-out %q", part, keepOut)
	case alreadyOutside:
		what = "the tool is outside the workspace or at its edge, and would go further out"
	}
	if c.margin > 0 && !alreadyOutside {
		what += fmt.Sprintf(", or come within %g mm of that,", c.margin)
	}
	return fmt.Errorf("%s with the tool at %s", what, c.model.Forward(at).Point)
}
