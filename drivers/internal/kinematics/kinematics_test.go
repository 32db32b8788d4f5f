package kinematics

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/drivers/internal/motion"
)

var arm SO101

// ranges are the URDF's.
var ranges = Angles{110, 100, 96.8, 95, 157}

func newModel() *Model {
	m := &Model{Arm: arm, Reach: motion.Pose{}, Workspace: Box{Min: Point{0, -300, 4}, Max: Point{340, 300, 350}}}
	for i, joint := range arm.Joints() {
		m.Reach[joint] = ranges[i]
	}
	return m
}

func within[T ~float64](random *rand.Rand, low, high T) T {
	return low + T(random.Float64())*(high-low)
}

func solve(t *testing.T, m *Model, target Target) Angles {
	t.Helper()
	angles, err := m.Solve(target)
	if err != nil {
		t.Fatal(err)
	}
	return angles
}

func down(x, y, z Millimetres) Target { return Target{Point: Point{x, y, z}, Pitch: 90} }

func TestTheToolIsWhereMuJoCoPutsIt(t *testing.T) {
	folder := os.Getenv("S1EDGE_REFERENCE_DATA")
	if folder == "" {
		t.Skip("S1EDGE_REFERENCE_DATA is not set, so there are no reference poses")
	}
	var reference struct {
		Cases []struct {
			Joints   Angles         `json:"joints_deg"`
			Position [3]Millimetres `json:"position_mm"`
			Rotation [3][3]Millimetres
		}
	}
	file, err := os.ReadFile(filepath.Join(folder, "so101", "forward-kinematics.json"))
	if err != nil || json.Unmarshal(file, &reference) != nil || len(reference.Cases) == 0 {
		t.Fatalf("cannot read the reference poses: %v", err)
	}
	for _, c := range reference.Cases {
		tool, r := arm.Forward(c.Joints), c.Rotation
		if off := tool.Distance(Point{c.Position[0], c.Position[1], c.Position[2]}); off > 0.01 {
			t.Errorf("at %v the tool is %.4f mm off", c.Joints, off)
		}
		if off := max(tool.Along.Distance(Point{r[0][2], r[1][2], r[2][2]}), tool.Across.Distance(Point{-r[0][0], -r[1][0], -r[2][0]})); off > 1e-4 {
			t.Errorf("at %v the jaws' directions are %g off", c.Joints, off)
		}
	}
}

// A third of the angles are at an end of their range, at zero, or where the elbow is straight.
func TestTheInverseGoesThereAndBack(t *testing.T) {
	random, straight := rand.New(rand.NewPCG(1, 1)), angleOf(forearm)-angleOf(upperArm)
	for range 50_000 {
		angles := make(Angles, len(ranges))
		for i, reach := range ranges {
			angles[i] = []Degrees{reach, -reach, 0, straight, within(random, -reach, reach)}[min(random.IntN(12), 4)]
		}
		tool, across := arm.Forward(angles), within[Millimetres](random, -20, 20)
		placed := tool.Plus(across, tool.Across)
		out := Point{placed.X - panAxis, placed.Y, 0}.Dot(Point{Millimetres(real(clockwise(angles[0]))), Millimetres(imag(clockwise(angles[0]))), 0})
		if out < 1e-3 { // it is behind the pan axis, where the inverse turns round
			continue
		}
		back, reachable := arm.Inverse(Target{Point: placed, Pitch: tool.Pitch, Roll: tool.Roll, Across: across})
		if !reachable {
			t.Fatalf("%v is out of its own reach", angles)
		}
		again := arm.Forward(back)
		if most, _ := turns(angles, back); again.Distance(tool.Point) > 1e-3 || again.Along.Distance(tool.Along) > 1e-6 || angles[2] >= straight && most > 0.01 && angles[3].Abs() < 180 {
			t.Fatalf("%v came back as %v", angles, back)
		}
	}
}

func TestWhatCannotBeSolvedIsRefused(t *testing.T) {
	nan := Millimetres(math.NaN())
	for _, target := range []Target{down(panAxis, 0, 50), down(600, 0, 0), down(nan, 0, 0), down(200, 0, Millimetres(math.Inf(1))), down(panAxis+45, 0, 12), down(panAxis+268, 0, 12), down(-100, 10, 12)} {
		if angles, err := newModel().Solve(target); err == nil || !strings.Contains(err.Error(), "out of reach") {
			t.Errorf("%v: %v, %v", target, angles, err)
		}
	}
}

