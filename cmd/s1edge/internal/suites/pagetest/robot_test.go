package pagetest

import (
	"math"
	"sync"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

// bothWays runs a test on the robot's own dashboard, and on one that reaches it through a broker.
func bothWays(t *testing.T, test func(t *testing.T, page func(a *armFixture, flags ...string) *tab)) {
	t.Parallel()
	t.Run("listen", func(t *testing.T) {
		inParallel(t)
		test(t, (*armFixture).page)
	})
	t.Run("broker", func(t *testing.T) {
		inParallel(t)
		mosquitto := brokertest.Start(t)
		test(t, func(a *armFixture, flags ...string) *tab {
			a.Serve(append(flags, "--broker", mosquitto.URL)...)
			p := open(t, fleetURL(t, mosquitto))
			p.press("a.card")
			p.awaitText(`[data-gauge="servos_cool"]`, "Holds")
			return p
		})
	})
}

func TestAMoveIsStoppedResetAndBegunAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, page func(*armFixture, ...string) *tab) {
		a := newArm(t, slow)
		p := page(a, "--model", "rules")
		p.press(moveRed)
		p.awaitText(steps, "In progress")
		p.awaitText(".drawing", "arm")
		a.awaitMotion("shoulder_pan")
		p.clickStop()
		p.awaitText(alerts, "arm "+confirms)
		a.WantHeld()
		p.awaitText(cause, "Stopped by an operator")
		p.awaitText(steps, "Not done after")
		p.awaitText(steps, "Stopped by an operator")

		since := len(a.Emulator.Packets())
		p.press("#reset")
		if !p.hasFocus("#checked:invalid") {
			t.Error("a reset did not ask for its tick")
		}
		p.reset()
		p.wantNo(alerts, confirms)
		p.retryUntil(func() { p.press(moveRed) }, showing(alerts, "memory is unsure"))
		p.enterMemory("right", "green block")
		p.retryUntil(func() { p.press("#remember") }, "!"+showing(memory, unsure))
		p.awaitText(`[data-gauge="right_pad"]`, "green block")
		a.WantNoActuation(since)

		p.retryUntil(func() { p.press(moveRed) }, showing(state, "Running"))
		a.awaitMotion(anyJoint...)
	})
}

func TestAHandoffIsAnswered(t *testing.T) {
	bothWays(t, func(t *testing.T, page func(*armFixture, ...string) *tab) {
		a := newArm(t, rig.FastArm)
		p := page(a, "--model-url", rig.ModelURL(t, unsureOfPlace))
		p.press(moveRed)
		p.awaitText(state, "Needs you")
		p.awaitText(`[aria-label="Needs you"] .odds .picked .figure`, "0.80")
		p.awaitText(".margin", "0.80 is below 0.90")
		p.awaitText(".step summary", "withheld")
		a.WantBlock(red, feetechsim.InGripper)
		p.retryUntil(func() { p.press("#ask-again") }, showing(steps, "Resumed"))
		p.await(showing(".steps > :first-child", "Stop confirmed") + "&&" + showing(state, "Needs you"))

		p.retryUntil(func() { p.press(`[data-call="place(pad=middle)"]`) }, showing(steps, "Operator's choice"))
		p.awaitText(cause, "Task done")
		a.WantBlock(red, "middle")
	})
}

func TestAHandoffShowsTheDoubtedValueAndAnAbortReadsAsOne(t *testing.T) {
	inParallel(t)
	p := newArm(t).page("--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		picks := map[string]string{"next_action": "pick", "pick__pad": "left"}
		answers := modeltest.Answers(request.Questions, picks, 0.99)
		answers["pick__pad"] = modeltest.Answers(request.Questions, picks, 0.55)["pick__pad"]
		return modeltest.Reply(answers)
	}))
	p.onPhone()
	p.press(moveRed)
	p.awaitText(".doubt strong", "pad=left 0.55")
	p.awaitText(".doubt", "pick 0.99")
	p.screenshot("doubt")
	p.retryUntil(func() { p.press("#abort") }, showing(state, "Idle"))
	p.awaitText(cause, "Aborted by an operator")
	p.awaitText(".steps > :first-child strong", "Aborted by an operator")
	p.scrollTo(`[data-gauge="arm.shoulder_pan_angle"]`)
	p.screenshot("readings")
	p.press(`.tabs a[href$="/runs"]`)
	p.awaitText(".runs a", "Aborted by an operator")
}

