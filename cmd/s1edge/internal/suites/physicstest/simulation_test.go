package physicstest

import (
	"bufio"
	"encoding/json"
	"flag"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var (
	python = flag.String("python", "", "a Python that has the packages of so101/requirements.txt")
	mjcf   = flag.String("mjcf", "", "the makers' so101_new_calib.xml")
)

func TestMain(m *testing.M) { rig.Main(m) }

// The table of arm.yaml, in mm.
const (
	blockSize = 25
	panAxis   = 38.8  // ahead of the base's origin
	padRadius = 218.6 // from the pan axis
	padSlack  = 10    // how far off its mark a block may lie
)

// bearings are the pads' directions, in degrees to the left.
var bearings = map[string]float64{"left": 35, "middle": 0, "right": -35}

// A setup, a state and a command are those of so101/world.py.
type (
	setup struct {
		Model           string             `json:"model"`
		Calibration     string             `json:"calibration"`
		Start           map[string]float64 `json:"start"`
		Boxes           map[string]box     `json:"boxes"`
		Sagging         bool               `json:"sagging"`
		AccelerationCap int                `json:"acceleration_cap"`
		ZeroErrors      map[string]float64 `json:"zero_errors,omitempty"`
	}
	box struct {
		X      float64 `json:"x"`
		Y      float64 `json:"y"`
		Yaw    float64 `json:"yaw"`
		Width  float64 `json:"width"`
		Height float64 `json:"height"`
		Fixed  bool    `json:"fixed"`
	}
	state struct {
		Seconds   float64
		Angles    map[string]float64
		Speed     float64
		Tool      place
		Boxes     map[string]place
		Yaws      map[string]float64
		Positions []float64
		Commands  int
		Goals     map[string][]struct{ To, At float64 }
	}
	command struct {
		Box   string     `json:"box"`
		At    [3]float64 `json:"at"`
		Angle float64    `json:"angle"`
	}
	place struct{ X, Y, Z float64 }
)

func (p place) distance(q place) float64 { return math.Hypot(math.Hypot(p.X-q.X, p.Y-q.Y), p.Z-q.Z) }

// travel is the furthest that any joint is from where it was.
func (s state) travel(since state) (degrees float64) {
	for joint, angle := range s.Angles {
		degrees = max(degrees, math.Abs(angle-since.Angles[joint]))
	}
	return degrees
}

func blockAt(bearing float64) box {
	sin, cos := math.Sincos(bearing * math.Pi / 180)
	return box{X: panAxis + padRadius*cos, Y: padRadius * sin, Yaw: bearing, Width: blockSize, Height: blockSize}
}

// servos are the two ends of what an owner may have.
var servos = map[string]setup{
	"stiff":   {AccelerationCap: 254},               // the makers' gains, and LeRobot's cap
	"sagging": {AccelerationCap: 50, Sagging: true}, // the sag that owners report, and a new servo's cap
}

// atHome puts the arm at home, and the blocks where arm.yaml remembers them.
func atHome(s setup) setup {
	s.Start = map[string]float64{"shoulder_lift": -45, "elbow_flex": 20, "wrist_flex": 70}
	s.Boxes = map[string]box{"red": blockAt(bearings["left"]), "blue": blockAt(bearings["right"])}
	return s
}

// eachArm runs a test once for each kind of servo.
func eachArm(t *testing.T, test func(*testing.T, setup)) {
	t.Parallel()
	rig.Each(t, servos, func(t *testing.T, s setup) { test(t, atHome(s)) })
}

// A simulation is a workspace with an example in it, changed only in its port.
type simulation struct {
	*rig.Workspace
	t            *testing.T
	port, broker string
	setup        string // as JSON
	commands     *json.Encoder

	mu      sync.Mutex
	history []state
	grown   chan struct{} // has a value if history has grown; closed once the physics has ended
}

const examplePort = "/dev/ttyACM0"

func newSimulation(t *testing.T, s setup) *simulation { return newExample(t, "arm", s) }

func newExample(t *testing.T, example string, s setup) *simulation {
	t.Helper()
	if *python == "" {
		t.Skip("it needs MuJoCo and the makers' model of the arm: run `make test-physics`")
	}
	sim := &simulation{Workspace: rig.New(t), t: t, grown: make(chan struct{}, 1)}
	file := sim.WriteExample(example)
	s.Model, s.Calibration = *mjcf, sim.Path("so101.json")
	sim.port = sim.startPhysics(s)
	sim.Edit(file, rig.Edit{Old: examplePort, New: sim.port})
	return sim
}

func (sim *simulation) startPhysics(s setup) (port string) {
	t := sim.t
	argument, err := json.Marshal(s)
	rig.Check(t, err)
	physics := exec.Command(*python, "-B", "so101", string(argument))
	physics.Stderr = os.Stderr
	input, err := physics.StdinPipe()
	rig.Check(t, err)
	sim.setup, sim.commands = string(argument), json.NewEncoder(input)
	output, err := physics.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, physics.Start())
	lines := bufio.NewReader(output)
	port, err = lines.ReadString('\n')
	rig.Check(t, err)
	var recording sync.WaitGroup
	recording.Go(func() { sim.record(json.NewDecoder(lines)) })
	t.Cleanup(func() {
		rig.Check(t, input.Close())
		recording.Wait()
		rig.Check(t, physics.Wait())
	})
	return strings.TrimSpace(port)
}

