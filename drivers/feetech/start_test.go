package feetech_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
)

func TestConnectReportsEveryReadingAndWritesNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.SetTemperature("elbow", 51)
		writes := r.record()
		r.must(r.Connect(t.Context()))
		wantNoWrites(t, writes())
		for _, declared := range r.spec.Readings {
			if value, reported := r.readings[declared.Name]; !reported || value.Kind != declared.Kind {
				t.Errorf("%s is not reported as %s", declared.Name, declared.Kind)
			}
		}
		for name, want := range map[string]string{
			"pose": "home", "holding": "false", "temperature": "51", "voltage": "12.1", "lift_angle": "-45", "pan_angle": "0", "lift_load": "0",
		} {
			if got := r.reading(name).String(); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	})
}

func TestTheWrongArmIsRefused(t *testing.T) {
	set := func(address int, value byte) func(*feetechsim.Arm) {
		return func(sim *feetechsim.Arm) { sim.SetRegister("lift", address, value) }
	}
	for want, spoil := range map[string]func(*feetechsim.Arm){
		"(lift) is model":                      set(addressModel, 0),
		"(lift) is in mode 1, that of a wheel": set(addressMode, 1),
		"(lift) is in mode 2":                  set(addressMode, 2),
		"(lift) counts whole turns":            set(addressPhase, 0x1C),
		"and homing offset 256, but":           set(addressOffset, 0),
		"(lift) has range 768 to 3200":         set(9, 0),
		"reports a voltage out of range":       func(sim *feetechsim.Arm) { sim.SetVoltage(3) },
		"no servo answers on /dev/arm":         func(sim *feetechsim.Arm) { sim.Silence(true) },
		"(pan), servo 3 (elbow) do not":        func(sim *feetechsim.Arm) { sim.Silence(true, "pan", "elbow") },
	} {
		t.Run(want, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				spoil(r.sim)
				writes := r.record()
				wantError(t, r.Connect(t.Context()), want)
				wantError(t, r.Enable(t.Context()), want)
				wantNoWrites(t, writes())
			})
		})
	}
}

func TestPlainJointsAreCheckedAgainstTheServosLimits(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.spec = newRig(t, "calibration: arm.json", plainJoints, "pan: 100", "pan: 150").spec
		r.restart()
		wantError(t, r.Connect(t.Context()), `pose "far"`, "(pan)", "109.9 either way")
	})
}

func TestEnableDoesNotJump(t *testing.T) {
	for lost := range 5 { // each of its writes in turn, then none
		t.Run(fmt.Sprint("losing write ", lost), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				before, seen := r.sim.Joints(), 0
				if lost == 0 {
					r.sim.DropNextWrite()
				}
				r.sim.Observe(func(p feetechsim.Packet) {
					if p.Writes {
						if seen++; seen == lost {
							r.sim.DropNextWrite()
						}
					}
				})
				r.start()
				r.pass(time.Second)
				r.wantWithin(1.4, before) // the sag
				for name, joint := range r.sim.Joints() {
					if !joint.Torque || joint.Goal != before[name].Position {
						t.Errorf("%s is not held where it was: %+v", name, joint)
					}
				}
				r.wantNoFault()
			})
		})
	}
}

func TestEnableGivesUpIfWritesDoNotArrive(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.DropNextWrite()
		r.sim.DropNextWrite()
		writes := r.record()
		wantError(t, r.Enable(t.Context()), "did not take the acceleration")
		wantNoWrites(t, writes())
	})
}

func TestAJointOutsideItsLimitsGetsNoGoal(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.Place("elbow", 117)
		writes := r.record()
		r.must(r.Connect(t.Context()))
		wantError(t, r.Enable(t.Context()), "servo 3 (elbow)", "117.0", "outside its limits", "by hand")
		r.must(r.stop())
		wantNoWrites(t, writes())
	})
}

func TestAJointThatSagsPastItsLimitCanComeBack(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.do("move far")
		r.must(r.stop())
		r.must(r.Enable(t.Context()))
		r.do("move home")
		if world := r.sim.World(); world != "arm at home, block at left" {
			t.Error(world)
		}
	}, "lift: 50", "lift: 101")
}

