package processtest

import (
	"os"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestTheManualsExampleRuns(t *testing.T) {
	t.Parallel()
	python, page, workspace := rig.Need(t, "python3"), rig.ReadSource(t, "docs/environments.md"), rig.New(t)
	firstBlock := func(language string) string {
		_, rest, _ := strings.Cut(page, "```"+language+"\n")
		block, _, _ := strings.Cut(rest, "```")
		return block
	}
	workspace.Write("lamps.py", firstBlock("python"))
	workspace.Write("lamps.yaml", firstBlock("yaml")+rig.LongTimeouts)
	workspace.Setenv("PATH", os.Getenv("PATH")) // python3 may be a script that finds the real one
	exit := workspace.Run("run", "--env-cmd", "'"+python+"' lamps.py", "--actions", "lamps.yaml", "--goal", "Light every lamp.", "--model-url", rig.PickingModel(t, 1, "light").URL)
	run := workspace.LastTrace()
	if met := run.End.GoalMet; exit.Code != 0 || met == nil || !*met || run.End.Executed != 2 || len(run.Stop.Devices) != 1 {
		t.Errorf("exit code %d after %+v and %+v", exit.Code, run.Stop, run.End)
	}
}
