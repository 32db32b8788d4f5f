package pagetest

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/supervise"
)

const (
	dock = `[data-task="dock"]`
	// atRestWords matches whatever reads as "it stands still".
	atRestWords = `/(?<!not |un)confirmed|stopped|idle|ready for/i`
)

// newCart returns the cart example, so far from its dock that it drives for as long as a test lasts.
func newCart(t *testing.T) (*rig.Workspace, *rig.Robot) {
	t.Helper()
	workspace := rig.New(t)
	return workspace, workspace.Example("cart",
		rig.Edit{Old: "lasts: 3s", New: "lasts: 5m"}, rig.Edit{Old: "start: 200", New: "start: 100000"},
		rig.Edit{Old: "max_age: 300ms", New: "max_age: 5s"}, rig.Edit{Old: "max_age: 200ms", New: "max_age: 5s"})
}

func (p *tab) startCart(cart *serialsim.Board) {
	p.t.Helper()
	p.retryUntil(func() { p.press(dock) }, showing(state, "Running"))
	_, err := cart.Await(p.t.Context(), func(serialsim.Line) bool { return cart.Moving() })
	rig.Check(p.t, err)
}

// forbid looks at every draw from now on. check fails the test if any matched.
func (p *tab) forbid(selector, pattern string) (check func()) {
	p.t.Helper()
	evaluate[bool](p, script(`(() => {
		window.forbidden = new Set();
		const look = () => document.querySelectorAll(%s).forEach((e) => `, selector)+pattern+`.test(e.textContent) && forbidden.add(e.textContent));
		new MutationObserver(look).observe(document, {subtree: true, childList: true, characterData: true});
		return look(), true;
	})()`)
	return func() {
		p.t.Helper()
		if said := evaluate[[]string](p, `[...forbidden]`); len(said) > 0 {
			p.t.Errorf("the page said %q", said)
		}
	}
}

func TestACartThatIsCutOffIsNeverCountedAsStopped(t *testing.T) {
	inParallel(t)
	mosquitto, host := brokertest.Start(t), rig.New(t)
	dashboard := host.Start("dashboard", "--broker", mosquitto.URL, "--listen", anyPort)
	url := dashboard.DashboardURL()
	workspace, robot := newCart(t)
	network, cart := newProxy(t, mosquitto), robot.Board("base")
	workspace.Start("serve", robot.File, "--model", "rules", "--broker", network.URL)
	newFakeFleet(t, mosquitto).set("arm", idle)
	p := open(t, url)
	p.press(card("cart"))
	p.startCart(cart)
	p.press("a.back")
	check := p.forbid(".alerts .notice, "+card("cart"), atRestWords)

	network.cut()
	p.awaitText(card("cart"), "Lost")
	restart := func() {
		dashboard.Signal(syscall.SIGKILL)
		dashboard.Wait()
		p.awaitText(alerts, "No link to the dashboard's server")
		mosquitto.Restart()
		dashboard = host.Start("dashboard", "--broker", mosquitto.URL, "--listen", strings.TrimPrefix(url, "http://"))
		dashboard.DashboardURL()
	}
	// With nothing on its disk, the server learns of the cart from the open page.
	rig.Check(t, os.RemoveAll(host.State))
	restart()
	p.awaitText(card("arm"), "Idle")
	p.awaitText(card("cart"), "Lost")
	stopAll := host.Start("ctl", "--broker", mosquitto.URL, "--timeout", "8s", "stop", "--all")
	p.clickStop()
	p.awaitText(alerts, "No confirmation from cart.")
	stopAll.Wait().Want(t, 3, "cart: STOP NOT CONFIRMED")
	check()

	// With no page open, it has its disk.
	p.close()
	dashboard.Signal(syscall.SIGKILL)
	dashboard.Wait()
	p = open(t, host.Start("dashboard", "--broker", mosquitto.URL, "--listen", anyPort).DashboardURL())
	p.awaitText(card("arm"), "Stopped")
	p.awaitText(card("cart"), "Lost")
	if !cart.Moving() {
		t.Fatal("the cart was not moving")
	}

	network.restore()
	p.awaitText(card("cart"), "Running")
	p.clickStop()
	p.awaitText(alerts, "All 2 robots "+confirms)
	if cart.Moving() {
		t.Error("the cart drives on")
	}
}

