package pagetest

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

var (
	idle    = supervise.Status{State: supervise.Idle}
	running = supervise.Status{State: supervise.Running, Goal: "Put the red block on the middle pad.", Simulated: true}
	waiting = supervise.Status{State: supervise.Waiting, Reason: ending.NoConfidentAction}
	stopped = supervise.Status{State: supervise.Stopped, Reason: ending.Operator}
)

func card(name string) string { return `a.card[href="#/robot/` + name + `"]` }

// openFleet opens the page of a fleet that the test makes up.
func openFleet(t testing.TB) (*tab, *fakeFleet) {
	t.Helper()
	mosquitto := brokertest.Start(t)
	p := open(t, fleetURL(t, mosquitto))
	p.awaitText("main", "No robots yet")
	return p, newFakeFleet(t, mosquitto)
}

func (fleet *fakeFleet) addRunning(p *tab, robots int) {
	fleet.t.Helper()
	for i := range robots {
		fleet.set(fmt.Sprint("robot-", i), running)
	}
	p.await(script(`document.querySelectorAll("a.card.active").length === %s`, robots))
}

func TestOnePressStopsTheWholeFleet(t *testing.T) {
	inParallel(t)
	mosquitto := brokertest.Start(t)
	p := open(t, fleetURL(t, mosquitto))
	arms := map[string]*armFixture{}
	for _, name := range []string{"north", "south"} {
		arms[name] = newArm(t, slow, rig.Edit{Old: "name: arm", New: "name: " + name})
		arms[name].Serve("--model", "rules", "--broker", mosquitto.URL)
		p.awaitText(card(name), "Idle")
	}
	for name, a := range arms {
		p.press(card(name))
		p.press(moveRed)
		a.awaitMotion(anyJoint...)
		p.press("a.back")
	}
	p.awaitText(cause, "2 running")
	p.typeKeys(kb.Escape)
	p.awaitText(alerts, "All 2 robots "+confirms)
	for name, a := range arms {
		a.WantHeld()
		p.awaitText(card(name), "Stopped by an operator")
	}
}

func TestALostBrokerGoesStaleAndAKilledRobotIsLost(t *testing.T) {
	inParallel(t)
	a, mosquitto := newArm(t), brokertest.Start(t)
	process := a.Serve("--model", "rules", "--broker", mosquitto.URL)
	p := open(t, fleetURL(t, mosquitto)+"/#/robot/arm")
	p.awaitText(`[data-gauge="servos_cool"]`, "Holds")
	mosquitto.Kill()
	p.wantStale("No link to the broker")
	p.clickStop()
	p.awaitText(alerts, "Stop NOT confirmed. Use the power switch.")

	mosquitto.Restart()
	p.awaitText(`[data-gauge="servos_cool"]`, "Holds")
	process.Signal(syscall.SIGKILL)
	p.awaitText(state, "Lost")
	p.awaitText(alerts, "No link to this robot. STOP may not get through")
	p.press("a.back")
	p.awaitText("h2:first-child", "Need a person")
}

func TestTwoHundredRobotsAreShownWithThoseThatNeedAPersonFirst(t *testing.T) {
	inParallel(t)
	const robots = 200
	p, fleet := openFleet(t)
	fleet.addRunning(p, robots)
	p.keysTo(card("robot-1"), "")
	fleet.set("robot-0", idle)
	fleet.set("robot-70", supervise.Status{State: supervise.Idle, Unsure: "a move was cut short"})
	fleet.set("robot-80", supervise.Status{State: supervise.Offline, Reason: "connection_lost"})
	fleet.set("robot-90", stopped)
	fleet.set("robot-150", waiting)
	fleet.set("robot-199", supervise.Status{State: supervise.Stopped, Unconfirmed: true})
	p.awaitText(card("robot-199"), "Stop unconfirmed")

	names := evaluate[[]string](p, `[...document.querySelectorAll("a.card h3")].map((e) => e.textContent)`)
	if want := []string{"robot-199", "robot-80", "robot-150", "robot-90", "robot-70", "robot-1", "robot-2"}; len(names) != robots || !slices.Equal(names[:len(want)], want) {
		t.Errorf("the cards are %q", names)
	}
	if !p.hasFocus(card("robot-1")) {
		t.Error("a card lost the focus when the order changed")
	}
	p.awaitText(card("robot-1"), "Simulated")

	evaluate[float64](p, `scrollTo(0, document.body.scrollHeight), scrollY`)
	p.clickStop()
	p.awaitText(alerts, "All 200 robots "+confirms)
	heard := fleet.lastCommands()
	for _, name := range names {
		if heard[name].Command != supervise.Stop {
			t.Errorf("%s heard %+v", name, heard[name])
		}
	}
}

func TestASilentRobotHoldsUpNoStopOfAnother(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.ignoreCommands("silent")
	fleet.set("silent", running)
	fleet.set("sound", running)
	p.press(card("silent"))
	p.awaitText("h1", "silent")
	p.typeKeys(strings.Repeat(kb.Escape, 8)) // more than a browser has connections
	p.press("a.back")
	p.press(card("sound"))
	p.awaitText("h1", "sound")
	p.typeKeys(kb.Escape)
	p.awaitText(alerts, "sound "+confirms)
}

// A browser shares six connections among all of its tabs, and queues the rest.
func TestAStopGetsThroughWhileItsRequestIsQueued(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.set("arm", running)
	p.awaitText(card("arm"), "Running")
	evaluate[bool](p, `(window.fetch = () => new Promise(() => {}), true)`)
	p.clickStop()
	p.awaitText(card("arm"), "Stopped by an operator")
}

// BenchmarkDraw times the page's script and layout for a frame in which every robot has changed.
func BenchmarkDraw(b *testing.B) {
	const draw = `Promise.all(["store", "dom", "bar", "fleet"].map((name) => import("/" + name + ".js"))).then(([{store, absorb}, {h, patch}, {bar}, {fleet}]) => {
		const robots = [...store.robots.values()].map((robot) => ({...robot, step: Math.floor(Math.random() * 1000)}));
		const began = performance.now();
		absorb({sent: 0, robots});
		patch(document.getElementById("app"), [bar(() => {}), h("main", {}, fleet())]);
		document.body.getBoundingClientRect();
		return performance.now() - began;
	})`
	for _, robots := range []int{1, 200} {
		b.Run(fmt.Sprint("robots=", robots), func(b *testing.B) {
			p, fleet := openFleet(b)
			fleet.addRunning(p, robots)
			var times []float64
			for b.Loop() {
				times = append(times, evaluate[float64](p, draw))
			}
			slices.Sort(times)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[len(times)/2], "median-ms/draw")
		})
	}
}
