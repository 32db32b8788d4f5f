package pagetest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the page on a phone")

const phoneWidth, phoneHeight = 360, 640

func (p *tab) onPhone() {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(phoneWidth, phoneHeight, chromedp.EmulateMobile, chromedp.EmulateTouch))
}

func (p *tab) screenshot(name string) {
	p.t.Helper()
	if *screenshots != "" {
		png, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		rig.Check(p.t, err)
		rig.Check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), png, 0o600))
	}
}

// A box is where an element is on the screen.
type box struct{ X, Y, Width, Height float64 }

func (p *tab) boxOf(selector string) box {
	p.t.Helper()
	p.awaitText(selector, "")
	return evaluate[box](p, script(`document.querySelector(%s).getBoundingClientRect().toJSON()`, selector))
}

func (p *tab) scrollTo(selector string) {
	p.t.Helper()
	evaluate[bool](p, script(`document.querySelector(%s).scrollIntoView({block: "center"}), true`, selector))
}

// tap clicks the middle of a box. The browser is told when, so that a loaded machine cannot stretch a double tap.
func (p *tab) tap(on box, at time.Time) {
	p.t.Helper()
	for _, kind := range []input.DispatchMouseEventType{"mousePressed", "mouseReleased"} {
		_, err := chromedp.Call(p.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{
			Type: kind, X: on.X + on.Width/2, Y: on.Y + on.Height/2, Button: input.MouseButtonLeft, ClickCount: 1,
			Timestamp: input.TimeSinceEpoch(float64(at.UnixMicro()) / 1e6),
		})
		rig.Check(p.t, err)
	}
}

// touch taps with a finger, whose click comes a little later.
func (p *tab) touch(on box) {
	p.t.Helper()
	for _, event := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: on.X + on.Width/2, Y: on.Y + on.Height/2}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, event)
		rig.Check(p.t, err)
	}
}

// countCommands counts those that the page sends from now on.
func (p *tab) countCommands() (sent func() int) {
	evaluate[bool](p, `((fetch) => (window.posts = 0, window.fetch = (...request) => (posts++, fetch(...request)), true))(window.fetch)`)
	return func() int { return evaluate[int](p, `posts`) }
}

const (
	secondTap = 180 * time.Millisecond
	pause     = 9 // frames, after which a tap is a new one
)

func TestTheSecondTapOnResetOrAbortStartsNothing(t *testing.T) {
	inParallel(t)
	a := newArm(t, slow)
	p := a.page("--model-url", rig.ModelURL(t, rig.Escalate))
	p.onPhone()
	sent := p.countCommands()
	doubleTap := func(button string) {
		t.Helper()
		p.awaitFrames(pause)
		p.scrollTo(button)
		first, commands, packets := time.Now(), sent(), len(a.Emulator.Packets())
		p.tap(p.boxOf(button), first)
		p.awaitText(state, "Idle")
		for _, mover := range []string{moveRed, `[data-task="swap"]`} { // wherever a screen of another size puts them
			p.scrollTo(mover)
			p.tap(p.boxOf(mover), first.Add(secondTap))
		}
		if more := sent() - commands; more != 1 {
			t.Errorf("a double tap on %s sent %d commands", button, more)
		}
		a.WantNoActuation(packets)
	}
	p.awaitText(state, "Idle")
	p.clickStop()
	p.awaitText(alerts, confirms)
	p.press("#checked")
	doubleTap("#reset")

	p.awaitFrames(pause)
	p.awaitText(moveRed+":not([data-settling])", "")
	p.touch(p.boxOf(moveRed))
	p.awaitText(state, "Needs you")
	doubleTap("#abort")
}

func TestAButtonThatHasJustMovedTakesNoPress(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	ready := supervise.Status{State: supervise.Idle, Tasks: []string{"move_red"}}
	fleet.set("arm", ready)
	p.press(card("arm"))
	p.awaitText(moveRed+":not([data-settling])", "")
	sent, aimed := p.countCommands(), time.Now()
	ready.Warning = "this pushes the button down"
	fleet.set("arm", ready)
	p.awaitText("main", "pushes the button down")
	p.tap(p.boxOf(moveRed), aimed.Add(secondTap))
	if sent() > 0 {
		t.Error("it took the press")
	}
}