func TestACartWhoseCableIsPulledNeverReadsAsAtRest(t *testing.T) {
	inParallel(t)
	workspace, robot := newCart(t)
	cart := robot.Board("base")
	serve := func(address string) *rig.Process {
		return workspace.Start("serve", robot.File, "--model", "rules", "--listen", address)
	}
	process := serve(anyPort)
	url := process.DashboardURL()
	p := open(t, url)
	p.onPhone()
	p.startCart(cart)
	check := p.forbid(".headline, .alerts .notice, .first h2, .first .lead, .steps > :first-child", atRestWords)
	robot.Unplug("base")
	p.clickStop()
	p.awaitText(state, "Stop unconfirmed")
	p.awaitText(".first .notice", "base is not connected")
	p.await("!" + showing(alerts, "Stopping"))
	p.screenshot("unconfirmed")

	process.Signal(syscall.SIGTERM)
	process.Wait()
	p.awaitText(alerts, "No link to the dashboard's server")
	serve(strings.TrimPrefix(url, "http://"))
	p.awaitText(cause, "Not known to be at rest")
	p.awaitText(".first .notice", "base is not connected")
	p.awaitText(alerts, "No confirmation from cart.")
	if check(); !cart.Moving() {
		t.Fatal("the cart was not moving")
	}

	robot.Plug("base")
	p.awaitText(state, "Idle")
	if p.wantNo(alerts, "NOT confirmed"); cart.Moving() {
		t.Error("the cart drives on")
	}
}

func TestAStopUnderWayIsNeitherGoodNewsNorAnAlarm(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.set("braking", supervise.Status{State: supervise.Stopped, Reason: "operator", Unconfirmed: true, Stopping: true})
	fleet.set("ending", supervise.Status{State: supervise.Running, Stopping: true})
	p.awaitText(cause, "2 stopping")
	p.wantNo("#app", "confirmed")
	p.wantNo("#app", "Stopped")
}

func TestAnUnconfirmedStopStandsOnEveryPageUntilItIsAnswered(t *testing.T) {
	inParallel(t)
	const alarm = "Use the power switch. No confirmation from yak, zebu."
	p, fleet := openFleet(t)
	for _, name := range []string{"ant", "bee", "yak", "zebu"} {
		fleet.set(name, running)
	}
	fleet.ignoreCommands("yak")
	p.awaitText(cause, "4 running")
	fleet.drop("zebu")
	p.clickStop()
	p.awaitText(alerts, alarm)
	other := open(t, evaluate[string](p, `location.href`))
	other.awaitText(alerts, alarm)
	other.awaitText("a.card:nth-of-type(1)", "yakStop unconfirmed")
	other.awaitText("a.card:nth-of-type(2)", "Stop unconfirmed")

	p.press(card("ant"))
	p.awaitText("h1", "ant")
	p.clickStop()
	p.awaitText(alerts, "ant "+confirms)
	p.awaitText(".alerts .notice.bad:first-child", alarm)

	fleet.set("yak", stopped)
	other.press(card("zebu"))
	other.press("#dismiss")
	if !other.hasFocus("#seen:invalid") {
		t.Error("a dismissal did not ask for its tick")
	}
	p.awaitText(alerts, "No confirmation from zebu.")
	other.press("#seen")
	other.press("#dismiss")
	other.awaitText("h1", "3 robots")
	p.await("!" + showing(alerts, "NOT confirmed"))
}

func TestAConfirmationGoesOnceItIsUntrue(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*fakeFleet){
		"started":     func(fleet *fakeFleet) { fleet.set("ant", running) },
		"a new robot": func(fleet *fakeFleet) { fleet.set("cat", running) },
		"lost": func(fleet *fakeFleet) {
			fleet.set("ant", supervise.Status{State: supervise.Offline, Reason: "connection_lost"})
		},
		"in doubt": func(fleet *fakeFleet) {
			fleet.set("ant", supervise.Status{State: supervise.Stopped, Unconfirmed: true})
		},
	} {
		t.Run(name, func(t *testing.T) {
			inParallel(t)
			p, fleet := openFleet(t)
			fleet.set("ant", running)
			fleet.set("bee", running)
			p.awaitText(cause, "2 running")
			p.clickStop()
			p.awaitText(alerts, "All 2 robots "+confirms)
			change(fleet)
			p.await(`document.querySelector(".cause").textContent !== "2 stopped"`)
			p.wantNo(alerts, confirms)
		})
	}
}

