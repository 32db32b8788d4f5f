package feetech_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
)

func (r *rig) capAcceleration(limit byte) {
	for joint := range r.sim.Joints() {
		r.sim.SetRegister(joint, addressAccelerationCap, limit)
	}
}

func TestTheArmWorksWithTheAccelerationCapItHas(t *testing.T) {
	for limit, want := range map[byte]byte{0: 254, 5: 5, 50: 50, 254: 254} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				r.capAcceleration(limit)
				r.start()
				r.do("release", "move left", "grip", "move right", "release")
				r.wantBlock("right")
				r.wantNoFault()
				if got, kept := r.sim.Register("lift", addressAcceleration), r.sim.Register("lift", addressAccelerationCap); got != want || kept != limit {
					t.Errorf("the acceleration is %d and its cap %d", got, kept)
				}
			})
		})
	}
}

func TestAStopBrakesInTimeAndDoesNotTurnBack(t *testing.T) {
	for _, limit := range []byte{5, 50, 254} {
		for _, speed := range []string{"45", "300"} {
			t.Run(fmt.Sprint("cap ", limit, " speed ", speed), func(t *testing.T) {
				withRig(t, func(t *testing.T, r *rig) {
					r.capAcceleration(limit)
					r.start()
					cancel, _ := r.atFullSpeed()
					before, asked := r.sim.Joints(), time.Now()
					var furthest feetechsim.Degrees
					r.sim.Observe(func(feetechsim.Packet) { furthest = max(furthest, r.sim.Joint("pan").Position) })
					cancel()
					r.must(r.stop())
					if took := time.Since(asked); took > 250*time.Millisecond {
						t.Errorf("the stop took %v", took)
					}
					r.pass(time.Second)
					r.wantWithin(4, before)
					if back := furthest - r.sim.Joint("pan").Position; back > 0.3 {
						t.Errorf("it overshot, and came back %.1f degrees", back)
					}
				}, "speed: 90", "speed: "+speed)
			})
		}
	}
}

func TestExamineTellsOfACapThatSlowsTheArm(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.SetRegister("lift", addressAccelerationCap, 50)
		parts := r.Device.(driver.Examiner).Examine(t.Context())
		if lift := parts[1]; lift.Err != nil || !strings.Contains(lift.Detail, "caps its acceleration at 50, so to stop in time it moves at 53° a second") {
			t.Errorf("got %+v", lift)
		}
		if pan := parts[0]; strings.Contains(pan.Detail, "caps") {
			t.Errorf("got %+v", pan)
		}
	})
}

func TestAJointThatIsStillOnlyAsItTurnsBackIsNotAtRest(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		cancel, _ := r.atFullSpeed()
		cancel()
		var stillReads int
		r.sim.Observe(func(feetechsim.Packet) {
			if !r.sim.Moving() {
				if stillReads++; stillReads == 3 {
					r.sim.Place("pan", r.sim.Joint("pan").Position+2)
				}
			}
		})
		if r.must(r.stop()); stillReads < 3 || r.sim.Moving() {
			t.Errorf("the stop was confirmed after %d still readings", stillReads)
		}
	})
}
