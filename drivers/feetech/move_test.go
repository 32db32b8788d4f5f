package feetech_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/port"
)

var pickAndPlace = []string{"release", "retreat", "move above_left", "move left", "grip", "retreat", "move right", "release"}

func TestCarriesABlock(t *testing.T) {
	for name, c := range map[string]struct {
		edits   []string
		prepare func(*feetechsim.Arm)
	}{
		"as it comes":      {},
		"plain joints":     {edits: []string{"calibration: arm.json", plainJoints}},
		"reversed gripper": {edits: []string{`"id": 4, "drive_mode": 0`, `"id": 4, "drive_mode": 1`}},
		"slowly":           {edits: []string{"speed: 90", "speed: 8"}},
		"at top speed":     {edits: []string{"speed: 90", "speed: 300"}},
		"echo":             {prepare: func(sim *feetechsim.Arm) { sim.Echo(true) }},
		"coarse speed unit": {prepare: func(sim *feetechsim.Arm) {
			for joint := range sim.Joints() {
				sim.SetRegister(joint, addressPhase, 0)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(_ *testing.T, r *rig) {
				if c.prepare != nil {
					c.prepare(r.sim)
				}
				r.start()
				r.do(pickAndPlace...)
				r.wantBlock("right")
				r.wantNoFault()
			}, c.edits...)
		})
	}
}

func TestOnARealPTY(t *testing.T) {
	r := newRig(t, "start: home", "start: left", "speed: 90", "speed: 200\n  grip_open: 35")
	pty, err := port.ServePTY(r.sim.Serve)
	r.must(err)
	t.Cleanup(func() { r.must(pty.Close()) })
	line, err := port.Open(port.Address{Path: pty.Path(), Baud: r.spec.Port.Baud})
	r.must(err)
	t.Cleanup(func() { r.must(line.Close()) })
	r.open(line)
	r.start()
	r.do("release", "grip")

	cancel, result := r.atFullSpeed()
	cancel()
	r.must(r.Stop(t.Context()))
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("the move ended with %v", err)
	}
	if pan := r.sim.Joint("pan"); r.sim.Moving() || !pan.Torque || pan.Position > 99 {
		t.Errorf("not held in mid-move: %+v", r.sim.Joints())
	}
	r.wantBlock(feetechsim.InGripper)
	r.wantNoFault()
}

func TestMoveIsAStreamOfNearbySetpoints(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		writes := r.record()
		r.do("move far")
		stream := writes()
		for i, p := range stream[1:] {
			before := stream[i]
			gap := p.At.Sub(before.At)
			if speed := float64(p.Goals.Gap(before.Goals)) / gap.Seconds(); speed > 96 { // 90, and a tick of rounding
				t.Errorf("setpoint %d asks for %.0f degrees a second", i, speed)
			}
			if cruising := p.Goals["pan"] > 1 && p.Goals["pan"] < 99; cruising && gap > 20*time.Millisecond {
				t.Errorf("setpoint %d came after %v", i, gap)
			}
			if apart := (p.Goals["pan"]/100 - (p.Goals["lift"]+45)/95).Abs(); apart > 0.005 {
				t.Errorf("at setpoint %d the joints are %.3f of the way apart", i, apart)
			}
			if _, written := p.Goals["gripper"]; written {
				t.Errorf("setpoint %d touches the gripper", i)
			}
		}
		if pose := r.reading("pose").Text; pose != "far" || r.sim.Moving() {
			t.Errorf("on return the pose is %q, and moving is %v", pose, r.sim.Moving())
		}
	})
}

func TestADeadHostLeavesLittleTravel(t *testing.T) {
	for speed, limit := range map[string]feetechsim.Degrees{"90": 3.5, "300": 5} {
		withLiveRig(t, func(_ *testing.T, r *rig) {
			cancel, _ := r.atFullSpeed()
			before := r.sim.Joints()
			cancel()
			r.pass(time.Second)
			r.wantWithin(limit, before)
		}, "speed: 90", "speed: "+speed)
	}
}

func TestMovingToWhereItIsWritesNothing(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		writes := r.record()
		r.do("move home", "retreat")
		wantNoWrites(t, writes())
	})
}

func TestRetreatTakesTheNearestPose(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("move left", "retreat")
		if world := r.sim.World(); world != "arm at above_left, block at left" {
			t.Error(world)
		}
	})
}

