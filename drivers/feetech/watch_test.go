package feetech_test

import (
	"errors"
	"testing"
	"time"

	"s1edge/drivers/port"
)

func TestWatchReportsAFaultOnceAndGoesOn(t *testing.T) {
	for want, c := range map[string]struct {
		spoil  func(*rig, bool)
		within time.Duration
	}{
		"servo 3 (elbow) does not answer": {func(r *rig, on bool) { r.sim.Silence(on, "elbow") }, 700 * time.Millisecond},
		"no servo answers":                {func(r *rig, on bool) { r.sim.Silence(on) }, 700 * time.Millisecond},
		"takes no more data":              {func(r *rig, on bool) { r.wire.Jam(on) }, 700 * time.Millisecond},
		"servo 2 (lift) is overloaded":    {func(r *rig, on bool) { r.sim.Overload("lift", on) }, 1200 * time.Millisecond},
		"servo 1 (pan) reports overheating": {func(r *rig, on bool) {
			r.sim.SetTemperature("pan", map[bool]int{true: 75, false: 40}[on])
		}, 150 * time.Millisecond},
	} {
		t.Run(want, func(t *testing.T) {
			withLiveRig(t, func(t *testing.T, r *rig) {
				writes := r.record()
				for range 2 {
					c.spoil(r, true)
					r.wantFault(c.within, want)
					r.pass(3 * time.Second)
					c.spoil(r, false)
					r.pass(time.Second)
					r.wantNoFault()
				}
				wantNoWrites(t, writes())
			})
		})
	}
}

func TestABrownOutIsAFaultUntilEnabledAgain(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.PowerCycle()
		writes := r.record()
		r.wantFault(150*time.Millisecond, "brown-out")
		r.must(r.stop())
		r.pass(5 * time.Second)
		r.must(r.Refresh(t.Context()))
		wantError(t, r.try(t.Context(), "move left"), "brown-out")
		wantNoWrites(t, writes())

		r.must(r.Enable(t.Context()))
		r.do("move left")
		r.wantNoFault()
	})
}

func TestWatchEndsWhenThePortIsGone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Connect(t.Context()))
		result := r.watch()
		r.wire.Unplug()
		if err := <-result; !errors.Is(err, port.ErrGone) {
			t.Errorf("got %v, want ErrGone", err)
		}
	})
}

func TestReadingsStayFreshAndIdlingIsCheap(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do(pickAndPlace...)
		before := len(r.sim.Packets())
		r.pass(10 * time.Second)
		if sent := len(r.sim.Packets()) - before; sent > 101 {
			t.Errorf("%d packets in ten idle seconds", sent)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		for i, at := range r.reports[1:] {
			if gap := at.Sub(r.reports[i]); gap > 150*time.Millisecond {
				t.Errorf("no report for %v", gap)
			}
		}
	})
}

func TestRefreshMeasuresAnew(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Connect(t.Context()))
		r.sim.Place("pan", 10)
		r.must(r.Refresh(t.Context()))
		if angle, pose := r.reading("pan_angle").Number, r.reading("pose").Text; angle != 10 || pose != "between" {
			t.Errorf("pan is at %g, and the pose is %q", angle, pose)
		}
		r.sim.Silence(true, "gripper")
		wantError(t, r.Refresh(t.Context()), "(gripper) does not answer")
	})
}
