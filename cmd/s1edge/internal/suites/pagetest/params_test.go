package pagetest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestATasksParametersAreLists(t *testing.T) {
	inParallel(t)
	w := rig.New(t)
	file := w.WriteExample("arm", rig.Edit{Old: "\ntasks:\n", New: `
tasks:
  look:
    params: {block: {choices: [red block, blue block]}, pad: {choices: [middle, left], default: left}}
    goal: See that the ${block} is on the ${pad} pad.
    done: memory[pad] == block
`})
	p := open(t, w.Start("serve", file, "--sim", "--listen", anyPort).DashboardURL())
	p.fill(`[data-task="look"] select[name=":block"]`, "red block")
	p.retryUntil(func() { p.press(`[data-task="look"] button`) }, showing(steps, "Task done"))
	p.awaitText(".goal", "See that the red block is on the left pad.")
}