func TestAnObstructedJointStallsTheWholeArm(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		_, result := r.atFullSpeed()
		r.sim.Obstruct("pan", true)
		before, since := r.sim.Joints(), time.Now()
		wantError(t, <-result, "servo 1 (pan) stalled")
		if took := time.Since(since); took > 500*time.Millisecond {
			t.Errorf("the stall took %v to notice", took)
		}
		r.wantWithin(5, before)
		r.must(r.stop())
		if load := r.sim.Joint("pan").Load; load > 1 {
			t.Errorf("after the stop, pan still pushes with %g %%", load)
		}
	})
}

func TestEndingOutOfToleranceIsNoSuccess(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		wantError(t, r.try(t.Context(), "move left"), "(lift) stalled")
	}, "speed: 90", "tolerance: 1")
}

func TestAJointThatNeverRestsMeetsTheDeadline(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Observe(func(feetechsim.Packet) { r.sim.Place("pan", 2) })
		wantError(t, r.try(t.Context(), "move home"), "did not come to rest", "5s")
	})
}

func TestAMoveSurvivesABadLine(t *testing.T) {
	for name, upset := range map[string]func(*feetechsim.Arm){
		"corrupt reply": (*feetechsim.Arm).CorruptNextReply,
		"lost reply":    (*feetechsim.Arm).DropNextReply,
		"lost write":    (*feetechsim.Arm).DropNextWrite,
		"a pause of 250 ms": func(sim *feetechsim.Arm) {
			pause := 250 * time.Millisecond
			sim.Observe(func(feetechsim.Packet) { time.Sleep(pause); pause = 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			withLiveRig(t, func(t *testing.T, r *rig) {
				writes := r.record()
				_, result := r.atFullSpeed()
				upset(r.sim)
				r.must(<-result)
				r.wantNoFault()
				stream := writes()
				for i, p := range stream[1:] {
					if jump := p.Goals.Gap(stream[i].Goals); jump > 3 {
						t.Errorf("setpoint %d jumps %.1f degrees", i, jump)
					}
				}
			})
		})
	}
}

func TestABrownOutInMidMoveEndsTheStream(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		_, result := r.atFullSpeed()
		writes := r.record()
		r.sim.PowerCycle("pan")
		wantError(t, <-result, "(pan)", "brown-out")
		wantNoWrites(t, writes())
	})
}

func TestABrownOutHiddenByAGoalIsStillSeen(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		_, result := r.atFullSpeed()
		_, err := r.sim.Await(t.Context(), func(p feetechsim.Packet) bool {
			if !p.Writes {
				r.sim.PowerCycle("pan") // after its reply was made, before the next goal
			}
			return !p.Writes
		})
		r.must(err)
		wantError(t, <-result, "(pan)", "brown-out")
	})
}

func TestDoRefusesWhatItCannotDo(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.must(r.Connect(t.Context()))
		writes := r.record()
		wantError(t, r.try(t.Context(), "move left"), "before it was enabled")
		wantNoWrites(t, writes())

		r.must(r.Enable(t.Context()))
		writes = r.record()
		wantError(t, r.try(t.Context(), "move nowhere"), `no pose "nowhere"`)
		wantError(t, r.try(t.Context(), "wave"), `no operation "wave"`)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		wantError(t, r.try(cancelled, "move left"), "canceled")
		wantNoWrites(t, writes())
	})
}

// The worst case: a loaded joint overshoots its last setpoint by its sag, and
// sags again from the hold that a new process sends it just before it rests.
func TestADeadHostLeavesLittleTravelOnTheWayDown(t *testing.T) {
	for _, takeover := range []time.Duration{20 * time.Millisecond, 50 * time.Millisecond, time.Second} {
		for _, past := range []feetechsim.Degrees{-20, 0, 20} {
			withLiveRig(t, func(t *testing.T, r *rig) {
				cancel, _ := r.begin("move far")
				_, err := r.sim.Await(t.Context(), func(p feetechsim.Packet) bool { goal, set := p.Goals["lift"]; return set && goal > past })
				r.must(err)
				before := r.sim.Joints()
				cancel()
				r.pass(takeover)
				r.restart()
				r.must(r.stop())
				r.pass(time.Second)
				r.wantWithin(5, before)
			}, "speed: 90", "speed: 300", "far: {pan: 100, lift: 50, elbow: -60}", "far: {pan: 0, lift: 80, elbow: 20}")
		}
	}
}
