package e2e

import (
	"os"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/envs/examples"
	"s1edge/runtime/ending"
)

// quickStart does what the README says, and returns what the run printed.
func quickStart(t *testing.T, desk *rig.Desk, example examples.Example) string {
	t.Helper()
	written := desk.Run("init", example.Name)
	wantCode(t, written, 0)
	wantText(t, written.Stdout, example.Files...)
	wantText(t, written.Stdout, "s1edge run "+example.Files[0]+" --sim")

	// Its input stays open and empty, so a question would never be answered.
	command := desk.Command("run", example.Files[0], "--sim")
	if _, err := command.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	exit := desk.Launch(command).Wait()
	wantCode(t, exit, 0)
	if end := desk.LastTrace().End; end.Status != ending.Completed || end.Executed == 0 || exit.Stderr != "" {
		t.Errorf("the run ended %+v, and complained %q", end, exit.Stderr)
	}
	return exit.Stdout
}

func TestEveryExampleRunsAsWritten(t *testing.T) {
	t.Parallel()
	for _, example := range examples.All() {
		t.Run(example.Name, func(t *testing.T) {
			t.Parallel()
			desk := rig.New(t)
			wantText(t, desk.Run("init", "--help").Stdout, example.Name, example.About)
			quickStart(t, desk, example)
		})
	}
}

func TestInitKeepsARobotFile(t *testing.T) {
	t.Parallel()
	desk := rig.New(t)
	desk.Write("arm.yaml", "mine")
	exit := desk.Run("init", "arm")
	wantCode(t, exit, 2)
	wantText(t, exit.Stderr, "arm.yaml exists already")
	if files, _ := os.ReadDir(desk.Dir); len(files) != 1 || desk.Read("arm.yaml") != "mine" {
		t.Errorf("the folder has %v, and arm.yaml holds %q", files, desk.Read("arm.yaml"))
	}
}

func TestInitKeepsACalibration(t *testing.T) {
	t.Parallel()
	desk := rig.New(t)
	desk.Write("so101.json", "mine")
	exit := desk.Run("init", "arm")
	wantCode(t, exit, 0)
	wantText(t, exit.Stdout, "Wrote arm.yaml.")
	if got := desk.Read("so101.json"); got != "mine" {
		t.Errorf("so101.json holds %q", got)
	}
}