func TestTheJawsCloseAlongTheYawAndTheAcrossNeverReversesThem(t *testing.T) {
	random, m := rand.New(rand.NewPCG(2, 2)), newModel()
	for range 5000 {
		target := down(within[Millimetres](random, 150, 230), within[Millimetres](random, -100, 100), 20)
		target.Yaw, target.Across = new(within[Degrees](random, -360, 360)), 17
		angles := solve(t, m, target)
		tool := arm.Forward(angles)
		line := angleOf(complex(float64(tool.Across.X), float64(tool.Across.Y)))
		if wrap(line-*target.Yaw, 180).Abs() > 1e-6 || tool.Plus(17, tool.Across).Distance(target.Point) > 1e-6 || tool.Roll.Abs() > 96 {
			t.Fatalf("%v at a yaw of %v gives %+v", target, *target.Yaw, tool)
		}
		if target.Across = 0; (solve(t, m, target)[4] - tool.Roll).Abs() > 10 {
			t.Fatalf("%v turns the jaws round", target)
		}
	}
}

func TestALineIsStraightAndFlipsNothing(t *testing.T) {
	random, m, lines := rand.New(rand.NewPCG(3, 3)), newModel(), 0
	for range 3000 {
		var ends [2]Angles
		for i := range ends {
			for ends[i] == nil {
				target := down(within[Millimetres](random, -100, 450), within[Millimetres](random, -400, 400), within[Millimetres](random, 0, 400))
				target.Pitch, target.Roll = within[Degrees](random, 0, 90), within[Degrees](random, -50, 50)
				ends[i], _ = m.Solve(target)
			}
		}
		path, err := m.Line(ends[0], ends[1])
		if err != nil {
			continue
		}
		lines++
		a, b := arm.Forward(ends[0]).Point, arm.Forward(ends[1]).Point
		direction := Point{}.Plus(1/a.Distance(b), b.Plus(-1, a))
		for i, to := range path[1:] {
			at := arm.Forward(between(path[i], to, within[Degrees](random, 0, 1))).Point
			if stray := at.Distance(a.Plus(at.Plus(-1, a).Dot(direction), direction)); stray > 0.5 || m.Flips(path[i], to) {
				t.Fatalf("from %v to %v it strays %.2f mm, or flips", a, b, stray)
			}
		}
	}
	if lines < 1000 {
		t.Errorf("only %d lines could be planned", lines)
	}
}

func TestAFlipIsRefused(t *testing.T) {
	m := newModel()
	to := solve(t, m, down(200, 0, 50))
	for _, from := range []Angles{{0, 70, -90, 60, 0}, {0, 0, 0, 90, 150}} {
		if _, err := m.Line(from, to); err == nil || !strings.Contains(err.Error(), "flip") {
			t.Errorf("from %v: %v", from, err)
		}
	}
	if _, err := m.Sweep(Angles{0, 70, -90, 60, 0}, to); err == nil {
		t.Error("a sweep may flip the elbow")
	}
}

func TestAnArmOutsideItsLimitsMayOnlyComeBack(t *testing.T) {
	m := newModel()
	m.KeepOut = []Box{{"mug", Point{180, 90, 0}, Point{220, 130, 60}}}
	for _, c := range []struct {
		from, to Target
		want     string
	}{
		{down(200, -50, -5), down(200, -50, 30), ""},
		{down(200, -50, -5), down(200, -50, -6), "would leave the workspace"},
		{down(200, -50, 30), down(200, -50, 5), "within 2 mm"},
		{down(200, 80, 30), down(200, 0, 30), ""},
		{down(220, 0, 30), down(110, 220, 30), `on the way, the`},
		{down(200, 80, 30), down(130, 210, 30), `is in or at keep-out "mug", and would go further in`},
	} {
		path, err := m.Line(solve(t, m, c.from), solve(t, m, c.to))
		if err == nil {
			err = m.Allows(path, 0)
		}
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("from %v to %v: %v; want %q", c.from, c.to, err, c.want)
		}
	}
}
