// Package commissiontest takes the built binary from a new robot to a service.
package commissiontest

import (
	"io"
	"os"
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/runtime/model/modeltest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// patient keeps a busy machine from passing for a slow model or a frozen runtime.
var patient = rig.Edit{Old: "model: {deadline: 2s}", New: "model: {deadline: 1m}\nsentinel: {heartbeat: 5s}"}

func withArm(t *testing.T, edits ...rig.Edit) (*rig.Workspace, *feetechsim.Arm) {
	workspace := rig.New(t)
	return workspace, workspace.Example("arm", append(edits, patient)...).Arm("arm")
}

// cartOn and gantryOn keep it from passing for a silent device too.
func cartOn(workspace *rig.Workspace, edits ...rig.Edit) *rig.Robot {
	return workspace.Example("cart", append(edits,
		rig.Edit{Old: "version: 1", New: "version: 1\n" + patient.New}, rig.Edit{Old: "baud: 115200", New: "timeout: 30s"},
		rig.Edit{Old: "max_age: 300ms", New: "max_age: 30s"}, rig.Edit{Old: "max_age: 200ms", New: "max_age: 30s"})...)
}

func gantryOn(workspace *rig.Workspace, edits ...rig.Edit) *grblsim.Machine {
	return workspace.Example("gantry", append(edits,
		rig.Edit{Old: "version: 1", New: "version: 1\n" + patient.New}, rig.Edit{Old: "driver: grbl", New: "driver: grbl\n    timeout: 5s"},
	)...).Emulators["gantry"].(*grblsim.Machine)
}

// atKeyboard starts a command, and returns what types a line into it.
func atKeyboard(t *testing.T, workspace *rig.Workspace, args ...string) (*rig.Process, func(line string)) {
	input, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	t.Cleanup(func() { _ = keyboard.Close() })
	command := workspace.Command(args...)
	command.Stdin = input
	return workspace.Launch(command), func(line string) { _, _ = io.WriteString(keyboard, line+"\n") }
}

// picker is a model that picks up from the first pad on offer, and puts down in the middle.
func picker(t *testing.T) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		picks := map[string]string{"next_action": r.Questions[0].Criteria[1].Name, "place__pad": "middle"}
		return modeltest.Reply(modeltest.Answers(r.Questions, picks, 0.97))
	})
}

func wantOnlyRead(t *testing.T, arm *feetechsim.Arm) {
	t.Helper()
	packets := arm.Packets()
	if at := slices.IndexFunc(packets, func(packet feetechsim.Packet) bool { return packet.Writes }); at >= 0 {
		t.Errorf("the arm was sent % x", packets[at].Bytes)
	} else if len(packets) == 0 {
		t.Error("the arm was not read")
	}
}

// withTorque returns how many joints have torque.
func withTorque(arm *feetechsim.Arm) (count int) {
	for _, joint := range arm.Joints() {
		if joint.Torque {
			count++
		}
	}
	return count
}
