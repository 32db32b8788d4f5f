package pagetest

import (
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

const (
	heartbeat = `[aria-label="Heartbeat"]`
	alone     = "If it closes or freezes, the robot stops"
)

var supervised = rig.Edit{Old: "sim:\n", New: "supervisor: {heartbeat: 3s}\nsim:\n"}

// One page is the robot's own, and the other reaches it through a broker.
func TestAPageKnowsWhetherItIsAloneInControl(t *testing.T) {
	inParallel(t)
	a, mosquitto := newArm(t, supervised), brokertest.Start(t)
	first := a.page("--model-url", rig.ModelURL(t, rig.Hang), "--broker", mosquitto.URL)
	second := open(t, fleetURL(t, mosquitto))
	first.press("#control")
	first.awaitText(heartbeat, alone)
	second.awaitText(card("arm"), "Another supervisor has control")
	second.press(card("arm"))
	second.awaitText(heartbeat, "Another supervisor has control.")
	second.press("#control")
	for _, p := range []*tab{first, second} {
		p.awaitText(heartbeat, "closing this page does not stop the robot")
		p.wantNo(heartbeat, alone)
	}
	second.press(moveRed)
	second.awaitText(state, "Running")
	first.close()
	second.awaitText(heartbeat, alone)
	second.awaitText(state, "Running")
	second.press("#control")
	second.awaitText(cause, "Heartbeat lost")
}

func TestOnlyALivePageInControlSuppliesTheHeartbeat(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*tab){
		"closed":   func(p *tab) { p.close() },
		"given up": func(p *tab) { p.press("#control") },
		"frozen": func(p *tab) {
			_, err := chromedp.Call(p.ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: page.SetWebLifecycleStateStateFrozen})
			rig.Check(p.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inParallel(t)
			a := newArm(t, supervised)
			process := a.Serve("--model-url", rig.ModelURL(t, rig.Hang), "--listen", anyPort)
			p := open(t, process.DashboardURL())
			p.press(moveRed)
			p.awaitText(alerts, "Press Take control first")
			p.press("#control")
			p.awaitText(heartbeat, alone)
			p.retryUntil(func() { p.press(moveRed) }, showing(state, "Running"))
			if name == "given up" {
				p.awaitFrames(40)
				p.wantNo(state, "Stopped")
			}
			leave(p)
			process.AwaitLine(string(ending.SupervisorLost))
			process.AwaitLine("trace")
			a.WantHeld()
		})
	}
}

// awaitFrames waits for a number of the server's frames, which come no faster than ten a second.
func (p *tab) awaitFrames(frames int) {
	p.t.Helper()
	evaluate[bool](p, script(`new Promise((resolve) => {
		let left = %s;
		const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (echo) { send.call(this, echo); if (--left === 0) resolve(true); };
	})`, frames))
}