func TestADoubleClickOnAChoiceIsOneChoice(t *testing.T) {
	inParallel(t)
	const choice = `[data-call="pick(pad=left)"]`
	for _, twice := range []func(*tab){
		func(p *tab) {
			p.awaitText(choice+":not([data-settling])", "")
			first, on := time.Now(), p.boxOf(choice)
			p.tap(on, first)
			p.tap(on, first.Add(secondTap))
		},
		func(p *tab) { p.keysTo(choice, kb.Enter+kb.Enter) },
	} {
		p := newArm(t, slow).page("--model-url", rig.ModelURL(t, rig.Escalate))
		p.press(moveRed)
		p.awaitText(state, "Needs you")
		sent := p.countCommands()
		twice(p)
		p.awaitText(steps, "Operator's choice")
		if p.wantNo(alerts, "did not take"); sent() != 1 {
			t.Errorf("%d commands were sent", sent())
		}
		p.close()
	}
}

func TestTheFocusStaysAmongTheControls(t *testing.T) {
	inParallel(t)
	p := newArm(t, slow).page("--model-url", rig.ModelURL(t, rig.Escalate))
	command := func(control, keys, then string) {
		t.Helper()
		p.keysTo(control, keys)
		p.awaitText(".headline", then)
		if !p.hasFocus(`.first, .first [tabindex="-1"]`) {
			t.Errorf("after %s the focus is on %s", control, evaluate[string](p, `document.activeElement.cloneNode().outerHTML`))
		}
	}
	command(moveRed, kb.Enter, "Needs you")
	p.typeKeys(kb.Tab)
	if !p.hasFocus("[data-call]") {
		t.Error("Tab does not go to the first choice")
	}
	command(`[data-call="pick(pad=left)"]`, kb.Enter, "Running")
	command("#pause", kb.Enter, "Paus")
}

func TestLongTextLeavesAPhoneUsable(t *testing.T) {
	inParallel(t)
	p, fleet := openFleet(t)
	p.onPhone()
	long, status := strings.Repeat("Put the red block down. ", 80), waiting
	status.Goal, status.Handoff = long, &loop.Handoff{
		Reason: status.Reason, Detail: long, Pick: action.Call{Action: "pick"},
		Odds:   []loop.Odds{{Action: "pick", Probability: 0.6}, {Action: "go_home", Probability: 0.3}, {Action: "escalate", Probability: 0.1}},
		Offers: action.Offers{{Name: "pick", Description: long, Risk: action.Destructive}, {Name: "go_home", Description: "Move clear.", Risk: action.Destructive}},
	}
	fleet.set("arm", status)
	p.press(card("arm"))
	if last := p.boxOf(`[data-call="go_home"]`); last.Y+last.Height > phoneHeight {
		t.Errorf("the last choice is off the screen, at %+v", last)
	}
	p.screenshot("handoff")

	fleet.publish(broker.Readings, "arm", env.Readings{Facts: []env.Gauge{{Name: "note", Value: action.Text(long[:188])}, {Name: "gripper", Value: action.Text("nothing")}}})
	p.awaitText(`[data-gauge="gripper"]`, "nothing")
	for selector, word := range map[string]string{`[data-gauge="gripper"] th`: "gripper", "#stop-all": "Stop", "#stop": "STOP"} {
		if lines := evaluate[int](p, script(`((range, text) => (range.setStart(text, 0), range.setEnd(text, %s), range.getClientRects().length))(
			new Range(), [...document.querySelector(%s).childNodes].find((node) => node instanceof Text))`, len(word), selector)); lines != 1 {
			t.Errorf("%q is broken over %d lines", word, lines)
		}
	}
	if width := evaluate[int](p, `document.documentElement.scrollWidth`); width > phoneWidth {
		t.Errorf("the page is %d wide", width)
	}
	p.scrollTo(`[aria-label="Facts"]`)
	p.screenshot("facts")

	fleet.set("arm", supervise.Status{State: supervise.Idle, Unconfirmed: true})
	p.awaitText(state, "Stop unconfirmed")
	if badge, button := p.boxOf(state), p.boxOf("#stop-all"); badge.X+badge.Width > button.X {
		t.Errorf("the state at %+v runs into Stop all at %+v", badge, button)
	}
	p.screenshot("alarm")
}

func TestRightToLeftTextRunsRightToLeft(t *testing.T) {
	inParallel(t)
	const hebrew = "שים את הקובייה על משטח 2."
	p := newArm(t, rig.Edit{Old: "middle: nothing", New: "middle: " + hebrew}).page("--model-url", rig.ModelURL(t, rig.Hang))
	p.onPhone()
	p.fill("#goal", hebrew)
	p.awaitText("#goal:dir(rtl)", "")
	p.press("#goal + button")
	for _, part := range []string{cause, `[aria-label="Task"] .goal`, `[aria-label="Steps"] .goal`, `[data-gauge="middle_pad"] .value`} {
		p.awaitText(part+":dir(rtl)", hebrew)
	}
	p.wantNo(":is(html, main, .panel, h2, button):dir(rtl)", "")
	p.screenshot("rtl")
}
