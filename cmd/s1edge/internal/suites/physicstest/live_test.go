package physicstest

import (
	"flag"
	"strings"
	"testing"
)

var liveURL = flag.String("model-url", "", "the `URL` of a server that `make live-server` has started")

// The gate is lowered until this model gets through it. Whatever it then does, the blocks must be where s1edge says.
func TestALiveModel(t *testing.T) {
	if *liveURL == "" {
		t.Skip("it needs a live model: see docs/testing.md")
	}
	for task, pads := range map[string]map[string]string{"move_red": {"red": "middle", "blue": "right"}, "swap": {"red": "right", "blue": "left"}} {
		t.Run(task, func(t *testing.T) {
			sim := newSimulation(t, atHome(servos["stiff"]))
			process := sim.Start("run", "arm.yaml", "--task", task, "--model-url", *liveURL, "--model", "bart", "--deadline", "2m", "--gate", "destructive=0.5")
			<-process.Exited()
			exit := process.Wait()
			if t.Log(exit.Stdout); exit.Code != 0 {
				exit.Want(t, 1, "incomplete")
				decisions := sim.LastTrace().Decisions
				pads = map[string]string{}
				for _, fact := range decisions[len(decisions)-1].State.Observation {
					if pad, isPad := strings.CutSuffix(fact.Name, "_pad"); isPad && fact.Value.String() != "nothing" {
						pads[strings.TrimSuffix(fact.Value.String(), " block")] = pad
					}
				}
			}
			sim.wantBlocks(pads)
		})
	}
}