func TestATaskIsPausedResumedAndAborted(t *testing.T) {
	inParallel(t)
	asked, pausing := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	a := newArm(t, rig.FastArm)
	p := a.page("--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		if len(request.State.History) > 0 {
			return modeltest.Hang()
		}
		announce()
		select {
		case <-pausing:
		case <-t.Context().Done():
		}
		return rig.Choose(request, "pick", "left", 0.97)
	}))
	p.press(moveRed)
	rig.Await(t, "the first question", asked)
	p.press("#pause")
	p.awaitText(cause, "Pausing")
	close(pausing)
	p.awaitText(state, "Paused")
	p.press("#resume")
	p.awaitText(steps, "Resumed after a pause")
	p.awaitText(steps, "Done in")
	p.awaitText(state, "Running")
	p.press("#abort")
	p.awaitText(steps, "an operator aborted the task")
	a.WantHeld()
	a.WantBlock(red, feetechsim.InGripper)
}

func TestEverythingWorksByKeyboard(t *testing.T) {
	inParallel(t)
	a, mosquitto := newArm(t, rig.FastArm), brokertest.Start(t)
	a.Serve("--broker", mosquitto.URL, "--model-url", rig.ModelURL(t, unsureOfPlace))
	p := open(t, fleetURL(t, mosquitto))
	p.keysTo("a.card", kb.Enter)
	p.keysTo("#goal", "half a go"+kb.Escape)
	p.awaitText(alerts, "arm "+confirms)
	p.retryUntil(func() { p.keysTo("#checked", " "); p.keysTo("#reset", kb.Enter) }, showing(state, "Idle"))
	p.keysTo(`select[name=":right"]`, "n")
	p.keysTo("#remember", kb.Enter)
	p.awaitText(`[data-gauge="right_pad"]`, "nothing")
	p.keysTo(moveRed, kb.Enter)
	p.keysTo(`[data-call="place(pad=middle)"]`, " ")
	p.awaitText(cause, "Task done")
	a.WantBlock(red, "middle")
	p.keysTo(".step summary", kb.Enter)
	p.awaitText(".step details[open]", "Facts at this step")
	p.keysTo(`[aria-label="Plot arm.temperature"]`, " ")
	p.awaitText("figure.plot", "arm.temperature")
	p.keysTo("a.back", kb.Enter)
	p.awaitText("#stop", "STOP ALL")
	p.keysTo("#stop", kb.Enter)
	p.awaitText(".card", "Stopped")
}

func TestAPastRunOpensFromItsTrace(t *testing.T) {
	inParallel(t)
	a := newArm(t, rig.FastArm)
	if exit := a.Run("run", a.Robot.File, "--model", "rules"); exit.Code != 0 {
		t.Fatalf("the run exited with %d", exit.Code)
	}
	p := a.page("--model", "rules")
	p.press(`.tabs a[href$="/runs"]`)
	p.awaitText(".runs a", "Task done")
	p.press(".runs a")
	p.awaitText(steps, "pick(pad=left)")
	p.awaitText(steps, "place(pad=middle)")
	p.awaitText("figure.plot", "Model latency")
	p.clickStop()
	p.awaitText(alerts, confirms)
}

