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
func bothWays(t *testing.T, test func(t *testing.T, page func(c *cell, flags ...string) *tab)) {
	t.Parallel()
	t.Run("listen", func(t *testing.T) {
		inParallel(t)
		test(t, (*cell).page)
	})
	t.Run("broker", func(t *testing.T) {
		inParallel(t)
		mosquitto := brokertest.Start(t)
		test(t, func(c *cell, flags ...string) *tab {
			c.Serve(append(flags, "--broker", mosquitto.URL)...)
			p := open(t, fleetURL(t, mosquitto))
			p.press("a.card")
			p.sees(`[data-gauge="servos_cool"]`, "Holds")
			return p
		})
	})
}

func TestAMoveIsStoppedResetAndBegunAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, page func(*cell, ...string) *tab) {
		c := newCell(t, slow)
		p := page(c, "--model", "rules")
		p.press(moveRed)
		p.sees(steps, "In progress")
		p.sees(".drawing", "arm")
		c.awaitMotion("shoulder_pan")
		p.clickStop()
		p.sees(alerts, "arm "+confirms)
		c.WantHeld()
		p.sees(cause, "Stopped by an operator")
		p.sees(steps, "Not done after")
		p.sees(steps, "Stopped by an operator")

		since := len(c.Emulator.Packets())
		p.press("#reset")
		if !p.hasFocus("#checked:invalid") {
			t.Error("a reset did not ask for its tick")
		}
		p.reset()
		p.wantNo(alerts, confirms)
		p.insists(func() { p.press(moveRed) }, showing(alerts, "memory is unsure"))
		p.remembers("right", "green block")
		p.insists(func() { p.press("#remember") }, "!"+showing(memory, unsure))
		p.sees(`[data-gauge="right_pad"]`, "green block")
		c.WantNoActuation(since)

		p.insists(func() { p.press(moveRed) }, showing(state, "Running"))
		c.awaitMotion(anyJoint...)
	})
}

func TestAHandoffIsAnswered(t *testing.T) {
	bothWays(t, func(t *testing.T, page func(*cell, ...string) *tab) {
		c := newCell(t, rig.FastArm)
		p := page(c, "--model-url", rig.ModelURL(t, unsureOfPlace))
		p.press(moveRed)
		p.sees(state, "Needs you")
		p.sees(`[aria-label="Needs you"] .odds .picked .figure`, "0.80")
		p.sees(".margin", "0.80 is below 0.90")
		p.sees(".step summary", "withheld")
		c.WantBlock(red, feetechsim.InGripper)
		p.insists(func() { p.press("#ask-again") }, showing(steps, "Resumed"))
		p.awaits(showing(".steps > :first-child", "Stop confirmed") + "&&" + showing(state, "Needs you"))

		p.insists(func() { p.press(`[data-call="place(pad=middle)"]`) }, showing(steps, "Operator's choice"))
		p.sees(cause, "Task done")
		c.WantBlock(red, "middle")
	})
}

func TestAHandoffShowsTheDoubtedValueAndAnAbortReadsAsOne(t *testing.T) {
	inParallel(t)
	p := newCell(t).page("--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		picks := map[string]string{"next_action": "pick", "pick__pad": "left"}
		answers := modeltest.Answers(request.Questions, picks, 0.99)
		answers["pick__pad"] = modeltest.Answers(request.Questions, picks, 0.55)["pick__pad"]
		return modeltest.Reply(answers)
	}))
	p.onPhone()
	p.press(moveRed)
	p.sees(".doubt strong", "pad=left 0.55")
	p.sees(".doubt", "pick 0.99")
	p.picture("doubt")
	p.insists(func() { p.press("#abort") }, showing(state, "Idle"))
	p.sees(cause, "Aborted by an operator")
	p.sees(".steps > :first-child strong", "Aborted by an operator")
	p.scrollTo(`[data-gauge="arm.shoulder_pan_angle"]`)
	p.picture("readings")
	p.press(`.tabs a[href$="/runs"]`)
	p.sees(".runs a", "Aborted by an operator")
}

