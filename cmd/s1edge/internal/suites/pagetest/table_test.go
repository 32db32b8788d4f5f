package pagetest

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

const tableNotes = ".table figcaption"

// wantOnTable measures on the screen where a shape's middle is, against the workspace of the stack example.
func (p *tab) wantOnTable(selector string, x, y float64) {
	p.t.Helper()
	p.awaitText(".table "+selector, "")
	boxes := evaluate[[2]box](p, script(`[".workspace", %s].map((s) => document.querySelector(".table " + s).getBoundingClientRect().toJSON())`, selector))
	workspace, shape := boxes[0], boxes[1]
	gotX := 340 - 340*(shape.Y+shape.Height/2-workspace.Y)/workspace.Height
	gotY := 300 - 600*(shape.X+shape.Width/2-workspace.X)/workspace.Width
	if !(math.Hypot(gotX-x, gotY-y) < 3) {
		p.t.Errorf("%s is drawn at %.0f, %.0f, want %.0f, %.0f", selector, gotX, gotY, x, y)
	}
}

func TestTheTableIsDrawnFromAbove(t *testing.T) {
	inParallel(t)
	w := rig.New(t)
	var crowd strings.Builder // more than a gauge's 1,000 bytes
	for i := range 20 {
		fmt.Fprintf(&crowd, "a far block with a long name %d: {x: 900, y: %d, yaw: 0}, ", i, 40*i)
	}
	file := w.WriteExample("stack", rig.Add(rig.LongTimeouts),
		rig.Edit{Old: "max_age: 2s", New: "max_age: 1m, wait: true"},
		rig.Edit{Old: "    poses:", New: "    keep_out: {mug: {x: [60, 140], y: [-260, -160], z: [0, 120]}}\n    poses:"},
		rig.Edit{Old: "objects: {red block", New: "objects: {" + crowd.String() + "red block"})
	p := open(t, w.Start("serve", file, "--sim", "--listen", anyPort).DashboardURL())
	p.onPhone()
	p.wantOnTable(`[data-name="red block"] rect`, 210, 80)
	p.wantOnTable(`[data-name="blue block"] rect`, 190, -90)
	p.wantOnTable(`[data-name="mug"] rect`, 100, -210)
	p.wantOnTable(".base", 0, 0)
	p.awaitText(".table .tool", "")
	reading := func(name string) float64 {
		return evaluate[float64](p, script(`parseFloat(document.querySelector(%s).textContent)`, `[data-gauge="`+name+`"] .value`))
	}
	p.wantOnTable(".tool", reading("arm.x"), reading("arm.y"))
	// Ahead is up the screen, and a yaw turns from there to the left.
	if yaw := evaluate[float64](p, `((m) => Math.atan2(m.c, m.d) * 180 / Math.PI)(document.querySelector('[data-name="red block"] line').getScreenCTM())`); math.Abs(yaw-20) > 1 {
		t.Errorf("the red block is drawn at a yaw of %.0f°, want 20°", yaw)
	}
	p.awaitText(".table .object text", red)
	p.awaitText(".table .keep-out text", "mug")
	p.awaitText(tableNotes, "Off the drawing: a far block with a long name 0, ")
	p.awaitText(`[data-gauge="camera.blocks"] li`, "red block: x\u00a0210, y\u00a080")
	p.awaitText(`.drawing svg[aria-label="The arm from the side"]`, "")
	if width := evaluate[int](p, `document.documentElement.scrollWidth`); width > phoneWidth {
		t.Errorf("the page is %d wide", width)
	}
	p.scrollTo(".table svg")
	p.screenshot("table")
	p.scrollTo(`[data-gauge="camera.blocks"] li:last-child`)
	p.screenshot("objects")
}

func TestTheTablePlacesNothingUnknownOrStale(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	p.onPhone()
	fleet.set("arm", supervise.Status{State: supervise.Idle})
	p.press(card("arm"))
	objects, err := action.ValueOf(map[string]map[string]float64{markup: {"x": 100, "y": 200}, "cup": nil})
	rig.Check(t, err)
	publish := func(maxAgeMS float64) {
		all := env.Readings{Tables: []env.Table{{
			Arm: "arm", Objects: []string{"camera.blocks"}, Workspace: env.Box{X: [2]float64{0, 340}, Y: [2]float64{-300, 300}},
			KeepOut: []env.Box{{Name: markup, X: [2]float64{200, 300}, Y: [2]float64{-200, -100}}},
		}}}
		for name, value := range map[string]action.Value{"camera.blocks": objects, "arm.x": action.Number(150), "arm.y": action.Number(-50), "arm.z": action.Number(60)} {
			all.Readings = append(all.Readings, env.Gauge{Name: name, Value: value, MaxAgeMS: maxAgeMS})
		}
		fleet.publish(broker.Readings, "arm", all)
	}
	p.awaitText("h1", "arm")
	publish(float64(waitLimit.Milliseconds()))
	p.wantOnTable(".object circle", 100, 200)
	p.wantOnTable(".tool", 150, -50)
	p.awaitText(tableNotes, "Unknown: cup")
	p.wantNo(`.table [data-name="cup"]`, "")
	p.awaitText(".table .object text", markup[:10])
	p.awaitText(`[data-gauge="camera.blocks"] li`, markup)
	p.wantNoInjectedElements()
	p.scrollTo(".table svg")
	p.screenshot("unknown")

	publish(1) // and then the robot says no more
	p.awaitText(tableNotes, "Unknown: all of camera.blocks, the tool")
	p.wantNo(".table :is(.object, .tool)", "")
	p.wantOnTable(".keep-out rect", 250, -150)
}
