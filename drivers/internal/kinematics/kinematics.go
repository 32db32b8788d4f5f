// Package kinematics relates an arm's joints to points in space, plans its paths, and
// holds them to limits. Its frame is the arm's base: x forward, y left and z up.
package kinematics

import (
	"fmt"
	"math"

	"s1edge/drivers/internal/motion"
)

// Millimetres is a length.
type Millimetres float64

// Degrees is an angle.
type Degrees = motion.Degrees

// A Point is a place, or a direction of length 1.
type Point struct{ X, Y, Z Millimetres }

func (p Point) String() string {
	whole := func(length Millimetres) float64 { return math.Round(float64(length)) + 0 } // adding 0 turns -0 into 0
	return fmt.Sprintf("x %.7g, y %.7g, z %.7g", whole(p.X), whole(p.Y), whole(p.Z))
}

// Plus returns p moved by so many times a direction.
func (p Point) Plus(times Millimetres, direction Point) Point {
	return Point{p.X + times*direction.X, p.Y + times*direction.Y, p.Z + times*direction.Z}
}

// Dot is the scalar product.
func (p Point) Dot(q Point) Millimetres { return p.X*q.X + p.Y*q.Y + p.Z*q.Z }

// Distance is how far p is from q.
func (p Point) Distance(q Point) Millimetres {
	between := p.Plus(-1, q)
	return Millimetres(math.Sqrt(float64(between.Dot(between))))
}

// Angles are an arm's joints, in the order of its Joints.
type Angles []Degrees

// A Tool is where the tool point is, and how the jaws lie.
type Tool struct {
	Point
	Pitch  Degrees // below level
	Roll   Degrees // of the last joint
	Along  Point   // the direction from the wrist to the fingertips
	Across Point   // the direction from the fixed jaw to the moving one
}

// A Target is where to put the tool.
type Target struct {
	Point
	Pitch Degrees
	Roll  Degrees
	// Yaw, if set, takes the place of Roll: it is the line along which the jaws close. Pitch must be 90.
	Yaw *Degrees
	// Across is how far from the tool point, towards the moving jaw, is the point that is placed.
	Across Millimetres
}

// An Opening is a range of angles of the moving jaw, from shut.
type Opening struct{ Least, Most Degrees }

// A Sphere encloses a piece of an arm.
type Sphere struct {
	Part   string
	Centre Point
	Radius Millimetres
}

// An Arm is the geometry of one make of arm, without a particular one's ranges or errors.
type Arm interface {
	// Joints names the joints that place the tool, from the base outwards.
	Joints() []string
	Forward(Angles) Tool
	// Inverse is false if the arm is too short, or too long, to get there. Of its solutions it always takes the same kind.
	Inverse(Target) (Angles, bool)
	// Flips reports whether two poses are different kinds of solution, as elbow up and elbow down are.
	Flips(from, to Angles) bool
	// Body appends spheres that enclose the forearm, the wrist and the jaws, at any opening within a range.
	// It always has as many spheres, in the same order.
	Body(to []Sphere, at Angles, jaws Opening) []Sphere
	// Span is the furthest that any part of the arm can be from a joint.
	Span() Millimetres
	// Tip is how far the fixed jaw goes on beyond the tool point.
	Tip() Millimetres
}

// Arms are those that a robot file can name.
var Arms = map[string]Arm{"so101": SO101{}}
