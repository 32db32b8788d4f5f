package e2e

import (
	"regexp"
	"testing"

	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

// A responder is a model server's side of each request.
type responder = func(modeltest.Request) modeltest.Response

// serve starts a model server, and returns its URL.
func serve(t *testing.T, respond responder) string { return modeltest.NewServer(t, respond).URL }

// choose picks an action and, where that is asked, its pad.
func choose(request modeltest.Request, action, pad string, probability float64) modeltest.Response {
	picks := map[string]string{"next_action": action, action + "__pad": pad}
	return modeltest.Reply(modeltest.Answers(request.Questions, picks, probability))
}

func escalate(request modeltest.Request) modeltest.Response {
	return choose(request, "escalate", "", 0.97)
}

func hang(modeltest.Request) modeltest.Response { return modeltest.Hang() }

// afterPick has the red block picked up, and leaves the rest to then.
func afterPick(then responder) responder {
	return func(request modeltest.Request) modeltest.Response {
		if len(request.State.History) == 0 {
			return choose(request, "pick", "left", 0.97)
		}
		return then(request)
	}
}

var placement = regexp.MustCompile(`(\w+ block) on the (\w+) pad`)

// plan works towards any goal that puts blocks on pads, from the request alone.
func plan(request modeltest.Request) modeltest.Response {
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
			return choose(request, "place", pad, 0.97)
		case free && held == "nothing":
			return choose(request, "pick", padWith[block], 0.97)
		case padWith[block] != pad:
			blocked = padWith[block]
		}
	}
	switch {
	case held != "nothing":
		return choose(request, "place", "middle", 0.97)
	case blocked != "":
		return choose(request, "pick", blocked, 0.97)
	}
	return choose(request, "finish", "", 0.97)
}

// An `expect` names readings that the model is never shown, and distracts it.
func TestTheModelIsSparedTheWordsOfARoutineSuccess(t *testing.T) {
	t.Parallel()
	c := newCell(t, fast)
	run := c.wantEnd(c.run("--model-url", serve(t, afterPick(escalate))), ending.EscalationRequested)
	if told := run.Decisions[1].State.History[0]; told != "step 0: pick(pad=left) succeeded" {
		t.Errorf("the model was told %q", told)
	}
	wantText(t, run.Results[0].Text, "`arm.holding` holds")
}
