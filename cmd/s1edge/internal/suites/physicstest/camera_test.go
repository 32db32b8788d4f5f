package physicstest

import (
	"bufio"
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

const blocksTopic = "sensors/camera/blocks"

// A lens maps a place on the table to what a detector reports.
type lens func(x, y float64) (u, v float64)

func inMillimetres(x, y float64) (u, v float64) { return x, y }

// inPixels is a camera about 60 cm up that is tilted and a little askew.
func inPixels(x, y float64) (u, v float64) {
	depth := 640 - 0.2*x + 0.05*y
	return 320 + 600*(0.1*(x-180)-y)/depth, 240 - 600*(x-180+0.1*y)/depth
}

// publishBlocks stands in for a camera and its detector. It reports where the blocks truly are, with 1 mm and 1° of noise.
func (sim *simulation) publishBlocks(through lens, seed uint64) {
	peer, random := brokertest.Join(sim.t, broker.Config{URL: sim.broker}), rand.New(rand.NewPCG(seed, 2))
	sim.everyFrame(50*time.Millisecond, func(ctx context.Context, now state) {
		objects := map[string]map[string]float64{}
		for name, at := range now.Boxes {
			x, y := at.X+random.NormFloat64(), at.Y+random.NormFloat64()
			sin, cos := math.Sincos((now.Yaws[name] + random.NormFloat64()) * math.Pi / 180)
			u, v := through(x, y)
			aheadU, aheadV := through(x+cos, y+sin)
			objects[name+" block"] = map[string]float64{"x": u, "y": v, "yaw": math.Atan2(aheadV-v, aheadU-u) * 180 / math.Pi}
		}
		payload := rig.Must(json.Marshal(map[string]map[string]map[string]float64{"objects": objects}))
		_ = peer.Publish(ctx, broker.Message{Topic: blocksTopic, Payload: payload}) // the run fails without them
	})
}

// filmBlocks renders the scene, and runs the example's detector on the stream. It returns once that
// publishes, with a function that waits until the detector has seen the table as it then is.
func (sim *simulation) filmBlocks() (awaitCamera func()) {
	t := sim.t
	start := func(command *exec.Cmd) {
		command.Stderr, command.Env = os.Stderr, append(os.Environ(), "MUJOCO_GL=osmesa", "LP_NUM_THREADS=0")
		rig.Check(t, command.Start())
		t.Cleanup(func() { _, _ = command.Process.Kill(), command.Wait() })
	}
	camera := exec.Command(*python, "-B", "so101/camera.py", sim.setup)
	positions, said := json.NewEncoder(rig.Must(camera.StdinPipe())), bufio.NewReader(rig.Must(camera.StdoutPipe()))
	start(camera)
	url, err := said.ReadString('\n')
	rig.Check(t, err)
	const mark = "now"
	peer := brokertest.Join(t, broker.Config{URL: sim.broker}, blocksTopic, mark)
	start(exec.Command(*python, "-B", sim.Path("detector.py"), "--source", strings.TrimSpace(url), "--broker", strings.TrimPrefix(sim.broker, "mqtt://")))
	sim.everyFrame(150*time.Millisecond, func(_ context.Context, now state) {
		if positions.Encode(now.Positions) == nil {
			_, _ = said.ReadString('\n') // so that no frame queues
		}
	})
	awaitCamera = func() {
		peer.Send(mark, "")
		peer.Next(func(m broker.Message) bool { return m.Topic == mark })
		for range 4 { // the renderer, the stream and the detector may each hold an older one
			peer.Next(func(broker.Message) bool { return true })
		}
	}
	awaitCamera()
	return awaitCamera
}

// everyFrame calls take with the latest state at a camera's pace, until the test ends.
func (sim *simulation) everyFrame(period time.Duration, take func(context.Context, state)) {
	var filming sync.WaitGroup
	sim.await("a state", func(state) bool { return true })
	filming.Go(func() {
		for ctx, due := sim.t.Context(), time.Tick(period); ctx.Err() == nil; <-due {
			take(ctx, sim.latest())
		}
	})
	sim.t.Cleanup(filming.Wait)
}