func TestACancelledEnableWritesNoMore(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r.sim.Observe(func(p feetechsim.Packet) {
			if p.Writes {
				cancel()
			}
		})
		writes := r.record()
		wantError(t, r.Enable(ctx), "canceled")
		if got := writes(); len(got) != 1 || got[0].Actuates {
			t.Errorf("got %+v, want only the first setting", got)
		}
	})
}

func TestAJointThatRestsJustPastItsLimitStartsWithoutAJump(t *testing.T) {
	const elbowReach, gripperReach = 96.7, 61.5
	for joint, angle := range map[string]feetechsim.Degrees{"elbow": elbowReach + 0.3, "lift": -101.4, "pan": -111.5, "gripper": -gripperReach - 0.3} {
		t.Run(joint, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.sim.Place(joint, angle)
				before, writes := r.sim.Joints(), r.record()
				r.start()
				r.pass(time.Second)
				r.wantWithin(2, before)
				r.do("release", "retreat", "move left", "grip")
				r.wantBlock(feetechsim.InGripper)
				r.wantNoFault()
				for _, packet := range writes() {
					if goal := packet.Goals[joint]; goal.Abs() >= angle.Abs()-0.2 {
						t.Fatalf("it was sent to %.1f, which is past its limit", goal)
					}
				}
			})
		})
	}
}

func TestACalibrationThatWrappedRoundMovesNothing(t *testing.T) {
	const sound = `"range_min": 900, "range_max": 3200`
	for name, wrapped := range map[string]string{
		"shoulder_lift":     `"range_min": 0, "range_max": 4095`,
		"arm_shoulder_lift": `"range_min": 3, "range_max": 4089`,
		"wrist_flex":        `"range_min": 61, "range_max": 4040`,
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				writes := r.record()
				words := []string{"servo 2 (" + name + ")", "wrapped round", "lerobot-calibrate", "middle of its travel"}
				wantError(t, r.Connect(t.Context()), words...)
				wantError(t, r.Enable(t.Context()), words...)
				wantError(t, r.Device.(driver.Examiner).Examine(t.Context())[1].Err, words...)
				wantNoWrites(t, writes())
			}, "lift", name, sound, wrapped)
		})
	}
	withLiveRig(t, func(_ *testing.T, r *rig) { r.do("move far") }, "lift", "wrist_roll", sound, `"range_min": 0, "range_max": 4095`)
}

func TestOtherServosOnTheBusAreNamed(t *testing.T) {
	for name, c := range map[string]struct {
		ids    []string // what the servos on the bus have, in place of the file's
		wheels []string
		want   string
	}{
		"a LeKiwi's base": {[]string{": 1,", ": 7,", ": 2,", ": 8,", ": 3,", ": 9,", ": 4,", ": 10,"}, []string{"pan", "lift", "elbow", "gripper"},
			"has wheel servos (id 7, 8, 9, 10), as a LeKiwi's base does, but not servo 1 (pan), servo 2"},
		"a servo with another id":         {[]string{": 3,", ": 13,"}, nil, "does not list (id 13), but not servo 3 (elbow)"},
		"a LeKiwi with a loose arm servo": {[]string{": 3,", ": 7,"}, []string{"elbow"}, "servo 3 (elbow) does not answer on /dev/arm; check its cable"},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				for _, joint := range c.wheels {
					r.sim.SetRegister(joint, addressMode, 1)
				}
				r.spec = newRig(t).spec
				r.restart()
				writes := r.record()
				wantError(t, r.Connect(t.Context()), c.want)
				parts := r.Device.(driver.Examiner).Examine(t.Context())
				wantError(t, parts[len(parts)-1].Err, c.want)
				wantNoWrites(t, writes())
			}, c.ids...)
		})
	}
}

// A stop needs no Connect, so it must find such a servo out by itself.
func TestAStopWritesNothingToAServoOfAnotherKind(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		cancel, done := r.atFullSpeed()
		cancel()
		wantError(t, <-done, "cancel")
		for joint := range r.sim.Joints() {
			r.sim.SetRegister(joint, addressModel, 0)
		}
		r.restart()
		writes := r.record()
		wantError(t, r.stop(), "is no STS3215")
		wantNoWrites(t, writes())
	})
}