func TestATaskIsPausedResumedAndAborted(t *testing.T) {
	inParallel(t)
	asked, pausing := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	c := newCell(t, rig.FastArm)
	p := c.page("--model-url", rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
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
	p.sees(cause, "Pausing")
	close(pausing)
	p.sees(state, "Paused")
	p.press("#resume")
	p.sees(steps, "Resumed after a pause")
	p.sees(steps, "Done in")
	p.sees(state, "Running")
	p.press("#abort")
	p.sees(steps, "an operator aborted the task")
	c.WantHeld()
	c.WantBlock(red, feetechsim.InGripper)
}

func TestEverythingWorksByKeyboard(t *testing.T) {
	inParallel(t)
	c, mosquitto := newCell(t, rig.FastArm), brokertest.Start(t)
	c.Serve("--broker", mosquitto.URL, "--model-url", rig.ModelURL(t, unsureOfPlace))
	p := open(t, fleetURL(t, mosquitto))
	p.keysTo("a.card", kb.Enter)
	p.keysTo("#goal", "half a go"+kb.Escape)
	p.sees(alerts, "arm "+confirms)
	p.insists(func() { p.keysTo("#checked", " "); p.keysTo("#reset", kb.Enter) }, showing(state, "Idle"))
	p.keysTo(`select[name=":right"]`, "n")
	p.keysTo("#remember", kb.Enter)
	p.sees(`[data-gauge="right_pad"]`, "nothing")
	p.keysTo(moveRed, kb.Enter)
	p.keysTo(`[data-call="place(pad=middle)"]`, " ")
	p.sees(cause, "Task done")
	c.WantBlock(red, "middle")
	p.keysTo(".step summary", kb.Enter)
	p.sees(".step details[open]", "Facts at this step")
	p.keysTo(`[aria-label="Plot arm.temperature"]`, " ")
	p.sees("figure.plot", "arm.temperature")
	p.keysTo("a.back", kb.Enter)
	p.sees("#stop", "STOP ALL")
	p.keysTo("#stop", kb.Enter)
	p.sees(".card", "Stopped")
}

func TestAPastRunOpensFromItsTrace(t *testing.T) {
	inParallel(t)
	c := newCell(t, rig.FastArm)
	if exit := c.Run("run", c.Robot.File, "--model", "rules"); exit.Code != 0 {
		t.Fatalf("the run exited with %d", exit.Code)
	}
	p := c.page("--model", "rules")
	p.press(`.tabs a[href$="/runs"]`)
	p.sees(".runs a", "Task done")
	p.press(".runs a")
	p.sees(steps, "pick(pad=left)")
	p.sees(steps, "place(pad=middle)")
	p.sees("figure.plot", "Model latency")
	p.clickStop()
	p.sees(alerts, confirms)
}

func TestViewOnlyCanStopAndNothingElse(t *testing.T) {
	inParallel(t)
	c := newCell(t, slow)
	process := c.Start("run", c.Robot.File, "--model-url", rig.ModelURL(t, rig.Hang), "--listen", anyPort, "--view-only")
	p := open(t, process.DashboardURL())
	p.sees("main", "view-only")
	p.sees(state, "Running")
	p.sees("#abort:disabled", "Abort")
	p.wantNo("main :is(button, input, select):enabled:not(.toggle)", "")
	p.clickStop()
	p.sees(alerts, confirms)
	process.Wait()
	if run := c.LastTrace(); run.End.Reason != ending.Operator || !run.Stop.Confirmed {
		t.Errorf("the run ended %+v, with the stop %+v", run.End, run.Stop)
	}
	p.sees(state, "Offline")
}

func TestARunThatExitsOnTheStreamsStopLeavesNoAlarm(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]string{"the request fails first": `Promise.reject()`, "it hangs": `new Promise(() => {})`} {
		t.Run(name, func(t *testing.T) {
			inParallel(t)
			c := newCell(t)
			p := open(t, c.Start("run", c.Robot.File, "--model-url", rig.ModelURL(t, rig.Hang), "--listen", anyPort).DashboardURL())
			p.sees(state, "Running")
			evaluate[bool](p, `(window.fetch = () => `+request+`, true)`)
			p.clickStop()
			p.sees(alerts, "Nothing is known since")
			p.wantNo(alerts, "NOT confirmed")
		})
	}
}

func TestThePageAsksForItsToken(t *testing.T) {
	inParallel(t)
	const token = "0123456789abcdef"
	c := newCell(t)
	c.Write("token", token+"\n")
	p := c.page("--model", "rules", "--token-file", "token")
	p.sees(alerts, "Without the token, STOP cannot get through")
	p.keysTo("#token", "a-guess"+kb.Enter)
	p.sees("main", "That token was refused")
	p.wantNo("h1", "arm")
	p.fill("#token", "")
	p.keysTo("#token", token+kb.Enter)
	p.sees(state, "Idle")
	p.do(chromedp.Reload())
	p.sees(state, "Idle")
	p.clickStop()
	p.sees(alerts, confirms)
}

func TestAFrozenServerGoesStaleAndComesBack(t *testing.T) {
	inParallel(t)
	workspace := rig.New(t)
	process := workspace.Start("serve", workspace.Example("arm").File, "--sim", "--model", "rules", "--listen", anyPort)
	p := open(t, process.DashboardURL())
	p.sees(".headline", "Simulated")
	p.sees(`[data-gauge="servos_cool"]`, "Holds")
	process.Freeze()
	p.wantStale("No link to the dashboard's server")
	process.Signal(syscall.SIGCONT)
	p.awaits("!" + showing(alerts, "No link") + "&& !" + showing(state, "Not heard"))
}

func (p *tab) wantStale(why string) {
	p.t.Helper()
	p.sees(alerts, why+". STOP may not get through, so use the power switch")
	p.sees(state, "Not heard")
	p.sees(`[data-gauge="arm.temperature"].stale`, "stale")
	p.sees(`[data-gauge="servos_cool"]`, "Unknown")
	p.sees(moveRed+":disabled", "")
	p.sees("#stop:enabled", "STOP")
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
