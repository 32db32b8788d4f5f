package robot

import (
	"context"
	"testing"

	"s1edge/runtime/env"
)

func TestTendingThatHasBeenCalledOffLeavesTheDevicesAlone(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.observe()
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

func TestARestEndsWhenARunBegins(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.Tend(r.Context(), true)
		tended := r.rest.On()
		if err := r.Begin(r.Context(), env.Task{}); err != nil || !tended || r.rest.On() {
			r.Errorf("resting between runs: %t; in a run: %t (%v)", tended, r.rest.On(), err)
		}
	})
}
