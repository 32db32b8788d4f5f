package e2e

import (
	"regexp"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

var placement = regexp.MustCompile(`(\w+ block) on the (\w+) pad`)

// planMoves works towards any goal that puts blocks on pads, from the request alone.
func planMoves(request modeltest.Request) modeltest.Response {
	fact := func(name string) string { return request.State.Observation.Get(name).String() }
	padWith := map[string]string{}
	for _, pad := range []string{"left", "middle", "right"} {
		padWith[fact(pad+"_pad")] = pad
	}
	held := fact("in_gripper")
	var blocked string // the pad of a block whose place is taken
	for _, wanted := range placement.FindAllStringSubmatch(request.State.Goal, -1) {
		block, pad := wanted[1], wanted[2]
		switch free := fact(pad+"_pad") == "nothing"; {
		case free && held == block:
			return rig.Choose(request, "place", pad, 0.97)
		case free && held == "nothing":
			return rig.Choose(request, "pick", padWith[block], 0.97)
		case padWith[block] != pad:
			blocked = padWith[block]
		}
	}
	switch {
	case held != "nothing":
		return rig.Choose(request, "place", "middle", 0.97)
	case blocked != "":
		return rig.Choose(request, "pick", blocked, 0.97)
	}
	return rig.Choose(request, "finish", "", 0.97)
}

// An `expect` names readings that the model is never shown, and distracts it.
func TestTheModelIsSparedTheWordsOfARoutineSuccess(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm)
	run := a.wantEnd(a.run("--model-url", rig.ModelURL(t, rig.AfterPick(rig.Escalate))), ending.EscalationRequested)
	if told := run.Decisions[1].State.History[0]; told != "step 0: pick(pad=left) succeeded" {
		t.Errorf("the model was told %q", told)
	}
	rig.WantText(t, run.Results[0].Text, "`arm.holding` holds")
}