func TestAConfirmationIsNotShownOverARobotThatWasStartedWhileTheOthersAnswered(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	fleet.set("ant", running)
	fleet.set("bee", running)
	p.awaitText(cause, "2 running")
	// The answer is held back until the robot has been started again.
	evaluate[bool](p, `((fetch) => (window.fetch = (...request) => fetch(...request).then((answer) => new Promise((resolve) => {
		document.body.dataset.answered = true;
		window.release = () => resolve(answer);
	})), true))(window.fetch)`)
	check := p.forbid(alerts, "/confirmed the stop/")
	p.clickStop()
	p.await(`document.body.dataset.answered`)
	fleet.set("ant", running)
	p.awaitText(cause, "1 running · 1 stopped")
	evaluate[bool](p, `release(), true`)
	p.await("!" + showing(alerts, "Stopping"))
	check()
}

func TestARobotThatDiedWhileTheBrokerWasDownDoesNotComeBack(t *testing.T) {
	inParallel(t)
	a, mosquitto := newArm(t), brokertest.Start(t)
	process := a.Serve("--model-url", rig.ModelURL(t, rig.Hang), "--broker", mosquitto.URL)
	p := open(t, fleetURL(t, mosquitto)+"/#/robot/arm")
	p.press(moveRed)
	p.awaitText(state, "Running")
	mosquitto.Kill()
	p.awaitText(state, "Not heard")
	check := p.forbid(state, "/Running/")
	process.Signal(syscall.SIGKILL)
	process.Wait()
	mosquitto.Restart()
	p.awaitText(alerts, "No link to this robot")
	check()
}

func TestARobotThatHadExitedIsNotHeardWhileTheBrokerIsDown(t *testing.T) {
	inParallel(t)
	mosquitto := brokertest.Start(t)
	p := open(t, fleetURL(t, mosquitto))
	fleet := newFakeFleet(t, mosquitto)
	fleet.set("arm", running)
	p.awaitText(card("arm"), "Running")
	p.clickStop()
	p.awaitText(alerts, "arm "+confirms)
	fleet.set("arm", supervise.Status{State: supervise.Offline, Reason: "operator"})
	p.awaitText(card("arm"), "Offline")
	mosquitto.Kill()
	p.awaitText(card("arm"), "Not heard")
	p.wantNo("#app", "Stopped")
	p.wantNo(alerts, confirms)
}

func TestStepsAfterAGapAreUnderTheirOwnGoal(t *testing.T) {
	inParallel(t)
	const goal = `[aria-label="Steps"] .goal`
	mosquitto := brokertest.Start(t)
	network, fleet := newProxy(t, mosquitto), newFakeFleet(t, mosquitto)
	p := open(t, rig.New(t).Start("dashboard", "--broker", network.URL, "--listen", anyPort).DashboardURL()+"/#/robot/arm")
	step := func(number int, action string) {
		fleet.send(broker.Events, "arm", script(`{"type":"decision","step":%s,"action":%s,"verdict":"run","state":{}}`, number, action))
		p.awaitText(steps, action)
	}
	outage := func(meanwhile supervise.Status) {
		network.cut()
		p.awaitText(state, "Not heard")
		fleet.set("arm", meanwhile)
		network.restore()
		p.awaitText(state, "Running")
	}
	wantSteps := func(want string) {
		t.Helper()
		if got := evaluate[string](p, `[...document.querySelectorAll(".steps > li :is(h3, .event strong)")].map((e) => e.textContent).reverse().join()`); got != want {
			t.Errorf("the steps are %s, want %s", got, want)
		}
	}
	old := supervise.Status{State: supervise.Running, Run: "1", Goal: "The old goal"}
	fleet.set("arm", old)
	p.awaitText(state, "Running")
	fleet.send(broker.Events, "arm", `{"type":"header","run":"1","goal":"The old goal"}`)
	step(0, "first")
	step(2, "third")
	outage(old)
	step(3, "fourth")
	wantSteps("first,A gap,third,A gap,fourth")

	outage(supervise.Status{State: supervise.Running, Run: "2", Goal: "The new goal"})
	step(4, "later")
	p.awaitText(goal, "The new goal")
	wantSteps("A gap,later")
}
