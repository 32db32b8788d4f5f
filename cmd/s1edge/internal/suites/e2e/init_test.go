package e2e

import (
	"os"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/examples"
	"s1edge/runtime/ending"
)

// quickStart does what the README says, and returns what the run printed.
func quickStart(t *testing.T, workspace *rig.Workspace, example examples.Example) string {
	t.Helper()
	written := workspace.Run("init", example.Name)
	written.Want(t, 0)
	rig.WantText(t, written.Stdout, example.Files...)
	rig.WantText(t, written.Stdout, "s1edge run "+example.Files[0]+" --sim")

	// Its input stays open and empty, so a question would never be answered.
	command := workspace.Command("run", example.Files[0], "--sim")
	if _, err := command.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	exit := workspace.Launch(command).Wait()
	exit.Want(t, 0)
	if end := workspace.LastTrace().End; end.Status != ending.Completed || end.Executed == 0 || exit.Stderr != "" {
		t.Errorf("the run ended %+v, and complained %q", end, exit.Stderr)
	}
	return exit.Stdout
}

func TestEveryExampleRunsAsWritten(t *testing.T) {
	t.Parallel()
	rig.EachExample(t, func(t *testing.T, example examples.Example) {
		workspace := rig.New(t)
		rig.WantText(t, workspace.Run("init", "--help").Stdout, example.Name, example.About)
		quickStart(t, workspace, example)
	})
}

func TestInitKeepsARobotFile(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Write("arm.yaml", "mine")
	exit := workspace.Run("init", "arm")
	exit.Want(t, 2)
	rig.WantText(t, exit.Stderr, "arm.yaml exists already")
	if files, _ := os.ReadDir(workspace.Dir); len(files) != 1 || workspace.Read("arm.yaml") != "mine" {
		t.Errorf("the folder has %v, and arm.yaml holds %q", files, workspace.Read("arm.yaml"))
	}
}

func TestInitKeepsACalibration(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Write("so101.json", "mine")
	exit := workspace.Run("init", "arm")
	exit.Want(t, 0)
	rig.WantText(t, exit.Stdout, "Wrote arm.yaml.")
	if got := workspace.Read("so101.json"); got != "mine" {
		t.Errorf("so101.json holds %q", got)
	}
}
