package commission

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/checkup"
)

const markerHeight = 25

// toPixels is a camera that looks down at a slant.
var toPixels = frame.Homography{{0.2, -1.6, 320}, {-1.5, 0.1, 560}, {0.0008, 0.0002, 1}}

// A bench is an arm whose true zeros are not the file's, under that camera.
type bench struct {
	*FrameTeach
	arm    *driver.Geometry
	zeros  map[string]float64
	random *rand.Rand
}

func newBench(t *testing.T) *bench {
	framing, err := robotfile.LoadToFrame("../../../examples/stack.yaml", "", "camera.blocks", nil)
	if err != nil {
		t.Fatal(err)
	}
	return &bench{&FrameTeach{framing}, framing.Arm.Geometry, map[string]float64{}, rand.New(rand.NewPCG(1, 2))}
}

func (b *bench) between(low, high float64) float64 { return low + (high-low)*b.random.Float64() }

// place is 12 to 21 cm from the pan axis.
func (b *bench) place() [2]float64 {
	out, bearing := b.between(120, 210), b.between(-1, 1)
	return [2]float64{38.835 + out*math.Cos(bearing), out * math.Sin(bearing)}
}

// reach returns what the joints read with the tip at a point, if they have these zeros.
func (b *bench) reach(to [3]float64, pitch float64, zeros map[string]float64) frame.Touch {
	pose := func(x []float64) frame.Touch {
		angles := map[string]float64{}
		for i, angle := range []float64{x[0], x[1], x[2], pitch - x[1] - x[2], 0} {
			angles[b.arm.Joints[i]] = angle - zeros[b.arm.Joints[i]]
		}
		return frame.Touch{Angles: angles}
	}
	return pose(leastSquares([]float64{-math.Atan2(to[1], to[0]-38.835) * 180 / math.Pi, 0, 30}, func(x []float64) []float64 {
		tip := tipOf(pose(x), b.arm, zeros)
		return []float64{tip[0] - to[0], tip[1] - to[1], tip[2] - to[2]}
	}))
}

// isAt also wants each joint inside its range.
func (b *bench) isAt(touch frame.Touch, to [3]float64) bool {
	tip := tipOf(touch, b.arm, b.zeros)
	return math.Hypot(math.Hypot(tip[0]-to[0], tip[1]-to[1]), tip[2]-to[2]) < 1e-3 &&
		!slices.ContainsFunc(b.arm.Joints, func(joint string) bool { return math.Abs(touch.Angles[joint]) > 95 })
}

func (b *bench) touch(noise float64, places ...[2]float64) *frame.Frame {
	f := &frame.Frame{Arm: "arm", MarkerHeight: markerHeight}
	for _, at := range places {
		slip := func() float64 { return noise * b.random.NormFloat64() }
		to := [3]float64{at[0] + slip(), at[1] + slip(), tableZ + markerHeight + slip()}
		touch := b.reach(to, b.between(55, 105), b.zeros)
		for !b.isAt(touch, to) { // not every tilt can be had everywhere
			touch = b.reach(to, b.between(55, 105), b.zeros)
		}
		touch.Pixel, _ = toPixels.Point(at)
		f.Touches = append(f.Touches, touch)
	}
	return f
}

// dozen is spread over the table, as the person is asked to.
func dozen() (places [][2]float64) {
	for _, out := range []float64{120, 165, 210} {
		for _, bearing := range []float64{-1, -0.33, 0.33, 1} {
			places = append(places, [2]float64{38.835 + out*math.Cos(bearing), out * math.Sin(bearing)})
		}
	}
	return places
}

var corners = [][2]float64{{150, -80}, {150, 80}, {230, 80}, {230, -80}}

func TestADozenTouchesCorrectZerosThatAreThreeDegreesOff(t *testing.T) {
	b := newBench(t)
	var misses []float64
	for range 50 {
		for _, joint := range b.arm.Joints {
			b.zeros[joint] = b.between(-3, 3)
		}
		f := b.touch(0.5, dozen()...)
		if _, _, err := b.Fit(f); err != nil {
			t.Fatal(err)
		}
		believed, _ := fit(f, b.arm)
		for range 20 {
			at := b.place()
			pixel, _ := toPixels.Point(at)
			seen, _ := f.Homography.Point(pixel)
			const z = 6 // of the tip, at a grasp
			tip := tipOf(b.reach([3]float64{seen[0], seen[1], z}, 90, believed), b.arm, b.zeros)
			misses = append(misses, math.Hypot(math.Hypot(tip[0]-at[0], tip[1]-at[1]), tip[2]-z))
		}
	}
	slices.Sort(misses)
	median, most, worst := misses[len(misses)/2], misses[len(misses)*99/100], misses[len(misses)-1]
	if t.Logf("the median miss is %.2f mm, 99%% are within %.2f, and the worst is %.2f", median, most, worst); worst > 2 || math.IsNaN(misses[0]) {
		t.Error("that is too far")
	}
}

func TestFourTouchesFitExactlyAndLeaveTheZeros(t *testing.T) {
	b := newBench(t)
	b.zeros["elbow_flex"], b.arm.Zeros["elbow_flex"] = 4, 4
	zeros, misses, err := b.Fit(b.touch(0.5, corners...))
	if err != nil || zeros != nil || len(misses) != 4 || slices.ContainsFunc(misses, func(m Miss) bool { return m.Across > 1e-6 }) {
		t.Errorf("got %v, %v, %v", zeros, misses, err)
	}
}

func TestTouchesThatCannotBeTrustedAreRefused(t *testing.T) {
	b := newBench(t)
	slipped, crossed, unseen, tall := b.touch(0, dozen()...), b.touch(0, corners...), b.touch(0, corners...), b.touch(0, corners...)
	slipped.Touches[5].Pixel[0] += 30
	crossed.Touches[0].Pixel, crossed.Touches[1].Pixel = crossed.Touches[1].Pixel, crossed.Touches[0].Pixel
	unseen.Touches[0].Pixel = unseen.Touches[1].Pixel
	tall.MarkerHeight += 10
	for want, f := range map[string]*frame.Frame{
		"needs 4 points":    b.touch(0, corners[:3]...),
		"nearly in a line":  b.touch(0.5, [][2]float64{{180, -90}, {180, -30}, {182, 30}, {180, 90}, {230, 0}}...),
		"too close":         unseen,
		"point 6 is":        slipped,
		"no camera could":   crossed,
		"go on to 8 points": tall,
	} {
		if _, _, err := b.Fit(f); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFrameIsExaminedWithThePresentZeros(t *testing.T) {
	b := newBench(t)
	full, few := b.touch(0, dozen()...), b.touch(0, corners...)
	for _, f := range []*frame.Frame{full, few} {
		if _, _, err := b.Fit(f); err != nil {
			t.Fatal(err)
		}
	}
	want := func(f *frame.Frame, like checkup.Finding, text string) {
		t.Helper()
		if got := examineFrame(b.File, f, "camera.blocks"); got.Grade != like.Grade || !strings.Contains(got.Text, text) {
			t.Errorf("got %+v, want %q", got, text)
		}
	}
	failure := checkup.Finding{Grade: checkup.Failure}
	want(full, checkup.Of("", "", nil), "fits its 12 touches to 0.0 mm")
	want(few, checkup.Warn("", ""), "it takes 8")
	want(&frame.Frame{}, checkup.Warn("", ""), "no touches")
	want(&frame.Frame{Arm: "camera", Touches: few.Touches}, failure, "no arm")
	b.arm.Zeros["shoulder_lift"] = 3
	want(full, failure, "no longer fits")
}
