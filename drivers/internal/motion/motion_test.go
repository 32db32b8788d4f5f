package motion

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

const slack = 1e-6

func drawPose(t *rapid.T, label string) Pose {
	angle := rapid.Float64Range(-180, 180)
	return Pose{"a": Degrees(angle.Draw(t, label+" a")), "b": Degrees(angle.Draw(t, label+" b"))}
}

func TestAProfileIsSmoothAndWithinItsSpeed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to, limit := drawPose(t, "from"), drawPose(t, "to"), rapid.Float64Range(20, 300).Draw(t, "speed")
		profile := NewProfile(from, to, Speed(limit))
		if profile.At(0).Gap(from) > slack || profile.At(profile.Duration()).Gap(to) != 0 {
			t.Fatalf("it runs from %v to %v", profile.At(0), profile.At(profile.Duration()))
		}
		speed := 0.0
		for at := time.Duration(0); at <= profile.Duration()+Period; at += Period {
			here, next := profile.At(at), profile.At(at+Period)
			before := speed
			speed = float64(next.Gap(here)) / Period.Seconds()
			acceleration := max(speed-before, before-speed) / Period.Seconds()
			if speed > limit+slack || acceleration > 1.58*limit/rampSeconds || next.Gap(to) > here.Gap(to)+slack {
				t.Fatalf("at %v: speed %g, acceleration %g, from %v to %v", at, speed, acceleration, here, next)
			}
		}
	})
}

func TestASetpointNeverOutrunsItsJoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		here, to := drawPose(t, "from"), drawPose(t, "to")
		limits := Limits{Speed: Speed(rapid.Float64Range(45, 300).Draw(t, "speed")), Lead: 4.5, Tolerance: 1}
		follow := Degrees(rapid.Float64Range(0.15, 1).Draw(t, "share of the gap closed in a step"))
		since := time.Duration(rapid.Int64Range(int64(Period), int64(time.Second)).Draw(t, "time between steps"))
		stream, from, last := newStream(here, to, limits), here, here
		for steps := 0; !stream.arrived(here); steps++ {
			setpoint := stream.next(since, here)
			if setpoint.Gap(here) > limits.Lead || float64(setpoint.Gap(last)) > float64(limits.Speed)*maxStep.Seconds()+slack {
				t.Fatalf("the setpoint went from %v to %v with the joints at %v", last, setpoint, here)
			}
			if stream.stalled("a") || stream.stalled("b") || time.Duration(steps)*Period > (Move{From: from, To: to, Limits: limits}).Timeout() {
				t.Fatalf("given up on at step %d, though the joints follow", steps)
			}
			last, here = setpoint, Pose{
				"a": here["a"] + follow*(setpoint["a"]-here["a"]),
				"b": here["b"] + follow*(setpoint["b"]-here["b"]),
			}
		}
	})
}

func TestOnlyTheStuckJointStalls(t *testing.T) {
	stream := newStream(Pose{"a": 0, "b": 0}, Pose{"a": 90, "b": 90}, Limits{Speed: 90, Lead: 4.5, Tolerance: 3})
	here := Pose{"a": 0, "b": 0}
	for range time.Second / Period {
		here["b"] = stream.next(Period, here)["b"]
	}
	if !stream.stalled("a") || stream.stalled("b") || stream.arrived(here) || here["b"] > 4.5 {
		t.Errorf("stalled: a %v, b %v; at %v", stream.stalled("a"), stream.stalled("b"), here)
	}
}

func TestAtTakesTheNearestPoseWithinTolerance(t *testing.T) {
	poses, names := Poses{"low": {"a": 0}, "high": {"a": 4}}, []string{"low", "high"}
	for angle, want := range map[Degrees]string{-3.1: Between, -3: "low", 2: "low", 2.1: "high", 7: "high", 7.1: Between} {
		if got := poses.At(Pose{"a": angle}, names, 3); got != want {
			t.Errorf("%g is at %q, want %q", angle, got, want)
		}
	}
}

func TestEveryTickSurvivesARoundTrip(t *testing.T) {
	r := Range{Min: 701, Max: 3000, Tick: 360.0 / 4095}
	for tick := r.Min; tick <= r.Max; tick++ {
		if back := r.Ticks(r.Degrees(tick)); back != tick {
			t.Fatalf("%d came back as %d", tick, back)
		}
	}
}
