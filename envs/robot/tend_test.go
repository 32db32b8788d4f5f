package robot

import (
	"context"
	"errors"
	"testing"

	"s1edge/runtime/env"
)

func TestTendingThatHasBeenCalledOffLeavesTheDevicesAlone(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.observe()
		r.links[0].adrift.Store(true) // as it is all through a stop
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		r.Tend(ctx, true)
		r.wantTold()
		r.Tend(r.Context(), true)
		r.wantTold("0s stop")
	})
}

func TestADeviceThatIsFoundGetsOneStop(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		for range 3 {
			r.Tend(r.Context(), true)
			r.wantTold("0s stop")
		}
	})
}

func TestAWiredDeviceThatFailsToConnectGetsAStop(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.cart.absent = errors.New("one pin is busy")
		r.wantError(r.Begin(r.Context(), env.Task{}), "one pin is busy")
		r.wantTold() // what is on a port may be some other machine
		r.links[0].parts = []string{"pin 11"}
		stopped, cancel := context.WithCancel(r.Context())
		cancel()
		_ = r.Begin(stopped, env.Task{})
		r.wantTold() // the stop has reported it as not opened
		r.wantError(r.Begin(r.Context(), env.Task{}), "one pin is busy")
		r.wantTold("0s stop")
	})
}

func TestARestEndsWhenARunBegins(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.Tend(r.Context(), true)
		tended := r.rest.On()
		if err := r.Begin(r.Context(), env.Task{}); err != nil || !tended || r.rest.On() {
			r.Errorf("resting between runs: %t; in a run: %t (%v)", tended, r.rest.On(), err)
		}
	})
}
