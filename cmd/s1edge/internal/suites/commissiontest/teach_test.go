package commissiontest

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker/brokertest"
)

func TestTeachingAPoseThatAnActionNamesAlready(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t, rig.FastArm)
	workspace.Run("try", "arm.yaml", "pick", "pad=left").Want(t, 0)
	workspace.Edit("arm.yaml", rig.Edit{Old: "{pose: home}", New: "{pose: bin}"})
	before := workspace.Read("arm.yaml")
	if os.Rename(workspace.Path("arm.yaml"), workspace.Path("real.yaml")) != nil || os.Symlink("real.yaml", workspace.Path("arm.yaml")) != nil || os.Chmod(workspace.Path("real.yaml"), 0o604) != nil {
		t.Fatal("cannot link the file")
	}

	process, enter := workspace.StartInteractive("teach", "arm.yaml", "bin")
	process.AwaitLine("WILL FALL")
	if process.AwaitLine("yes to go on"); withTorque(arm) != 6 {
		t.Error("it relaxed before the yes")
	}
	enter("yes")
	if process.AwaitLine("press Enter"); withTorque(arm) != 1 || arm.Where("red block") != feetechsim.InGripper {
		t.Errorf("%d joints have torque, and the block is %s", withTorque(arm), arm.Where("red block"))
	}
	arm.Place("shoulder_pan", 150)
	enter("")
	process.AwaitLine("move it back inside")
	arm.Place("shoulder_pan", 61.5)
	process.AwaitLine("shoulder_pan: 61.")
	enter("")
	process.Wait().Want(t, 0, "holding", "saved")

	taught := regexp.MustCompile(`      bin: \{shoulder_pan: ([0-9.]+), shoulder_lift: .*\}\n`).FindStringSubmatch(workspace.Read("real.yaml"))
	if taught == nil || strings.Replace(workspace.Read("real.yaml"), taught[0], "", 1) != before {
		t.Fatalf("the file is now:\n%s", workspace.Read("real.yaml"))
	}
	info, _ := os.Stat(workspace.Path("real.yaml"))
	if pan, _ := strconv.ParseFloat(taught[1], 64); math.Abs(pan-61.5) > 0.11 || withTorque(arm) != 6 || info.Mode() != 0o604 {
		t.Errorf("it saved %g with mode %s, and %d joints have torque", pan, info.Mode(), withTorque(arm))
	}
	workspace.Run("try", "arm.yaml", "go_home").Want(t, 0)
	if pan := arm.Joint("shoulder_pan").Position; math.Abs(float64(pan)-61.5) > 3 {
		t.Errorf("the arm went back to %g", pan)
	}
}

func TestAWordInPlaceOfEnterHoldsTheArmAndSavesNothing(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	before := workspace.Read("arm.yaml")
	process, enter := workspace.StartInteractive("teach", "arm.yaml", "above_left")
	enter("yes\nstop")
	if process.Wait().Want(t, 1, "holding", "nothing was saved"); withTorque(arm) != 6 || workspace.Read("arm.yaml") != before {
		t.Errorf("%d joints have torque, or the file was changed", withTorque(arm))
	}
}

func TestARelaxThatFailsSaysThatTheArmMayBeLimp(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	process, enter := workspace.StartInteractive("relax", "arm.yaml")
	process.AwaitLine("yes to go on")
	arm.Silence(true, "wrist_roll")
	enter("yes")
	process.AwaitLine("MAY BE LIMP")
	process.Wait()
}

func TestAnArmThatWasHandedToAPersonDoesNotResumeAutomaticMode(t *testing.T) {
	t.Parallel()
	workspace, _ := withArm(t)
	permission := filepath.Join(workspace.State, "auto", "arm")
	rig.Check(t, errors.Join(os.MkdirAll(filepath.Dir(permission), 0o700), os.WriteFile(permission+".granted", nil, 0o600)))
	process, enter := workspace.StartInteractive("relax", "arm.yaml")
	process.AwaitLine("yes to go on")
	rig.Must(os.Stat(permission + ".withdrawn"))
	enter("no")
	process.Wait()
}

func TestNothingGoesLimpWithoutAYes(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	before := workspace.Read("arm.yaml")
	for _, command := range [][]string{{"teach", "arm.yaml", "home"}, {"relax", "arm.yaml"}} {
		workspace.Run(command...).Want(t, 1, "nothing was changed")
		process, enter := workspace.StartInteractive(command...)
		enter("")
		process.Wait().Want(t, 1, "WILL FALL", "nothing was changed")
	}
	if wantOnlyRead(t, arm); workspace.Read("arm.yaml") != before {
		t.Error("the file was changed")
	}
}

func TestTeachingThatIsInterruptedLeavesTheArmLimpAndSaysSo(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*rig.Workspace, *rig.Process, *feetechsim.Arm){
		"Ctrl-C":      func(_ *rig.Workspace, p *rig.Process, _ *feetechsim.Arm) { p.Signal(syscall.SIGINT) },
		"s1edge stop": func(workspace *rig.Workspace, _ *rig.Process, _ *feetechsim.Arm) { workspace.Run("stop", "arm.yaml") },
		"a fault":     func(_ *rig.Workspace, _ *rig.Process, arm *feetechsim.Arm) { arm.SetVoltage(2) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			workspace, arm := withArm(t)
			before := workspace.Read("arm.yaml")
			process, enter := workspace.StartInteractive("teach", "arm.yaml", "home")
			enter("y")
			process.AwaitLine("angles")
			interrupt(workspace, process, arm)
			if process.Wait().Want(t, 1, "MAY STILL BE LIMP"); withTorque(arm) != 0 || workspace.Read("arm.yaml") != before {
				t.Errorf("%d joints have torque, or the file was changed", withTorque(arm))
			}
		})
	}
}

