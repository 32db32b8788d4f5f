package robot

import (
	"errors"
	"math"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
)

func TestEachKindOfParameterReachesTheDevice(t *testing.T) {
	withRig(t, `actions:
  act:
    params:
      word: {choices: {left: the left one, 2: the second}}
      to: {from: cart.seen}
      lit: {flag: true, optional: true, default: on}
      pace: {levels: [20, 60]}
    do: [cart.show: {text: "${word}"}, cart.show: {text: 007}, cart.lamp: {lit: "${lit}"}, cart.go: {to: "${to}"}, cart.drive: {speed: "${-pace}"}]
`, func(r rig) {
		r.wantOffers("act(word: left 2, to: a b, lit?: false true, pace: 20 60)")
		r.succeed("act", number("word", 2), text("to", "b"), action.Field{Name: "lit", Value: action.Flag(true)}, number("pace", 60))
		r.wantTold("0s show 2", "0s show 007", "0s lamp true", "0s go b", "1s drive -60", "4s stop")
	})
}

func TestComputedValues(t *testing.T) {
	withRig(t, `actions:
  go: {params: {to: {from: cart.seen}}, do: [cart.go: {to: "${to}"}]}
  roam: {params: {to: {from: cart.seen, optional: true, default: dock}}, do: [cart.go: {to: "${to}"}]}
  name: {params: {to: {from: '{a: "the first"}'}}, do: [cart.look]}
`, func(r rig) {
		r.cart.set("seen", driver.List([]string{"b", "moon", "b", ""}))
		r.wantOffers("go(to: b) roam(to?: b) name(to: a)")
		r.cart.set("seen", driver.List(nil))
		r.wantOffers("roam(to?: ) name(to: a)")
		r.succeed("roam", text("to", "dock"))
		r.wantTold("0s go dock")
		if got := r.observe().Offers[1].Params[0].Options[0].Meaning; got != "the first" {
			r.Errorf("the meaning is %q", got)
		}
	})
}

func TestAConditionThatJoinsTwoParameters(t *testing.T) {
	withRig(t, `actions:
  act:
    params:
      to: {choices: [a, b, dock], when: to != "b"}
      pace: {choices: [20, 60], optional: true, default: 60, when: pace == 20 or (to == "a" and cart.range > 50)}
    do: [cart.go: {to: "${to}"}]
`, func(r rig) {
		r.wantOffers("act(to: a dock, pace?: 20 60)")
		_, err := r.try("act", text("to", "dock"), number("pace", 60))
		r.wantError(err, "does not hold (pace is 60, to is dock, cart.range is 100)")
		r.cart.set("range", driver.Number(10))
		r.wantOffers("act(to: a dock, pace: 20)")
		r.wantTold()
	})
}

func TestWhatIsWithheldAndWhy(t *testing.T) {
	const file = `facts: {near: cart.range < 50, twice: let twice = 2; twice}
actions:
  go: {when: not near, do: [cart.look]}
  off: {disabled: yes, do: [cart.look]}
`
	for why, spoil := range map[string]func(r rig){
		"`not near` does not hold (near is true)":                   func(r rig) { r.cart.set("range", driver.Number(49)) },
		"cart.range has not been read":                              func(r rig) { r.cart.mute("range") },
		"cart.range was last read as something other than a number": func(r rig) { r.cart.set("range", driver.Number(math.NaN())) },
	} {
		withRig(t, file, func(r rig) {
			spoil(r)
			seen := r.observe()
			if len(seen.Offers) != 0 || seen.Withheld[0].Why != why || seen.Withheld[1].Why != "it is disabled" {
				r.Errorf("got %+v; want %s", seen, why)
			}
		})
	}
	withRig(t, file, func(r rig) {
		r.cart.set("range", driver.Text("far"))
		if got, _ := r.observe().Facts.MarshalJSON(); string(got) != `{"near":"(unknown)","twice":2}` {
			r.Errorf("the facts are %s", got)
		}
	})
}

func TestRecheckReadsAfreshAndResolvesEveryStepFirst(t *testing.T) {
	const file = `actions:
  off: {disabled: true, do: [cart.buzz]}
  act:
    when: not cart.bumped
    params: {to: {from: cart.seen}}
    do: [cart.go: {to: "${to}"}, cart.drive: {speed: "${cart.range}"}]
`
	toA := action.Call{Action: "act", Params: action.Fields{text("to", "a")}}
	for why, test := range map[string]struct {
		call    action.Call
		reading string
		value   driver.Value
	}{
		"cart.bumped is true":        {toA, "bumped", driver.Flag(true)},
		"uses speed 101":             {toA, "range", driver.Number(101)},
		"not on offer with to=a":     {toA, "seen", driver.List([]string{"b"})},
		"act needs a value for to":   {action.Call{Action: "act"}, "range", driver.Number(1)},
		"it is disabled":             {action.Call{Action: "off"}, "range", driver.Number(1)},
		`there is no action "dance"`: {action.Call{Action: "dance"}, "range", driver.Number(1)},
	} {
		withRig(t, file, func(r rig) {
			r.wantOffers("act(to: a b)")
			r.cart.set(test.reading, test.value)
			_, err := r.Recheck(r.Context(), test.call)
			if r.wantError(err, why); !errors.As(err, new(env.Unmet)) {
				r.Errorf("%v would end the run", err)
			}
			r.wantTold()
		})
	}
	withRig(t, file, func(r rig) {
		r.at(500, func() { r.cart.set("range", driver.Number(7)) })
		r.succeed("act", toA.Params...)
		r.wantTold("0s go a", "1s drive 100", "4s stop")
	})
	withRig(t, file, func(r rig) {
		r.observe()
		execute, _ := r.Recheck(r.Context(), toA)
		r.cart.set("bumped", driver.Flag(true))
		_ = r.cart.Refresh(r.Context())
		if result, err := execute(r.Context()); result.OK || err != nil {
			r.Errorf("after a change since the recheck: %+v, %v", result, err)
		}
		r.wantTold()
	})
}
