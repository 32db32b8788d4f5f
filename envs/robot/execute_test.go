package robot

import (
	"context"
	"errors"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
)

// once is a task whose rule picks act, and which is done when act has succeeded.
func once(steps string) string {
	return `memory: {done: false}
tasks: {once: {goal: Act., done: memory.done, rules: [do: act]}}
actions: {act: {remember: {done: true}, do: [` + steps + "]}}\n"
}

func TestHowStepsEnd(t *testing.T) {
	const drive = "cart.drive: {speed: 20}"
	// The range falls at 480 ms, and is polled at 500 ms.
	for step, want := range map[string][]string{
		drive:                              {"0s drive 20", "3s stop", "3s look"},
		drive + ", lasts: 250ms":           {"0s drive 20", "250ms stop", "250ms look"},
		drive + ", until: cart.range < 20": {"0s drive 20", "500ms stop", "500ms look"},
		drive + ", until: cart.bumped, lasts: 1s":  {"0s drive 20", "1s stop", "1s look"},
		drive + ", until: cart.range > 20":         {"0s stop", "0s look"},
		"cart.go: {to: a}, until: cart.range > 20": {"0s look"},
		"cart.go: {to: a}, until: cart.range < 20": {"0s go a", "500ms stop", "500ms look"},
		"cart.go: {to: a}, until: cart.bumped":     {"0s go a", "1s look"},
		"wait: 2s":                                 {"2s look"},
		`wait: "${cart.range}ms"`:                  {"100ms look"},
		"wait: 2s, until: cart.range < 20":         {"500ms look"},
	} {
		withRig(t, once("{"+step+"}, cart.look"), func(r rig) {
			r.at(480, func() { r.cart.set("range", driver.Number(10)) })
			r.succeed("act")
			r.wantTold(want...)
		})
	}
}

func TestAnUntilSeesAMarkThatPassesInAnInstant(t *testing.T) {
	withRig(t, once("{cart.drive: {speed: 20}, until: cart.bumped}"), func(r rig) {
		r.at(333, func() { r.cart.blip("bumped", driver.Flag(true)) })
		r.succeed("act")
		r.wantTold("0s drive 20", "333ms stop")
	})
}

func TestAnUnknownUntilIsADeviceError(t *testing.T) {
	file := once("{cart.drive: {speed: 20}, until: cart.range < 20}, cart.look")
	withRig(t, file, func(r rig) {
		r.at(120, func() { r.cart.mute("range") })
		r.wantEnding(ending.DeviceError, "cart.range is stale")
		r.wantTold("0s drive 20", "320ms stop")
	})
	withRig(t, file, func(r rig) {
		r.cart.mute("range")
		r.wantEnding(ending.DeviceError, "cart.range has not been read")
		r.wantTold("0s stop")
	})
}

func TestAFailedOperationEndsTheRun(t *testing.T) {
	for detail, do := range map[string]func(context.Context) error{
		"cart: refused": func(context.Context) error { return errors.New("refused") },
		"cart: overloaded as the step ended": func(ctx context.Context) error {
			<-ctx.Done()
			return errors.New("overloaded as the step ended")
		},
	} {
		withRig(t, once("{cart.drive: {speed: 20}, until: cart.range < 20}, cart.look"), func(r rig) {
			r.cart.do = do
			r.at(480, func() { r.cart.set("range", driver.Number(10)) })
			r.wantEnding(ending.DeviceError, detail)
			r.wantMemory(`{"done":false}`)
		})
	}
	withRig(t, once("cart.drive: {speed: 20}, cart.look"), func(r rig) {
		r.passAsBuiltIn()
		r.cart.do = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		r.wantEnding(ending.DeviceError, "drive was not confirmed within the 3s")
		r.wantTold("0s drive 20", "3s stop")
	})
}