func TestAHotArmIsPointedToRelaxWhichWorksOnIt(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t, rig.FastArm)
	workspace.Run("try", "arm.yaml", "pick", "pad=left").Want(t, 0)
	for _, celsius := range []int{67, 75} { // the file's interlock, and then the servo's own alarm
		arm.SetTemperature("shoulder_lift", celsius)
		workspace.Run("run", "arm.yaml", "--model", "rules").Want(t, 1, "s1edge relax FILE")
	}
	workspace.Edit("arm.yaml", rig.Edit{Old: "when: not arm.holding", New: "when: not ("})
	process, enter := workspace.StartInteractive("relax", "arm.yaml")
	enter("YES\r")
	if process.Wait().Want(t, 0, "the torque is off"); withTorque(arm) != 0 {
		t.Errorf("%d joints have torque", withTorque(arm))
	}
}

func TestTeachingAGantryByJogging(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	machine := addGantry(workspace)
	want := strings.Replace(workspace.Read("gantry.yaml"), "left: {x: -70, y: -40, z: -12} # 3 mm", "left: {x: -13.5, y: -1, z: -1.3} # 3 mm", 1)
	process, enter := workspace.StartInteractive("teach", "gantry.yaml", "left")
	if process.AwaitLine("yes to go on"); len(machine.Received()) > 0 {
		t.Error("it was spoken to before the yes")
	}
	for _, line := range []string{"yes", "x-10", "X -2.5", "y+5", "z-11", "w 1", "up", "z-0.3", ""} {
		enter(line)
	}
	process.Wait().Want(t, 0, "WILL HOME", "does not hold", "up to 10 either way", `no axis "w"`, "is no jog", "x: -11, y: -1, z: -1", "gantry confirmed", "left: {x: -70, y: -40, z: -12}")
	if workspace.Read("gantry.yaml") != want || machine.Moving() || math.Abs(machine.Position()[0]+13.5) > 0.01 || workspace.LastTrace().End.Executed != 4 {
		t.Errorf("%s, and the file is:\n%s", machine.World(), workspace.Read("gantry.yaml"))
	}
}

func TestNoJogThatIsTypedDuringAPauseRunsAfterIt(t *testing.T) {
	t.Parallel()
	workspace, url := rig.New(t), brokertest.Start(t).URL
	addGantry(workspace)
	process, enter := workspace.StartInteractive("teach", "gantry.yaml", "left", "--broker", url)
	enter("yes")
	process.AwaitLine("a jog in mm")
	workspace.Run("ctl", "pause", "gantry", "--broker", url).Want(t, 0)
	process.AwaitLine("gantry confirmed")
	enter("x-1\nx-2")
	workspace.Run("ctl", "resume", "gantry", "--broker", url).Want(t, 0)
	process.AwaitLine("set aside for a pause")
	enter("stop")
	if process.Wait().Want(t, 1, "nothing was saved"); workspace.LastTrace().End.Executed != 1 {
		t.Errorf("it did more than home: %+v", workspace.LastTrace().End)
	}
}

func TestTeachCommandsThatCannotWork(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t, rig.Edit{Old: "home: {", New: "home: &home {"}, rig.Edit{Old: "      above_left:", New: "      rest: *home\n      above_left:"})
	workspace.Example("cart")
	for args, why := range map[string]string{
		"teach arm.yaml between": "cannot be called", "teach arm.yaml home": "an anchor shares", "teach arm.yaml bin --device arn": `did you mean "arm"?`,
		"teach cart.yaml dock": "no device that can tell", "relax cart.yaml": "power switch", "teach arm.yaml": "the name of a pose",
		"teach arm.yaml bin --listen 127.0.0.1:0": "every flag but --device",
	} {
		workspace.Run(strings.Fields(args)...).Want(t, 2, why)
	}
	if len(arm.Packets()) > 0 {
		t.Error("the arm was opened")
	}
}

func TestTeachSaysWhatToAimForAndHowThePoseLies(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	process, enter := workspace.StartInteractive("teach", "arm.yaml", "above_left")
	process.AwaitLine("50 mm straight above left")
	enter("yes")
	process.AwaitLine("press Enter")
	for joint, angle := range map[string]feetechsim.Degrees{"shoulder_pan": -35, "shoulder_lift": -2, "elbow_flex": -2, "wrist_flex": 80} {
		arm.Place(joint, angle) // a slanted approach, which lands the fixed jaw on the block
	}
	enter("")
	process.Wait().Want(t, 0, "14° from straight down", "73 mm above left and 17 mm aside")
	if !strings.Contains(workspace.Read("arm.yaml"), "wrist_roll: 0} # 50 mm straight above left") {
		t.Errorf("the hint is gone:\n%s", workspace.Read("arm.yaml"))
	}
}

func TestAnEnterTypedAheadSavesNothing(t *testing.T) {
	t.Parallel()
	for file, prompt := range map[string]string{"arm.yaml": "press Enter", "gantry.yaml": "Enter alone to save"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			workspace, _ := withArm(t)
			addGantry(workspace)
			before := workspace.Read(file)
			process, enter := workspace.StartInteractive("teach", file, "left")
			enter("yes\n\n")
			process.AwaitLine(prompt)
			enter("stop")
			if process.Wait().Want(t, 1, "nothing was saved"); workspace.Read(file) != before {
				t.Errorf("the file is now:\n%s", workspace.Read(file))
			}
		})
	}
}
