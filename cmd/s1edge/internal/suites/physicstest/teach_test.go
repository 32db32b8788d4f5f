package physicstest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"syscall"

	"s1edge/cmd/s1edge/internal/rig"
)

// withMarker leaves one block on the table.
func withMarker(s setup) setup {
	s.Boxes = map[string]box{"red": s.Boxes["red"]}
	return s
}

// teachFrame plays a person who touches a dozen points at mixed tilts, each 0.5 mm astray. It returns the files
// that were saved, or nil if the fit was refused. awaitCamera returns once the camera has seen the table as it is.
func (sim *simulation) teachFrame(random *rand.Rand, awaitCamera func()) (files map[string]string) {
	process, enter := sim.StartInteractive("teach", "stack.yaml", "--frame", "camera.blocks", "--broker", sim.broker)
	answer := func(prompt, line string) { process.AwaitLine(prompt); enter(line) }
	answer("height of the marker", fmt.Sprint(blockSize))
	answer("yes to go on", "yes")
	for i := range 12 {
		process.AwaitLine("marker for point")
		sin, cos := math.Sincos(float64(i/3*40-60) * math.Pi / 180)
		radius := float64(125 + i%3*45)
		x, y := panAxis+radius*cos, radius*sin
		sim.command(command{At: [3]float64{panAxis + 150*cos, -math.Copysign(200, y), 150}, Angle: 45}) // out of the way
		sim.command(command{Box: "red", At: [3]float64{x, y, blockSize / 2.0}, Angle: 90 * random.Float64()})
		awaitCamera()
		enter("")
		process.AwaitLine("tip of the fixed jaw")
		astray := func(at float64) float64 { return at + random.NormFloat64()/2 }
		sim.command(command{At: [3]float64{astray(x), astray(y), astray(blockSize)}, Angle: []float64{90, 75, 60, 100}[i%4] - float64(i%3*5)})
		enter("")
	}
	answer("marker for point", "done")
	for line := ""; !strings.HasPrefix(line, "saved"); {
		if line = process.AwaitLine(""); strings.HasPrefix(line, "refused") {
			sim.t.Log("NOT TAUGHT: " + line)
			process.Signal(syscall.SIGTERM)
			return nil
		}
	}
	process.Wait().Want(sim.t, 0)
	sim.Edit("stack.yaml", rig.Edit{Old: sim.port, New: examplePort})
	return map[string]string{"stack.yaml": sim.Read("stack.yaml"), "blocks.json": sim.Read("blocks.json")}
}

// adopt takes over the files that another simulation of the same arm was taught.
func (sim *simulation) adopt(files map[string]string) {
	for name, text := range files {
		sim.Write(name, strings.Replace(text, examplePort, sim.port, 1))
	}
}
