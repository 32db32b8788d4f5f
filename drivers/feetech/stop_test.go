package feetech_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/port"
)

// wantOneHold checks that writes is a single goal for exactly these joints.
func wantOneHold(t *testing.T, writes []feetechsim.Packet, joints ...string) {
	t.Helper()
	if len(writes) != 1 || !slices.Equal(slices.Sorted(maps.Keys(writes[0].Goals)), joints) {
		t.Fatalf("got %+v, want one hold of %v", writes, joints)
	}
}

func TestStopHoldsInMidMoveAndKeepsTheGrip(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("release", "move left", "grip")
		cancel, result := r.atFullSpeed()
		writes, before, asked := r.record(), r.sim.Joints(), time.Now()
		skip := len(r.sim.Packets())
		cancel()
		r.must(r.stop())

		wantOneHold(t, writes(), "elbow", "lift", "pan")
		if second := r.sim.Packets()[skip+1]; !second.Actuates || !second.At.Equal(asked) {
			t.Errorf("the hold did not follow one read at once: %+v", second)
		}
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("the move ended with %v", err)
		}
		if r.sim.Moving() || r.reading("pose").Text != "between" {
			t.Errorf("moving is %v, and the pose %v", r.sim.Moving(), r.reading("pose"))
		}
		r.wantWithin(2.5, before) // braking from 90 degrees a second
		r.wantBlock(feetechsim.InGripper)

		r.do("move right", "release") // the device does not latch
		r.wantBlock("right")
		r.wantNoFault()
	})
}

func TestRepeatedStopsAndStartsDoNotCreep(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Enable(t.Context()))
		cancel, _ := r.atFullSpeed()
		cancel()
		r.must(r.stop())
		writes := r.record()
		for range 10 {
			r.must(r.stop())
			r.restart()
			r.must(r.stop())
			r.must(r.Enable(t.Context()))
		}
		wantNoWrites(t, writes())
	})
}

func TestStopRightAfterEnableAddsNoSag(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Enable(t.Context()))
		writes := r.record()
		r.must(r.stop())
		wantNoWrites(t, writes())
	})
}

func TestStopLeavesALimpArmLimp(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		writes := r.record()
		r.must(r.stop())
		wantNoWrites(t, writes())
	})
}

func TestStopGivesNoGoalToAJointOutsideItsLimits(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Place("pan", 130)
		r.sim.Obstruct("pan", true)
		writes := r.record()
		r.must(r.stop())
		wantNoWrites(t, writes())
	})
}

func TestStopFromAFreshProcess(t *testing.T) {
	for name, c := range map[string]struct {
		leftovers []byte // what the dead process wrote last
		edits     []string
	}{
		"clean line":        {},
		"half a packet":     {leftovers: []byte{0xFF, 0xFF, 0xFE, 0x20, 0x83, 0x2A, 0x02, 0x01}},
		"unread replies":    {leftovers: []byte{0xFF, 0xFF, 0xFE, 0x08, 0x82, 0x00, 0x43, 1, 2, 3, 4, 0x2A}},
		"other calibration": {edits: []string{`"range_max": 3300`, `"range_max": 3290`}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.must(r.Enable(t.Context()))
				cancel, _ := r.atFullSpeed()
				cancel()
				_, err := r.wire.Port("/dev/arm").Write(t.Context(), c.leftovers)
				r.must(err)
				writes, before := r.record(), r.sim.Joints()

				r.spec = newRig(t, c.edits...).spec
				r.restart()
				r.must(r.stop())
				if held := writes(); len(held) != 1 || held[0].Goals["pan"] == 0 {
					t.Errorf("got %+v, want one hold, with the fastest joint in it", held)
				}
				r.wantWithin(5, before)
			})
		})
	}
}

func TestStopHoldsTheOthersAndNamesTheSilent(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Enable(t.Context()))
		r.pass(time.Second)
		for _, joint := range []string{"pan", "elbow"} { // one on each side of the silent servo
			r.sim.Place(joint, 60)
			r.sim.Obstruct(joint, true)
		}
		r.sim.Silence(true, "lift")
		r.restart()
		since := time.Now()
		wantError(t, r.stop(), "servo 2 (lift) does not answer on /dev/arm")
		if took := time.Since(since); took >= 500*time.Millisecond {
			t.Errorf("the answer took %v", took)
		}
		for _, joint := range []string{"pan", "elbow"} {
			if state := r.sim.Joint(joint); state.Goal != state.Position {
				t.Errorf("%s is not held: %+v", joint, state)
			}
		}
	})
}

func TestStopFallsBackOnTheLastMeasuredPositions(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		cancel, _ := r.atFullSpeed()
		r.sim.Silence(true)
		cancel()
		writes := r.record()
		wantError(t, r.stop(), "no servo answers")
		wantError(t, r.stop(), "no servo answers")
		wantOneHold(t, writes(), "elbow", "lift", "pan")
		if goal, measured := r.sim.Joint("pan").Goal, feetechsim.Degrees(r.reading("pan_angle").Number); goal < measured || goal > measured+2 {
			t.Errorf("pan is held at %g, and was last measured at %g, under 2 degrees of braking before", goal, measured)
		}
	})
}

func TestStopDoesNotTrustAnOldPosition(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		cancel, _ := r.atFullSpeed()
		r.sim.Silence(true)
		cancel()
		r.pass(5 * time.Second)
		writes := r.record()
		wantError(t, r.stop(), "no servo answers")
		wantNoWrites(t, writes())
	})
}

func TestStopDoesNotWaitForOtherReads(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Silence(true)
		refreshed := make(chan error, 3)
		for range cap(refreshed) {
			go func() { refreshed <- r.Refresh(t.Context()) }()
		}
		r.pass(200 * time.Millisecond) // one is in its longest wait, and the rest are queued
		r.sim.Silence(false)
		skip, asked := len(r.sim.Packets()), time.Now()
		r.must(r.stop())
		if delay := r.sim.Packets()[skip].At.Sub(asked); delay > 5*time.Millisecond {
			t.Errorf("the stop reached the servos after %v", delay)
		}
		for range cap(refreshed) {
			r.must(<-refreshed)
		}
	})
}

func TestStopRepeatsALostHold(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Place("pan", 20)
		r.sim.Obstruct("pan", true)
		r.sim.DropNextWrite()
		writes := r.record()
		r.must(r.stop())
		wantOneHold(t, writes(), "pan")
	})
}

func TestStopIsNotConfirmedWhileAJointMoves(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("move left")
		writes := r.record()
		shake := feetechsim.Degrees(10)
		r.sim.Place("lift", 30)
		r.sim.Observe(func(p feetechsim.Packet) {
			if !p.Writes {
				shake = -shake
				r.sim.Place("lift", 30+shake)
			}
		})
		wantError(t, r.stop(), "(lift) did not come to rest")
		wantError(t, r.stop(), "(lift) did not come to rest")
		wantOneHold(t, writes(), "lift")
	})
}

func TestStopReportsAFailedPort(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.wire.Jam(true)
		wantError(t, r.stop(), "takes no more data")
		r.wire.Unplug()
		if err := r.stop(); !errors.Is(err, port.ErrGone) {
			t.Errorf("got %v, want ErrGone", err)
		}
	})
}
