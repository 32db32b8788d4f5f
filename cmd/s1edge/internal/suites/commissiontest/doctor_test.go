package commissiontest

import (
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/serial/serialsim"
	"s1edge/envs/examples"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model/modeltest"
)

func TestDoctorPassesASoundArmAndOnlyReadsIt(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	workspace.Run("doctor", "arm.yaml", "--model-url", firstOfferModel(t).URL).Want(t, 0,
		"servo 1 (shoulder_pan) is limp", "servo 6 (gripper)", "matches the calibration", "servos_cool holds", "the deadline is 1m", "can be written", "0 failures")
	wantOnlyRead(t, arm)
}

func TestDoctorNamesEveryFaultWithItsFix(t *testing.T) {
	t.Parallel()
	workspace, arm := withArm(t)
	arm.Silence(true, "elbow_flex")
	arm.SetRegister("wrist_flex", 31, 99) // its homing offset
	arm.Place("shoulder_lift", 150)
	workspace.Write("blocked", "")
	workspace.Setenv("XDG_STATE_HOME", workspace.Path("blocked"))
	refusing := modeltest.NewServer(t, rig.Failing(401, "bad key"))
	workspace.Run("doctor", "arm.yaml", "--model-url", refusing.URL).Want(t, 1,
		"servo 3 (elbow_flex) does not answer", "check its cable", "run lerobot-calibrate", "move it back inside by hand", "servo 1 (shoulder_pan) is limp",
		"servos_cool cannot be checked", "bad key", "set XDG_STATE_HOME")
	wantOnlyRead(t, arm)
}

func TestDoctorFindsAHotArmAndASlowModel(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	workspace.Example("arm", rig.Edit{Old: "deadline: 2s", New: "deadline: 1us"}).Arm("arm").SetTemperature("elbow_flex", 67)
	workspace.Run("doctor", "arm.yaml", "--model-url", firstOfferModel(t).URL).Want(t, 1, "FAIL  interlock servos_cool", "s1edge relax", "raise model.deadline", "2 failures")
}

func TestDoctorSendsABoardOnlyItsQueries(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	cart := addCart(workspace)
	workspace.Run("doctor", "cart.yaml", "--model", "rules").Want(t, 0, "range_cm 200", "bumper_clear holds", "warn  model")
	for _, line := range cart.Board("base").Lines() {
		if line.Kind != serialsim.Poll {
			t.Errorf("the board was sent %q", line.Text)
		}
	}
	cart.Unplug("base")
	workspace.Run("doctor", "cart.yaml").Want(t, 1, "does not exist; plug the device in", "set TYPESAFE_API_KEY")
}

func TestDoctorTriesTheBrokerAndLeavesARunningRobotAlone(t *testing.T) {
	t.Parallel()
	workspace, _ := withArm(t)
	broker := brokertest.Start(t)
	workspace.Run("doctor", "arm.yaml", "--model", "rules", "--broker", broker.URL).Want(t, 0, "lets this robot in")
	workspace.Start("serve", "arm.yaml", "--model", "rules", "--broker", broker.URL).AwaitLine("is idle")
	workspace.Run("doctor", "arm.yaml", "--model", "rules", "--broker", strings.Replace(broker.URL, "mqtt:", "mqtts:", 1)).Want(t, 1, "controlled by another s1edge", "FAIL  broker")
}

func TestDoctorPassesEveryExampleInSimulation(t *testing.T) {
	t.Parallel()
	for _, example := range examples.All() {
		workspace := rig.New(t)
		workspace.Run("init", example.Name).Want(t, 0)
		workspace.Run("doctor", example.Files[0], "--sim").Want(t, 0, "shows nothing about hardware", "reads ")
	}
}
