package pagetest

import (
	"slices"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/supervise"
)

func TestMemoryOffersWhatTheFileKnowsAndQuestionsTheRest(t *testing.T) {
	inParallel(t)
	p := newArm(t).page("--model", "rules")
	p.onPhone()
	p.awaitText(`select[name=":middle"]`, "nothing")
	offered := evaluate[[]string](p, `[...document.querySelector('select[name=":middle"]').options].map((option) => option.text).sort()`)
	if want := []string{"Something else…", "blue block", "nothing", "red block"}; !slices.Equal(offered, want) {
		t.Errorf("it offers %q", offered)
	}
	sent := p.countCommands()
	p.fill(`select[name=":middle"]`, "other")
	for typed, question := range map[string]string{
		"": "This is blank", "  ": "This is blank", "Nothing": "Did you mean “nothing”?", "Red block": "Did you mean “red block”?", "cup": "does not know “cup”",
	} {
		p.fill(`input[name=":middle"]`, typed)
		p.awaitText(memory, question)
		if p.press("#remember"); sent() > 0 {
			t.Fatalf("%q was sent with no question", typed)
		}
	}
	p.scrollTo(memory)
	p.screenshot("memory")
	p.enterMemory("middle", "cup")
	p.retryUntil(func() { p.press("#remember") }, showing(`[data-gauge="middle_pad"]`, "cup"))
	p.await(`document.querySelector('select[name=":middle"]').selectedOptions[0].text === "cup"`)
}

func TestConfirmingMemoryChangesOnlyWhatWasTouched(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.set("arm", supervise.Status{State: supervise.Idle, Memory: action.Fields{
		{Name: "note", Value: action.Text("two\nlines")}, {Name: "parts", Value: action.Number(3)},
	}})
	p.press(card("arm"))
	p.fill(`input[name=":parts"]`, "4")
	p.press("#remember")
	for fleet.lastCommands()["arm"].Command == "" {
		p.awaitFrames(1)
	}
	if sent := fleet.lastCommands()["arm"].Memory; !slices.Equal(sent, action.Fields{{Name: "parts", Value: action.Text("4")}}) {
		t.Errorf("the robot was sent %v", sent)
	}
}

func TestAGantryIsDrawnOnlyOnceItIsHomed(t *testing.T) {
	inParallel(t)
	workspace := rig.New(t)
	p := open(t, workspace.Start("serve", workspace.Example("gantry").File, "--model", "rules", "--listen", anyPort).DashboardURL())
	p.awaitText(".drawing", "is not homed, so its position is unknown")
	p.wantNo("main", "0 mm")
	p.wantNo(".drawing svg", "")
	p.press("[data-task]")
	p.awaitText(".drawing:has(svg)", " mm")
}
