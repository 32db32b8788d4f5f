package pagetest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

// markup has no slash, so that it can be a robot's name too.
const markup = `<img class="planted" src="x" onerror="throw 1"><b class="planted">`

func TestMarkupInAGoalStaysText(t *testing.T) {
	inParallel(t)
	p := newArm(t).page("--model-url", rig.ModelURL(t, rig.Hang))
	p.fill("#goal", markup)
	p.press("#goal + button")
	p.awaitText(cause, markup)
	p.awaitText(`[aria-label="Steps"] .goal`, markup)
	p.wantNoInjectedElements()
	p.clickStop()
	p.awaitText(steps, "Stopped by an operator")
	p.press(`.tabs a[href$="/runs"]`)
	p.awaitText(".runs .goal", markup)
	p.wantNoInjectedElements()
}

func TestWhateverARobotPublishesStaysText(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.set(markup, supervise.Status{
		State: supervise.Stopped, Reason: "device_error", Detail: markup, Warning: markup,
		// A form has a method of the second name.
		Memory: action.Fields{{Name: markup, Value: action.Text(markup)}, {Name: "contains", Value: action.Text("tea")}},
	})
	p.awaitText(".card h3", markup)
	p.wantNoInjectedElements()
	p.press("a.card")
	gauges := []env.Gauge{{Name: markup, Value: action.Text(markup), Unit: markup, Why: markup}}
	fleet.publish(broker.Readings, markup, env.Readings{Readings: gauges, Facts: gauges, Interlocks: gauges, Fault: markup})
	for _, record := range []string{
		`{"type":"header","goal":{"tag":"b","props":{"class":"planted"},"children":["the shape of a view"]},"notes":7}`,
		`null`,
		`{"type":"decision"}`,
		"{\"type\":\"unanswered\",\"error\":\"not UTF-8: \xff\"}",
		script(`{"type":"stop","devices":[{"device":"arm","error":%s}]}`, markup),
	} {
		fleet.send(broker.Events, markup, record)
	}
	for _, part := range []string{"h1", cause, memory, steps, `[aria-label="Readings"] .value`, `[aria-label="Facts"] th`, `[aria-label="Interlocks"] p`} {
		p.awaitText(part, markup)
	}
	p.awaitText(".goal", "the shape of a view")
	p.awaitText(steps, "A record cannot be shown")
	p.awaitText(steps, "not UTF-8")
	p.awaitText("#reset:enabled", "Reset")
	p.wantNoInjectedElements()
	p.clickStop()
	p.awaitText(alerts, markup+" "+confirms)
}

func (p *tab) wantNoInjectedElements() {
	p.t.Helper()
	if planted := evaluate[int](p, `document.querySelectorAll(".planted").length`); planted > 0 {
		p.t.Errorf("text became %d elements", planted)
	}
}
