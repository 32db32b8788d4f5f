package commissiontest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestInitFindsLeRobotsCalibration(t *testing.T) {
	t.Parallel()
	example := rig.ReadSource(t, "envs/examples/so101.json")
	for calibration, said := range map[string]string{example: "It uses LeRobot's newest", "{}": "left it out"} {
		workspace, home := rig.New(t), filepath.Join(t.TempDir(), "a #home: here")
		path := filepath.Join(home, ".cache/huggingface/lerobot/calibration/robots/so_follower/mine.json")
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(calibration), 0o600) != nil {
			t.Fatal("cannot write the calibration")
		}
		workspace.Setenv("HOME", home)
		workspace.Run("init", "arm").Want(t, 0, said, path)
		if workspace.Run("tools", "arm.yaml").Want(t, 0); strings.Contains(workspace.Read("arm.yaml"), path) != (calibration != "{}") {
			t.Errorf("the file is:\n%s", workspace.Read("arm.yaml"))
		}
	}
}

func TestTheShellIsOfferedWhatTheFileHas(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	workspace.Run("completion", "bash").Want(t, 0, "__start_s1edge")
	workspace.Run("__complete", "try", "arm.yaml", "p").Want(t, 0, "pick\nplace\n")
	workspace.Run("__complete", "try", "arm.yaml", "pick", "pad=m").Want(t, 0, "pad=middle\n")
	workspace.Run("__complete", "run", "arm.yaml", "--task", "s").Want(t, 0, "swap\n")
	workspace.Run("__complete", "trace", "show", "l").Want(t, 0, "last\n")
	if workspace.Run("schema").Want(t, 0, `"$schema"`); len(arm.Packets()) > 0 {
		t.Error("the arm was opened")
	}
}
