package commissiontest

import (
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
)

// TestTheFirstRobotPage runs each s1edge command of the page, in order, on an
// emulated arm. Of `systemctl`, it runs what the unit would.
func TestTheFirstRobotPage(t *testing.T) {
	t.Parallel()
	page := rig.ReadSource(t, "docs/first-robot.md")
	workspace, ran := rig.New(t), ""
	workspace.Setenv("TYPESAFE_API_KEY", "a-key-for-the-test-server")
	var arm *feetechsim.Arm
	for _, found := range regexp.MustCompile(`(?m)^(?:s1edge|sudo systemctl) ([^#\n]*)`).FindAllStringSubmatch(page, -1) {
		args := strings.Fields(found[1])
		switch ran += args[0] + " "; {
		case args[0] == "init":
			workspace.Run(args...).Want(t, 0)
			workspace.Edit("arm.yaml", longTimeouts, rig.FastArm)
			arm = workspace.Emulate("arm.yaml").Arm("arm")
			workspace.Setenv("TYPESAFE_BASE_URL", firstOfferModel(t).URL)
		case args[0] == "teach", args[0] == "relax":
			process, enter := workspace.StartInteractive(args...)
			enter("yes")
			if process.AwaitLine("limp"); args[0] == "teach" {
				placeAtPose(t, workspace, arm, args[2])
				enter("")
			}
			process.Wait().Want(t, 0)
		case args[0] == "enable":
			systemd := newFakeSystemd(t, workspace)
			serving := workspace.Start(systemd.commandLine("ExecStart", "arm", "--listen=127.0.0.1:0")...)
			systemd.await("STATUS=idle")
			serving.Signal(syscall.SIGTERM)
			serving.Wait().Want(t, 0)
		case strings.Contains(found[1], "--shadow"):
			workspace.Run(args...).Want(t, 1, "shadow_ended")
		default:
			workspace.Run(args...).Want(t, 0)
		}
	}
	if want := "init run doctor teach teach teach try try run run trace relax enable "; ran != want || arm.Where("red block") != "middle" {
		t.Errorf("it ran %q, want %q; %s", ran, want, arm.World())
	}
}

// placeAtPose moves the arm by hand to where the emulated world has a pose.
func placeAtPose(t *testing.T, workspace *rig.Workspace, arm *feetechsim.Arm, pose string) {
	written := regexp.MustCompile(`\n      ` + pose + `: \{(.*)\}`).FindStringSubmatch(workspace.Read("arm.yaml"))
	for pair := range strings.SplitSeq(written[1], ", ") {
		joint, text, _ := strings.Cut(pair, ": ")
		angle, err := strconv.ParseFloat(text, 64)
		rig.Check(t, err)
		arm.Place(joint, feetechsim.Degrees(angle))
	}
}
