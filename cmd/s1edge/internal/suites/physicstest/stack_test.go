package physicstest

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model/modeltest"
)

var placements = flag.Int("placements", 50, "the most placements that a test of stacking tries")

// blockSomewhere is from 12 to 21 cm from the pan axis, within 60° of straight ahead, at any yaw.
func blockSomewhere(random *rand.Rand) box {
	radius := 120 + 90*random.Float64()
	sin, cos := math.Sincos((2*random.Float64() - 1) * math.Pi / 3)
	return box{X: panAxis + radius*cos, Y: radius * sin, Yaw: 360 * random.Float64(), Width: blockSize, Height: blockSize}
}

// placement is a sagging arm at home, with two blocks 8 cm apart or more.
func placement(seed uint64) setup {
	s, random := atHome(servos["sagging"]), rand.New(rand.NewPCG(seed, 0))
	for {
		red, blue := blockSomewhere(random), blockSomewhere(random)
		if s.Boxes = map[string]box{"red": red, "blue": blue}; math.Hypot(red.X-blue.X, red.Y-blue.Y) >= 80 {
			return s
		}
	}
}

// newStack is a simulation with stack.yaml, and a broker of its own.
func newStack(t *testing.T, s setup) *simulation {
	sim := newExample(t, "stack", s)
	sim.broker = brokertest.Start(t).URL
	return sim
}

// stacks runs the task, and reports whether the red block then rests on the blue one.
func (sim *simulation) stacks(model ...string) bool {
	exit := sim.Run(append([]string{"run", "stack.yaml", "--broker", sim.broker}, model...)...)
	end := sim.wantRest()
	red, blue := end.Boxes["red"], end.Boxes["blue"]
	off := math.Hypot(red.X-blue.X, red.Y-blue.Y)
	stacked := exit.Code == 0 && off < blockSize/2.0 && math.Abs(red.Z-1.5*blockSize) < 2
	if sim.t.Logf("the red block is %.1f mm off the blue one's middle", off); !stacked {
		sim.t.Logf("NOT STACKED: %+v\n%s%s", end.Boxes, exit.Stdout, exit.Stderr)
	}
	return stacked
}

var byRules = []string{"--model", "rules"}

// wantStacked tries seeded placements, of which a few may fail.
func wantStacked(t *testing.T, count, mayFail int, try func(t *testing.T, seed uint64) bool) {
	var failed atomic.Int32
	count = min(count, *placements)
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(count) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				if t.Parallel(); !try(t, seed) {
					failed.Add(1)
				}
			})
		}
	})
	if t.Logf("%d of %d were stacked", count-int(failed.Load()), count); int(failed.Load()) > min(mayFail, count-1) {
		t.Errorf("at most %d may fail", mayFail)
	}
}

func TestStackAnywhere(t *testing.T) {
	wantStacked(t, 50, 2, func(t *testing.T, seed uint64) bool {
		sim := newStack(t, placement(seed))
		sim.publishBlocks(inMillimetres, seed)
		return sim.stacks(byRules...)
	})
}

func TestABlockThatMovesWhileTheModelThinksIsPickedWhereItNowIs(t *testing.T) {
	s := placement(0)
	s.Boxes["red"], s.Boxes["blue"] = box{X: 200, Y: 100, Width: blockSize, Height: blockSize}, box{X: 180, Y: -100, Width: blockSize, Height: blockSize}
	sim := newStack(t, s)
	sim.publishBlocks(inMillimetres, 0)
	var asked sync.Once
	url := rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		action := "stack_on"
		asked.Do(func() {
			action = "pick"
			sim.command(command{Box: "red", At: [3]float64{215, 20, blockSize / 2.0}, Angle: 25})
		})
		return rig.Answer(request, map[string]string{"next_action": action, "pick__block": "red block"}, 1)
	})
	if !sim.stacks("--model-url", url) {
		t.Fail()
	}
}

func TestStackWithWrongZeros(t *testing.T) {
	wantStacked(t, 50, 5, func(t *testing.T, seed uint64) bool {
		s, random := placement(seed), rand.New(rand.NewPCG(seed, 1))
		s.ZeroErrors = map[string]float64{}
		for _, joint := range []string{"shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"} {
			s.ZeroErrors[joint] = 6*random.Float64() - 3
		}
		teaching := newStack(t, withMarker(s))
		teaching.publishBlocks(inPixels, seed)
		files := teaching.teachFrame(random, func() {})
		if files == nil {
			return false
		}
		sim := newStack(t, s)
		sim.adopt(files)
		sim.publishBlocks(inPixels, seed)
		return sim.stacks(byRules...)
	})
}

func TestStackFromImages(t *testing.T) {
	var files map[string]string
	t.Run("teach", func(t *testing.T) {
		sim := newStack(t, withMarker(placement(0)))
		if files = sim.teachFrame(rand.New(rand.NewPCG(0, 1)), sim.filmBlocks()); files == nil {
			t.Fail()
		}
	})
	if files == nil {
		t.SkipNow()
	}
	wantStacked(t, 20, 2, func(t *testing.T, seed uint64) bool {
		sim := newStack(t, placement(100+seed))
		sim.adopt(files)
		sim.filmBlocks()
		return sim.stacks(byRules...)
	})
}