func TestInterlocksAndFaultsStopAMove(t *testing.T) {
	for _, test := range []struct {
		spoil        func(c *cart)
		reason       ending.Reason
		detail, stop string
	}{
		{func(c *cart) { c.set("bumped", driver.Flag(true)) }, ending.Interlock, "interlock clear:", "150ms stop"},
		{func(c *cart) { c.blip("bumped", driver.Flag(true)) }, ending.Interlock, "cart.bumped is true", "125ms stop"},
		{func(c *cart) { c.blip("bumped", driver.Number(0)) }, ending.Interlock, "other than true or false", "125ms stop"},
		{func(c *cart) { c.mute("bumped") }, ending.Interlock, "cart.bumped is stale", "320ms stop"},
		{func(c *cart) { c.lost <- errors.New("unplugged") }, ending.DeviceError, "cart: unplugged", "125ms stop"},
		{func(c *cart) { c.lost <- nil }, ending.DeviceError, "stopped watching", "125ms stop"},
	} {
		withRig(t, once("cart.go: {to: a}, cart.look")+"interlocks: {clear: not cart.bumped}", func(r rig) {
			r.passAsBuiltIn()
			r.at(125, func() { test.spoil(r.cart) })
			r.wantEnding(test.reason, test.detail)
			r.wantTold("0s go a", test.stop)
		})
	}
}

func TestAnInterlockOnAMissingReadingLetsNothingStart(t *testing.T) {
	withRig(t, once("cart.go: {to: a}")+"interlocks: {clear: not cart.bumped}", func(r rig) {
		r.cart.mute("bumped")
		r.wantEnding(ending.Interlock, "cart.bumped has not been read")
		r.wantTold("0s stop")
	})
}

func TestALostDeviceIsOpenedAgainByTheNextRun(t *testing.T) {
	withRig(t, once("cart.go: {to: a}")+"interlocks: {clear: not cart.bumped}", func(r rig) {
		r.passAsBuiltIn()
		r.at(125, func() { r.cart.lost <- errors.New("unplugged") })
		r.wantEnding(ending.DeviceError, "unplugged")
		if err := r.Remember(nil); err != nil {
			r.Fatal(err)
		}
		r.wantEnding(ending.EnvironmentTerminal, "")
		r.wantTold("0s go a", "125ms stop", "125ms go a", "1.125s stop")
	})
}

func TestOnStopFollowsTheStopAndOutlastsAFailedStep(t *testing.T) {
	file := once("cart.look") + `on_stop: [cart.show: {text: "${cart.range}"}, cart.lamp: {lit: on}, {cart.buzz: , lasts: 1s}]`
	withRig(t, file, func(r rig) {
		r.cart.mute("range")
		outcome := r.wantEnding(ending.EnvironmentTerminal, "")
		r.wantError(errors.New(outcome.Stop.OnStop), "cart.range has not been read")
		r.wantTold("0s look", "0s stop", "0s lamp true", "0s buzz", "1s stop")
	})
}

func TestRulesTakeTheFirstThatHoldsAndIsOnOffer(t *testing.T) {
	withRig(t, `memory: {at: dock}
facts: {place: memory.at, near: cart.range < 20, next: '"b"'}
actions:
  go:
    params: {to: {choices: [a, b, dock], when: to != place}, pace: {choices: [1, 2], optional: true, default: 2}}
    do: [cart.show: {text: "${to}${pace}"}]
    remember: {at: "${to}"}
tasks:
  tour:
    goal: Visit a, then b.
    rules:
      - {when: not near, do: escalate}
      - {when: place == "b", do: finish}
      - {do: go, with: {to: a}}
      - {do: go, with: {to: "${next}", pace: "${'1'}"}}
`, func(r rig) {
		r.cart.mute("range")
		r.wantEnding(ending.GoalReached, "")
		r.wantTold("0s show a2", "0s show b1", "0s stop")
		r.cart.set("range", driver.Number(50))
		r.wantEnding(ending.EscalationRequested, "")
	})
}
