package pagetest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"s1edge/cmd/s1edge/internal/rig"
)

// waitLimit bounds a wait for something that should happen. It is no measure of speed.
const waitLimit = time.Minute

// Parts of the page.
const (
	state  = ".headline .badge"
	cause  = ".headline .cause"
	alerts = ".alerts"
	steps  = ".steps"
)

// A tab has a dashboard open. An error in its script, or a breach of its content
// security policy, fails the test.
type tab struct {
	t     testing.TB
	ctx   context.Context
	close func()
}

func open(t testing.TB, url string) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser(t))
	var listening sync.WaitGroup
	p := &tab{t, ctx, func() { cancel(); listening.Wait() }}
	t.Cleanup(p.close)
	rig.Check(t, chromedp.Do(ctx))
	console := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			// Tests cut the network on purpose.
			if message.IsException() || message.Type == "error" && message.Source != "network" {
				t.Errorf("the page reported: %s", message)
			}
		}
	})
	p.do(chromedp.Navigate(url))
	return p
}

func (p *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, waitLimit)
	defer cancel()
	rig.Check(p.t, chromedp.Do(ctx, actions...))
}

// script is fmt.Sprintf, with each value written as JSON.
func script(format string, values ...any) string {
	quoted := make([]any, len(values))
	for i, value := range values {
		quoted[i], _ = json.Marshal(value)
	}
	return fmt.Sprintf(format, quoted...)
}

func evaluate[T any](p *tab, expression string) T {
	p.t.Helper()
	run := func(expression string) ([]byte, error) {
		ctx, cancel := context.WithTimeout(p.ctx, waitLimit)
		defer cancel()
		return chromedp.Run(ctx, chromedp.Evaluate[[]byte](expression, chromedp.EvalAwaitPromise))
	}
	result, err := run(expression)
	if err != nil {
		shown, _ := run(`document.body.innerText.slice(0, 3000)`)
		p.t.Fatalf("%v in:\n%s\nThe page shows %s", err, expression, shown)
	}
	var value T
	rig.Check(p.t, json.Unmarshal(result, &value))
	return value
}

// await returns once an expression is true of the page.
func (p *tab) await(condition string) {
	p.t.Helper()
	evaluate[bool](p, `new Promise((resolve) => {
		const check = () => (`+condition+`) && (changes.disconnect(), resolve(true));
		const changes = new MutationObserver(check);
		changes.observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
		check();
	})`)
}

func showing(selector, text string) string {
	return script(`[...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.textContent.includes(%s))`, selector, text)
}

func (p *tab) awaitText(selector, text string) {
	p.t.Helper()
	p.await(showing(selector, text))
}

func (p *tab) wantNo(selector, text string) {
	p.t.Helper()
	if evaluate[bool](p, showing(selector, text)) {
		p.t.Errorf("the page shows %s with %q", selector, text)
	}
}

// press needs no aim, since a live page can move a control from under the mouse.
func (p *tab) press(selector string) {
	p.t.Helper()
	p.await(script(`((e) => e?.checkVisibility() && !e.matches(":disabled") && (e.click(), true))(document.querySelector(%s))`, selector))
}

// clickStop uses the mouse, since STOP must neither move nor be covered.
func (p *tab) clickStop() {
	p.t.Helper()
	p.awaitText("#stop", "STOP")
	at := evaluate[[2]float64](p, `((r) => [r.right - 20, r.y + r.height / 2])(document.getElementById("stop").getBoundingClientRect())`)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.awaitText(selector+":enabled", "")
	evaluate[bool](p, script(`((e) => (e.value = %s, ["input", "change"].every((kind) => e.dispatchEvent(new Event(kind, {bubbles: true})))))(document.querySelector(%s))`, text, selector))
}

// enterMemory types a value that the robot's file does not know, and stands by it.
func (p *tab) enterMemory(key, value string) {
	p.t.Helper()
	p.fill(`select[name=":`+key+`"]`, "other")
	p.fill(`input[name=":`+key+`"]`, value)
	p.awaitText(memory, "“"+value+"”")
	p.press(memory + " .check input")
}

func (p *tab) typeKeys(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *tab) hasFocus(selector string) bool {
	p.t.Helper()
	return evaluate[bool](p, script(`document.activeElement.matches(%s)`, selector))
}

// keysTo reaches a control with Tab alone, and types there.
func (p *tab) keysTo(selector, keys string) {
	p.t.Helper()
	const mostControls = 100
	p.awaitText(selector+":not(:disabled)", "")
	for tabs := 0; !p.hasFocus(selector); tabs++ {
		if tabs == mostControls {
			p.t.Fatalf("Tab does not reach %s", selector)
		}
		p.typeKeys(kb.Tab)
	}
	p.typeKeys(keys)
}

// retryUntil gives a command until a condition holds. A test is quicker than a person,
// so it can answer a status that the robot has already replaced, and be refused.
func (p *tab) retryUntil(command func(), condition string) {
	p.t.Helper()
	outdated := showing(alerts, "the token is missing, has expired")
	for {
		command()
		p.await(condition + " || " + outdated)
		if !evaluate[bool](p, outdated) {
			return
		}
		p.press(".alerts .notice.warn button")
		p.await("!" + outdated)
	}
}

func (p *tab) reset() {
	p.t.Helper()
	p.retryUntil(func() { p.press("#checked"); p.press("#reset") }, showing(state, "Idle"))
}
