package feetech_test

import (
	"testing"
	"time"

	"s1edge/drivers/feetech/feetechsim"
)

func TestClosingOnNothingIsNotHolding(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Observe(func(feetechsim.Packet) {
			if r.reading("holding").Flag {
				t.Error("holding, with nothing in the jaws")
			}
		})
		r.do("release", "grip")
		r.pass(time.Second)
		if jaws := r.sim.Joint("gripper"); jaws.Position > -60 || jaws.Load > 1 {
			t.Errorf("the jaws are not shut and at ease: %+v", jaws)
		}
		r.wantBlock("left")
	})
}

func TestAGripLastsUnderTheServosProtection(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("release", "move left", "grip")
		if !r.reading("holding").Flag {
			t.Error("not holding when grip returns")
		}
		r.do("grip")
		r.pass(time.Minute)
		if load := r.sim.Joint("gripper").Load; load != 24 {
			t.Errorf("the jaws press with %g %%, want 24, just under the servo's threshold", load)
		}
		r.wantBlock(feetechsim.InGripper)
		r.wantNoFault()
	})
}

func TestGripEffortIsSet(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		if limit := r.sim.Register("gripper", addressTorqueLimit); limit != 120 {
			t.Errorf("the torque limit is %d, want 120", limit)
		}
	}, "speed: 90", "grip_effort: 12")
}

func TestARestartKeepsTheGripAndKnowsOfIt(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Enable(t.Context()))
		r.do("release", "move left", "grip", "retreat")
		writes := r.record()
		clear(r.readings)
		r.restart()
		r.start()
		wantNoWrites(t, writes())
		if !r.reading("holding").Flag {
			t.Error("not holding after the restart")
		}
	})
}

func TestReleaseOpensPastAnObjectWiderThanUsual(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		r.sim.Place("gripper", 0)
		r.start()
		r.do("move left", "grip")
		r.wantBlock(feetechsim.InGripper)
		r.do("release")
		r.wantBlock("left")
	}, "speed: 90", "grip_open: 10")
}

func TestJawsThatCannotOpenAreAFault(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Obstruct("gripper", true)
		wantError(t, r.try(t.Context(), "release"), "(gripper) stalled")
	})
}

func TestJawsWithoutLimitsAreNotDriven(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		writes := r.record()
		wantError(t, r.try(t.Context(), "grip"), "no position limits")
		wantNoWrites(t, writes())
	}, `"range_min": 2000, "range_max": 3400`, `"range_min": 0, "range_max": 4095`, `"gripper": {`, `"claw": {`, "speed: 90", "gripper: claw")
}
