package robot

import (
	"errors"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
)

// delayRange has the cart say, as it connects, that its range has yet to come.
func (r rig) delayRange() {
	r.cart.mute("range")
	r.cart.connecting = []driver.Sample{{Name: "range", Unknown: "it is warming up", Awaited: true}}
}

func TestTheStartWaitsOnlyForAReadingThatTheRunNeeds(t *testing.T) {
	const look = "look: {do: [cart.look]}"
	for file, want := range map[string]time.Duration{
		"facts: {far: cart.range > 5}\ninterlocks: {clear: far}\nactions: {" + look + "}":           60,
		"actions: {go: {when: cart.range > 5, do: [cart.look]}}":                                    60,
		"actions: {go: {do: [{cart.drive: {speed: 1}, until: cart.range < 5}]}}":                    60,
		"actions: {go: {when: cart.range > 5, do: [cart.look]}, " + look + "}":                      0,
		"facts: {range: cart.range}\ninterlocks: {clear: not cart.bumped}\nactions: {" + look + "}": 0,
	} {
		withRig(t, file, func(r rig) {
			r.delayRange()
			r.at(45, func() { r.cart.set("range", driver.Number(100)) }) // the poll at 50 ms finds it
			var said []string
			began := time.Now()
			err := r.Begin(env.OnWaiting(r.Context(), func(what string) { said = append(said, what) }), env.Task{})
			wantSaid := map[bool]string{true: "cart.range, 200ms at most: it is warming up"}[want > 0]
			if took := time.Since(began); err != nil || took != want*time.Millisecond || strings.Join(said, "|") != wantSaid {
				r.Errorf("%s\nbegan after %s with %v, having said %q", file, took, err, said)
			}
			r.wantTold()
		})
	}
}

const guarded = "interlocks: {clear: cart.range > 5}\nactions: {look: {do: [cart.look]}}\ntasks: {t: {goal: Look., rules: [do: look]}}"

func TestTheWaitEndsAtMaxAge(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		r.wantEnding(ending.Interlock, "cart.range is unknown: it is warming up")
		r.wantTold("200ms stop")
	})
}

func TestAnInterlockThatFailsForAnInstantEndsTheWait(t *testing.T) {
	withRig(t, strings.Replace(guarded, "> 5}", "> 5, free: not cart.bumped}", 1), func(r rig) {
		r.delayRange()
		r.at(30, func() { r.cart.blip("bumped", driver.Flag(true)) })
		r.at(45, func() { r.cart.set("range", driver.Number(100)) })
		r.wantEnding(ending.Interlock, "interlock free")
		r.wantTold("40ms stop")
	})
}

func TestALostHeartbeatEndsTheWait(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		began := time.Now()
		end := loop.New(loop.Config{Env: r.Robot, Model: r.file.Rules(env.Task{}), Heartbeat: func() error {
			return map[bool]error{true: ending.Because(ending.SupervisorLost, "gone")}[time.Since(began) > 50*time.Millisecond]
		}}).Run(r.Context()).End
		if r.wantTold("60ms stop"); end.Reason != ending.SupervisorLost {
			r.Errorf("%+v", end)
		}
	})
}

func TestALostDeviceEndsTheWaitAndLeavesNoReadingStanding(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.delayRange()
		r.at(30, func() { r.cart.lost <- errors.New("unplugged") })
		r.wantEnding(ending.DeviceError, "unplugged")
		r.wantTold("40ms stop")
		for _, shown := range r.Readings().Readings {
			if !strings.Contains(shown.Why, "its device is lost") {
				r.Errorf("after the loss: %+v", shown)
			}
		}
	})
}

func TestAReadingDoesNotOutlastItsDevicesRestart(t *testing.T) {
	withRig(t, guarded, func(r rig) {
		r.observe()
		r.cart.mute("range")
		r.cart.host.Fault(errors.New("it has restarted"))
		r.wantEnding(ending.Interlock, "cart.range has not been read")
	})
}
