package robot

import (
	"context"
	"testing"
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
