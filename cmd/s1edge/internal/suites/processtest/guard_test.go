package processtest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestARobotFilesGuardStopsItBeforeItMoves(t *testing.T) {
	t.Parallel()
	workspace := rig.New(t)
	arm := workspace.Example("arm", rig.Edit{Old: "model: {deadline: 2s}\n", New: rig.LongTimeouts},
		rig.Edit{Old: "sim:\n", New: "guards: {person: {instructions: Is a person near, stop_above: 0.5}}\nsim:\n"})
	exit := workspace.Run("run", arm.File, "--model-url", rig.PickingModel(t, 1, "pick").URL)
	if end := workspace.LastTrace().End; exit.Code != 1 || end.Status != ending.Stopped || end.Reason != ending.Guard || end.Executed != 0 {
		t.Errorf("exit code %d after %+v", exit.Code, end)
	}
	rig.WantText(t, exit.Stdout, "guard person is at 1, above 0.5")
}
