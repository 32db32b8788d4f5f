package pagetest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model/modeltest"
)

// awaitFrame waits for a frame that the browser has decoded. That changes no element, so it polls.
func (p *tab) awaitFrame(within string) {
	p.t.Helper()
	evaluate[bool](p, script(`new Promise((resolve) => setInterval(() => {
		const image = document.querySelector(%s + " .frames img");
		image?.scrollIntoView();
		if (image?.naturalWidth === 640) resolve(true);
	}, 50))`, within))
}

func TestADecisionAndAHandoffShowTheirFrames(t *testing.T) {
	inParallel(t)
	w, mosquitto := rig.New(t), brokertest.Start(t)
	model := modeltest.NewServerWith(t, modeltest.Options{Dialect: "ollama"}, func(request modeltest.Request) modeltest.Response {
		return rig.Answer(request, map[string]string{"next_action": "escalate", "hand": "false"}, 0.99)
	})
	fleet := open(t, fleetURL(t, mosquitto))
	robot := w.Start("serve", w.WriteExample("inspect", rig.Add("sentinel: {heartbeat: 5s}")),
		"--sim", "--listen", anyPort, "--broker", mosquitto.URL, "--model-url", model.URL, "--deadline", "30s")
	local := open(t, robot.DashboardURL())
	local.awaitText(state, "Idle")
	w.Run("ctl", "--broker", mosquitto.URL, "start", "inspect").Want(t, 0)
	local.awaitFrame(`[aria-label="Needs you"]`)
	local.awaitFrame(steps)
	local.screenshot("frames")
	local.close()
	fleet.press(card("inspect"))
	fleet.awaitFrame(`[aria-label="Needs you"]`)
	fleet.awaitFrame(steps)
}
