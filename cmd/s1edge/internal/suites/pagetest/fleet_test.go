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

// openCrowd opens the page of a fleet that the test makes up.
func openCrowd(t testing.TB) (*tab, *crowd) {
	t.Helper()
	mosquitto := brokertest.Start(t)
	p := open(t, fleetURL(t, mosquitto))
	p.sees("main", "No robots yet")
	return p, newCrowd(t, mosquitto)
}

func (c *crowd) fill(p *tab, robots int) {
	c.t.Helper()
	for i := range robots {
		c.set(fmt.Sprint("robot-", i), running)
	}
	p.awaits(script(`document.querySelectorAll("a.card.active").length === %s`, robots))
}

func TestOnePressStopsTheWholeFleet(t *testing.T) {
	inParallel(t)
	mosquitto := brokertest.Start(t)
	p := open(t, fleetURL(t, mosquitto))
	cells := map[string]*cell{}
	for _, name := range []string{"north", "south"} {
		cells[name] = newCell(t, slow, rig.Edit{Old: "name: arm", New: "name: " + name})
		cells[name].Serve("--model", "rules", "--broker", mosquitto.URL)
		p.sees(card(name), "Idle")
	}
	for name, c := range cells {
		p.press(card(name))
		p.press(moveRed)
		c.awaitMotion(anyJoint...)
		p.press("a.back")
	}
	p.sees(cause, "2 running")
	p.types(kb.Escape)
	p.sees(alerts, "All 2 robots "+confirms)
	for name, c := range cells {
		c.WantHeld()
		p.sees(card(name), "Stopped by an operator")
	}
}

func TestALostBrokerGoesStaleAndAKilledRobotIsLost(t *testing.T) {
	inParallel(t)
	c, mosquitto := newCell(t), brokertest.Start(t)
	process := c.Serve("--model", "rules", "--broker", mosquitto.URL)
	p := open(t, fleetURL(t, mosquitto)+"/#/robot/arm")
	p.sees(`[data-gauge="servos_cool"]`, "Holds")
	mosquitto.Kill()
	p.wantStale("No link to the broker")
	p.clickStop()
	p.sees(alerts, "Stop NOT confirmed. Use the power switch.")

	mosquitto.Restart()
	p.sees(`[data-gauge="servos_cool"]`, "Holds")
	process.Signal(syscall.SIGKILL)
	p.sees(state, "Lost")
	p.sees(alerts, "No link to this robot. STOP may not get through")
	p.press("a.back")
	p.sees("h2:first-child", "Need a person")
}

func TestTwoHundredRobotsAreShownWithTheNeedyFirst(t *testing.T) {
	inParallel(t)
	const robots = 200
	p, c := openCrowd(t)
	c.fill(p, robots)
	p.keysTo(card("robot-1"), "")
	c.set("robot-0", idle)
	c.set("robot-70", supervise.Status{State: supervise.Idle, Unsure: "a move was cut short"})
	c.set("robot-80", supervise.Status{State: supervise.Offline, Reason: "connection_lost"})
	c.set("robot-90", stopped)
	c.set("robot-150", waiting)
	c.set("robot-199", supervise.Status{State: supervise.Stopped, Unconfirmed: true})
	p.sees(card("robot-199"), "Stop unconfirmed")

	names := evaluate[[]string](p, `[...document.querySelectorAll("a.card h3")].map((e) => e.textContent)`)
	if want := []string{"robot-199", "robot-80", "robot-150", "robot-90", "robot-70", "robot-1", "robot-2"}; len(names) != robots || !slices.Equal(names[:len(want)], want) {
		t.Errorf("the cards are %q", names)
	}
	if !p.hasFocus(card("robot-1")) {
		t.Error("a card lost the focus when the order changed")
	}
	p.sees(card("robot-1"), "Simulated")

	evaluate[float64](p, `scrollTo(0, document.body.scrollHeight), scrollY`)
	p.clickStop()
	p.sees(alerts, "All 200 robots "+confirms)
	heard := c.heard()
	for _, name := range names {
		if heard[name].Command != supervise.Stop {
			t.Errorf("%s heard %+v", name, heard[name])
		}
	}
}

func TestASilentRobotHoldsUpNoStopOfAnother(t *testing.T) {
	inParallel(t)
	p, c := openCrowd(t)
	c.deafen("silent")
	c.set("silent", running)
	c.set("sound", running)
	p.press(card("silent"))
	p.sees("h1", "silent")
	p.types(strings.Repeat(kb.Escape, 8)) // more than a browser has connections
	p.press("a.back")
	p.press(card("sound"))
	p.sees("h1", "sound")
	p.types(kb.Escape)
	p.sees(alerts, "sound "+confirms)
}

// A browser shares six connections among all of its tabs, and queues the rest.
func TestAStopGetsThroughWhileItsRequestIsQueued(t *testing.T) {
	inParallel(t)
	p, c := openCrowd(t)
	c.set("arm", running)
	p.sees(card("arm"), "Running")
	evaluate[bool](p, `(window.fetch = () => new Promise(() => {}), true)`)
	p.clickStop()
	p.sees(card("arm"), "Stopped by an operator")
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
			p, c := openCrowd(b)
			c.fill(p, robots)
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
