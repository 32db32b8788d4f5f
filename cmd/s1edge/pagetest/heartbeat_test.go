package pagetest

import (
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestOnlyALivePageInControlSuppliesTheHeartbeat(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*tab){
		"closed":   func(p *tab) { p.close() },
		"given up": func(p *tab) { p.press("#control") },
		"frozen": func(p *tab) {
			_, err := chromedp.Call(p.ctx, page.SetWebLifecycleState, page.SetWebLifecycleStateParams{State: page.SetWebLifecycleStateStateFrozen})
			must(p.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inParallel(t)
			c := newCell(t, rig.Edit{Old: "sim:\n", New: "supervisor: {heartbeat: 3s}\nsim:\n"})
			process := c.serve("--model-url", modelURL(t, hang), "--listen", anyPort)
			p := open(t, urlOf(process))
			p.press(moveRed)
			p.sees(alerts, "heartbeat")
			p.press("#control")
			for running := showing(state, "Running"); !evaluate[bool](p, running); {
				p.press(".alerts .notice.warn button")
				p.awaits("!" + showing(alerts, "heartbeat"))
				p.press(moveRed) // refused until the first heartbeat has come
				p.awaits(running + "||" + showing(alerts, "heartbeat"))
			}
			if name == "given up" {
				p.outlasts(40)
				p.wantNo(state, "Stopped")
			}
			leave(p)
			process.AwaitLine(string(ending.SupervisorLost))
			process.AwaitLine("trace")
			c.wantHeld()
		})
	}
}

// outlasts waits for a number of the server's frames, which come no faster than ten a second.
func (p *tab) outlasts(frames int) {
	p.t.Helper()
	evaluate[bool](p, script(`new Promise((resolve) => {
		let left = %s;
		const send = WebSocket.prototype.send;
		WebSocket.prototype.send = function (echo) { send.call(this, echo); if (--left === 0) resolve(true); };
	})`, frames))
}
