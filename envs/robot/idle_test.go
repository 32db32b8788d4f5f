package robot

import (
	"context"
	"errors"
	"testing"
	"time"

	"s1edge/runtime/env"
)

func TestTendingThatHasBeenCalledOffLeavesTheDevicesAlone(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.observe()
		ctx, cancel := context.WithCancel(r.Context())
		cancel()
		r.Idle(ctx, true)
		r.wantTold()
		r.Idle(r.Context(), true)
		r.wantTold("0s stop")
	})
}

func TestADeviceThatIsFoundGetsOneStop(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		for range 3 {
			r.Idle(r.Context(), true)
			r.wantTold("0s stop")
		}
	})
}

func TestARestEndsWhenARunBegins(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.Idle(r.Context(), true)
		rested := r.devices.Rest.On()
		if err := r.Begin(r.Context(), env.Task{}); err != nil || !rested || r.devices.Rest.On() {
			r.Errorf("resting between runs: %t; in a run: %t (%v)", rested, r.devices.Rest.On(), err)
		}
	})
}

func TestASecondSlowConnectDoesNotHoldTheNextRoundUp(t *testing.T) {
	withRig(t, "actions: {look: {do: [cart.look]}}\n", func(r rig) {
		r.file.contents.Devices = append(r.file.contents.Devices, r.file.contents.Devices[0])
		two, waits := New(r.file, Options{}), make(chan time.Duration, 3)
		defer two.Close()
		for _, wait := range []time.Duration{5 * time.Second, 4500 * time.Millisecond, time.Hour} {
			waits <- wait
		}
		r.cart.beforeConnect = func(ctx context.Context) error {
			select {
			case <-time.After(<-waits):
			case <-ctx.Done():
			}
			return errors.New("silent")
		}
		began := time.Now()
		if two.Idle(r.Context(), true); time.Since(began) != 5*time.Second {
			r.Errorf("it took %s", time.Since(began))
		}
	})
}