func (sim *simulation) record(states *json.Decoder) {
	defer close(sim.grown)
	for {
		var s state
		if states.Decode(&s) != nil {
			return
		}
		sim.mu.Lock()
		sim.history = append(sim.history, s)
		sim.mu.Unlock()
		select {
		case sim.grown <- struct{}{}:
		default:
		}
	}
}

// since returns the states from a moment on.
func (sim *simulation) since(seconds float64) []state {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(sim.history), func(s state) bool { return s.Seconds < seconds })
}

func (sim *simulation) latest() state {
	sim.mu.Lock()
	defer sim.mu.Unlock()
	return sim.history[len(sim.history)-1]
}

// command returns once a person's hand has moved a box, or the limp arm.
func (sim *simulation) command(c command) {
	before := sim.await("a state", func(state) bool { return true }).Commands
	rig.Check(sim.t, sim.commands.Encode(c))
	sim.await("a command", func(s state) bool { return s.Commands > before })
}

// await returns the first fresh state that passes a test, within a minute of the physics' time.
func (sim *simulation) await(what string, passes func(state) bool) state {
	sim.t.Helper()
	for range 6000 {
		if _, running := <-sim.grown; !running {
			break
		}
		if latest := sim.latest(); passes(latest) {
			return latest
		}
	}
	sim.t.Fatalf("gave up waiting for %s", what)
	return state{}
}

// wantRest watches for a second, in which the arm must not move, and returns the state after it.
func (sim *simulation) wantRest() state {
	sim.t.Helper()
	from := sim.await("a state", func(state) bool { return true })
	end := sim.await("a second to pass", func(s state) bool { return s.Seconds > from.Seconds+1 })
	for _, s := range sim.since(from.Seconds) {
		if s.travel(from) > 0.5 {
			sim.t.Fatalf("s1edge has ended, and the arm went on from %v to %v", from.Angles, s.Angles)
		}
	}
	return end
}

// wantBlocks checks which block stands on which pad.
func (sim *simulation) wantBlocks(pads map[string]string) {
	sim.t.Helper()
	end := sim.wantRest()
	for block, pad := range pads {
		mark := blockAt(bearings[pad])
		off := end.Boxes[block].distance(place{mark.X, mark.Y, blockSize / 2.0})
		sim.t.Logf("the %s block is %.1f mm from the %s pad's mark", block, off, pad)
		if off > padSlack {
			sim.t.Errorf("the %s block is at %+v", block, end.Boxes[block])
		}
	}
}
