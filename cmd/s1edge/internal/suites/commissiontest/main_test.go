// Package commissiontest takes the built binary from a new robot to a service.
package commissiontest

import (
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/runtime/model/modeltest"
)

func TestMain(m *testing.M) { rig.Main(m) }

var longTimeouts = rig.Edit{Old: "model: {deadline: 2s}", New: rig.LongTimeouts}

func withArm(t *testing.T, edits ...rig.Edit) (*rig.Workspace, *feetechsim.Arm) {
	workspace := rig.New(t)
	return workspace, workspace.Example("arm", append(edits, longTimeouts)...).Arm("arm")
}

// addCart and addGantry also keep a busy machine from passing for a silent device.
func addCart(workspace *rig.Workspace, edits ...rig.Edit) *rig.Robot {
	return workspace.Example("cart", slices.Concat(edits, rig.CartTimeouts("30s", "30s"), []rig.Edit{rig.Add(rig.LongTimeouts)})...)
}

func addGantry(workspace *rig.Workspace, edits ...rig.Edit) *grblsim.Machine {
	return workspace.Example("gantry", append(edits,
		rig.Add(rig.LongTimeouts), rig.Edit{Old: "driver: grbl", New: "driver: grbl\n    timeout: 5s"},
	)...).Emulators["gantry"].(*grblsim.Machine)
}

// firstOfferModel is a model that picks up from the first pad on offer, and puts down in the middle.
func firstOfferModel(t *testing.T) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		picks := map[string]string{"next_action": r.Questions[0].Criteria[1].Name, "place__pad": "middle"}
		return rig.Answer(r, picks, 0.97)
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