func TestViewOnlyCanStopAndNothingElse(t *testing.T) {
	inParallel(t)
	a := newArm(t, slow)
	process := a.Start("run", a.Robot.File, "--model-url", rig.ModelURL(t, rig.Hang), "--listen", anyPort, "--view-only")
	p := open(t, process.DashboardURL())
	p.awaitText("main", "view-only")
	p.awaitText(state, "Running")
	p.awaitText("#abort:disabled", "Abort")
	p.wantNo("main :is(button, input, select):enabled:not(.toggle)", "")
	p.clickStop()
	p.awaitText(alerts, confirms)
	process.Wait()
	if run := a.LastTrace(); run.End.Reason != ending.Operator || !run.Stop.Confirmed {
		t.Errorf("the run ended %+v, with the stop %+v", run.End, run.Stop)
	}
	p.awaitText(state, "Offline")
}

func TestARunThatExitsOnTheStreamsStopLeavesNoAlarm(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]string{"the request fails first": `Promise.reject()`, "it hangs": `new Promise(() => {})`} {
		t.Run(name, func(t *testing.T) {
			inParallel(t)
			a := newArm(t)
			p := open(t, a.Start("run", a.Robot.File, "--model-url", rig.ModelURL(t, rig.Hang), "--listen", anyPort).DashboardURL())
			p.awaitText(state, "Running")
			evaluate[bool](p, `(window.fetch = () => `+request+`, true)`)
			p.clickStop()
			p.awaitText(alerts, "Nothing is known since")
			p.wantNo(alerts, "NOT confirmed")
		})
	}
}

func TestThePageAsksForItsToken(t *testing.T) {
	inParallel(t)
	const token = "0123456789abcdef"
	a := newArm(t)
	a.Write("token", token+"\n")
	p := a.page("--model", "rules", "--token-file", "token")
	p.awaitText(alerts, "Without the token, STOP cannot get through")
	p.keysTo("#token", "a-guess"+kb.Enter)
	p.awaitText("main", "That token was refused")
	p.wantNo("h1", "arm")
	p.fill("#token", "")
	p.keysTo("#token", token+kb.Enter)
	p.awaitText(state, "Idle")
	p.do(chromedp.Reload())
	p.awaitText(state, "Idle")
	p.clickStop()
	p.awaitText(alerts, confirms)
}

func TestAFrozenServerGoesStaleAndComesBack(t *testing.T) {
	inParallel(t)
	workspace := rig.New(t)
	process := workspace.Start("serve", workspace.Example("arm").File, "--sim", "--model", "rules", "--listen", anyPort)
	p := open(t, process.DashboardURL())
	p.awaitText(".headline", "Simulated")
	p.awaitText(`[data-gauge="servos_cool"]`, "Holds")
	process.Freeze()
	p.wantStale("No link to the dashboard's server")
	process.Signal(syscall.SIGCONT)
	p.await("!" + showing(alerts, "No link") + "&& !" + showing(state, "Not heard"))
}

func (p *tab) wantStale(why string) {
	p.t.Helper()
	p.awaitText(alerts, why+". STOP may not get through, so use the power switch")
	p.awaitText(state, "Not heard")
	p.awaitText(`[data-gauge="arm.temperature"].stale`, "stale")
	p.awaitText(`[data-gauge="servos_cool"]`, "Unknown")
	p.awaitText(moveRed+":disabled", "")
	p.awaitText("#stop:enabled", "STOP")
}

// The points come from TheRobotStudio's model of the SO-101, in metres.
func TestTheDrawnArmReachesTheRealOnesPoints(t *testing.T) {
	inParallel(t)
	p := open(t, fleetURL(t, brokertest.Start(t)))
	for degrees, want := range map[[5]float64][3]float64{
		{0, 0, 0, 0, 0}:       {0.3914, 0, 0.2265},
		{30, 0, 0, 0, 0}:      {0.3441, -0.1763, 0.2265},
		{20, -30, 40, 25, 60}: {0.2810, -0.0955, 0.1151},
	} {
		got := evaluate[[3]float64](p, script(`import("/so101.js").then((arm) => arm.places(%s).at(-1))`, degrees))
		if math.Hypot(math.Hypot(got[0]-want[0], got[1]-want[1]), got[2]-want[2]) > 0.0001 {
			t.Errorf("at %v the tool is at %.4f, want %v", degrees, got, want)
		}
	}
}
