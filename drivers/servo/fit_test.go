package servo_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
)

// A Tegra's PWM divides 20 ms into 256 steps.
const tegraStep = 78125 * time.Nanosecond

// onJetson has poses at the limits of its joints.
const onJetson = `device:
  speed: 90
  joints:
    base: {pin: 32, pulse_us: [450, 2450], degrees: [-90, 90], limits: [-90, 78]}
    gripper: {pin: 33, pulse_us: [1000, 2000], degrees: [100, 0], open: 100, closed: 20}
  poses: {home: {base: -45}, pad: {base: 0}, low: {base: -90}, high: {base: 78}}
sim: {start: home, objects: {block: pad}}
`

func TestAJetsonsPinsGetWholeStepsWithinTheLimits(t *testing.T) {
	for _, board := range []string{"jetson-nano", "jetson-orin-nano"} {
		withRigOn(t, board, strings.Replace(onJetson, "[450, 2450]", "[480, 2480]", 1), func(r *rig) {
			arm := r.start("home")
			for _, stop := range []struct {
				pose, angle string
				steps       time.Duration
			}{{"low", "-84", 7}, {"high", "77.7", 30}, {"pad", "0.4", 19}} {
				must(r.T, move(r.Context(), arm, stop.pose))
				r.wantReading("commanded_pose", stop.pose)
				r.wantReading("commanded_base_angle", stop.angle)
				if width, _ := r.board.Pulse("32"); width != stop.steps*tegraStep {
					r.Errorf("at %s the pulse is %s, not %d steps", stop.pose, width, stop.steps)
				}
			}
			must(r.T, arm.Do(r.Context(), "grip", nil))
			r.wantReading("commanded_grip", "closed")
			r.wantWorld("arm at pad, block in the gripper")

			last := map[int]time.Duration{}
			for _, event := range r.board.Events() {
				if before, sent := last[event.Pin]; sent && (event.Width-before).Abs() != tegraStep {
					r.Errorf("pin %d went from %s to %s", event.Pin, before, event.Width)
				}
				last[event.Pin] = event.Width
			}
		})
	}
}

func TestALimitBetweenTwoStepsIsNotPassed(t *testing.T) {
	for limit := 70.0; limit < 78; limit += 0.5 {
		text := strings.ReplaceAll(onJetson, "78", driver.Number(limit).String())
		withRigOn(t, "jetson-nano", text, func(r *rig) {
			must(r.T, move(r.Context(), r.start("home"), "high"))
			r.wantReading("commanded_pose", "high")
			width, _ := r.board.Pulse("32")
			if angle := (width.Seconds()*1e6-450)*0.09 - 90; angle > limit || math.Abs(angle-limit) > 7.04 {
				r.Errorf("with a limit of %g, the joint is at %.2f", limit, angle)
			}
		})
	}
}

// The kernel rounds such a pulse, here to below the joint's shortest.
func TestARunCarriesOnFromAPulseThatIsNoWholeStep(t *testing.T) {
	withRigOn(t, "jetson-nano", strings.Replace(onJetson, "[450, 2450]", "[500, 2500]", 1), func(r *rig) {
		pin, _ := r.board.Pin("32")
		pwm, _ := r.board.NewProcess().PWM(pin)
		must(r.T, pwm.SetPulse(500*time.Microsecond, 20*time.Millisecond))
		arm := r.start("home")
		r.wantReading("commanded_base_angle", "-92.8")
		must(r.T, move(r.Context(), arm, "pad"))
		r.wantReading("commanded_pose", "pad")
	})
}

func TestWhatTheStepsCannotTellApartIsRefusedBeforeAnyPulse(t *testing.T) {
	for _, test := range []struct{ old, slip, want string }{
		{"pad: {base: 0}", "pad: {base: 0}, near: {base: 3}", `"near" and "pad" get the same pulses`},
		{"closed: 20", "closed: 95", `"closed" and "open" get the same pulses`},
		{"open: 100, closed: 20", "limits: [45, 51], open: 51, closed: 45", "gripper (pin 33) moves in steps of 7.8 degrees on this board, and none is within its limits"},
	} {
		withRigOn(t, "jetson-nano", strings.Replace(onJetson, test.old, test.slip, 1), func(r *rig) {
			defer r.silence()()
			arm, _ := r.open("home")
			parts := arm.(driver.Examiner).Examine(r.Context())
			wantError(r.T, parts[len(parts)-1].Err, test.want)
			wantError(r.T, arm.Enable(r.Context()), test.want)
			must(r.T, arm.Stop(r.Context()))
		})
	}
}

func TestDoctorIsToldOfCoarseStepsOnly(t *testing.T) {
	examine := func(r *rig) []driver.Part {
		arm, _ := r.open("home")
		return arm.(driver.Examiner).Examine(r.Context())
	}
	withRigOn(t, "jetson-nano", onJetson, func(r *rig) {
		if parts := examine(r); len(parts) != 2 || !strings.Contains(parts[0].Detail, "base (pin 32) moves in steps of 7.0 degrees on this board, and ends up to 4.6 from") {
			r.Error(parts)
		}
	})
	withEachBackEnd(t, func(r *rig) {
		if parts := examine(r); len(parts) > 0 {
			r.Error(parts)
		}
	})
}
