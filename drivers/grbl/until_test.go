package grbl_test

import (
	"os"
	"strings"
	"testing"

	"s1edge/runtime/ending"
)

// At this feed the machine brakes for longer than one attempt at a stop.
func TestAnUntilWaitsForTheMachineToBrake(t *testing.T) {
	file, err := os.ReadFile("../../envs/examples/gantry.yaml")
	if err != nil {
		t.Fatal(err)
	}
	devices, _, _ := strings.Cut(string(file), "\nmemory:")
	path := t.TempDir() + "/slow.yaml"
	if err := os.WriteFile(path, []byte(devices+`
sim: {gantry: {acceleration: 40}}
actions:
  sweep: {do: [gantry.home, {gantry.move: {position: left}, until: gantry.x < -20}]}
tasks:
  sweep: {goal: Sweep., done: gantry.x < -20, rules: [{do: sweep}]}
`), 0o600); err != nil {
		t.Fatal(err)
	}
	withExampleFile(t, path, func(c *example) {
		if end := c.newRun().Run(c.t.Context()).End; end.Reason != ending.EnvironmentTerminal || !strings.Contains(c.sim.World(), "the tool is at (-") {
			c.t.Errorf("%+v: %s", end, c.sim.World())
		}
	})
}
