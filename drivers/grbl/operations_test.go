package grbl

import (
	"testing"
	"time"

	"s1edge/drivers/grbl/grblsim"
)

func TestOperationsEndWhenTheMachineHasDoneThem(t *testing.T) {
	for name, world := range map[string]grblsim.Config{
		"in mm":               {},
		"in inches":           {Settings: map[int]float64{13: 1}},
		"from a work origin":  {Settings: map[int]float64{10: 0, 13: 1}, WorkOffset: grblsim.Point{-50.8, 25.4, -12.7}},
		"left in other modes": {StartupLines: [2]string{"G20G91"}},
	} {
		t.Run(name, func(t *testing.T) {
			onRig(t, world, func(r *rig) {
				r.start()
				r.must(r.do("home"))
				r.wantAt(grblsim.Point{-1, -1, -1})
				r.wantReadings("homed=true state=idle position=between")
				r.must(r.do("move", "position", "near"))
				r.wantAt(grblsim.Point{-6, -4, -2})
				r.wantReadings("position=near")
				r.must(r.do("jog", "y", -2.5, "feed", 60))
				r.wantAt(grblsim.Point{-6, -6.5, -2})
				r.must(r.stop())
				r.must(r.do("move", "position", "near"))
				r.wantAt(grblsim.Point{-6, -4, -2})
				r.must(r.faulted())
			})
		})
	}
}

func TestEachOperationIsOneLine(t *testing.T) {
	homed(t, func(r *rig) {
		r.must(r.do("spindle_on", "rpm", 800))
		r.must(r.do("move", "position", "near"))
		r.must(r.do("jog", "z", -1.25, "feed", 90))
		if r.wantReadings("spindle=true x=-6 y=-4 z=-3.25"); !r.sim.Spinning() {
			t.Error("the spindle is off")
		}
		r.wantError(r.do("home"), "spindle on")
		r.must(r.do("spindle_off"))
		r.wantRest()
		r.wantReceived("M3S800 $J=G53G90G21X-6.000Y-4.000Z-2.000F500 $J=G53G90G21Z-3.250F90 M5")
	})
}

func TestTheProbeIsRead(t *testing.T) {
	homed(t, func(r *rig) {
		r.wantReadings("probe=false")
		r.sim.TouchProbe()
		r.must(r.Refresh(r.ctx))
		r.wantReadings("probe=true")
	})
}

func TestHomingHasNoPosition(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.start()
		returned, _ := r.begin("home")
		r.wantReadings("state=homing homed=false x=? probe=? spindle=false")
		r.must(<-returned)
		r.wantReadings("state=idle homed=true x=-1")
	})
}

func TestHomingThatFailsEarnsNoTrust(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.start()
		r.sim.BreakHomeSwitch()
		r.wantError(r.do("home"), "alarm 9: homing found no limit switch")
		time.Sleep(time.Second) // for its `ok`
		r.wantReadings("homed=false state=locked")
	})
	onRig(t, grblsim.Config{Home: grblsim.Point{-199, -1, -1}}, func(r *rig) {
		r.start()
		r.wantError(r.do("home"), "homing ends at x = -199.000, outside the envelope's -150 to -1")
		r.wantReadings("homed=false")
	})
	onRig(t, grblsim.Config{Settings: map[int]float64{25: 1}}, func(r *rig) {
		r.start()
		r.wantError(r.do("home"), "not homed within 1m0s")
		r.must(r.stop())
	})
}

func TestAJogOutOfTheEnvelopeIsNeverSent(t *testing.T) {
	homed(t, func(r *rig) {
		r.wantError(r.do("jog", "x", -2, "z", 0.5), "z = -0.500, outside the envelope's -30 to -1")
		r.wantReceived("")
	})
}

func TestARefusalIsExplained(t *testing.T) {
	onRig(t, grblsim.Config{Settings: map[int]float64{20: 1, 130: 100}}, func(r *rig) {
		r.start()
		r.wantError(r.do("spindle_on", "rpm", 100), `refused "M3S100" with error 9: it is locked`)
		r.must(r.do("home"))
		r.wantError(r.do("move", "position", "far"), "error 15: the target is past its soft limits")
		r.wantAt(grblsim.Point{-1, -1, -1})
	})
}

func TestTheSpindleKeepsToItsLongestOnTime(t *testing.T) {
	homed(t, func(r *rig) {
		r.must(r.do("spindle_on", "rpm", 500))
		time.Sleep(19 * time.Second)
		r.must(r.do("spindle_off"))
		r.must(r.do("spindle_on", "rpm", 500))
		time.Sleep(19 * time.Second)
		r.must(r.do("spindle_on", "rpm", 900))
		r.must(r.faulted())
		time.Sleep(time.Second)
		r.wantRest()
		r.wantError(r.faulted(), "max_on of 20s")
	})
}

func TestTroubleInMidMoveIsAFault(t *testing.T) {
	for want, test := range map[string]struct {
		strike func(*rig)
		homed  string // after the stop
	}{
		"alarm 1: a limit switch was hit":     {func(r *rig) { r.sim.HitLimit() }, "false"},
		"alarm 3: it was reset in motion":     {func(r *rig) { r.inject(softReset) }, "false"},
		"it has restarted":                    {func(r *rig) { r.sim.Reboot(100 * time.Millisecond) }, "false"},
		"its safety door has opened":          {func(r *rig) { r.inject(doorStop) }, "true"},
		"and not at x = -140.000, y = -1.000": {func(r *rig) { r.sim.PressHold() }, "true"},
		"no GRBL 1.1 answers":                 {func(r *rig) { r.sim.Silence(true) }, "false"},
		"outside the envelope":                {func(r *rig) { r.inject("$J=G91Y5F500\n") }, "false"},
	} {
		t.Run(want, func(t *testing.T) {
			homed(t, func(r *rig) {
				returned, _ := r.begin("move", "position", "far")
				test.strike(r)
				r.wantError(<-returned, want)
				r.sim.Silence(false)
				r.received()
				r.must(r.stop())
				r.wantReceived("DOOR RESET")
				r.wantReadings("homed=" + test.homed)
			})
		})
	}
}

func TestTroubleAtRestIsAFault(t *testing.T) {
	for want, strike := range map[string]func(*rig){
		"it has restarted":             func(r *rig) { r.inject(softReset) },
		"never resumes":                func(r *rig) { r.sim.PressHold() },
		"which s1edge did not ask for": func(r *rig) { r.inject("$J=G91X-50F500\n") },
		"locked itself with an alarm":  func(r *rig) { r.sim.Silence(true); r.sim.Reboot(0); time.Sleep(tick); r.sim.Silence(false) },
	} {
		t.Run(want, func(t *testing.T) {
			homed(t, func(r *rig) {
				strike(r)
				time.Sleep(time.Second)
				r.received()
				r.wantError(r.faulted(), want)
				r.wantError(r.do("move", "position", "near"), want)
				r.wantReceived("")
			})
		})
	}
}

func TestAMoveSurvivesHiccupsAndNoise(t *testing.T) {
	homed(t, func(r *rig) {
		returned, _ := r.begin("move", "position", "far")
		for _, lapse := range []func(bool){r.wire.Jam, r.sim.Silence} {
			lapse(true)
			time.Sleep(200 * time.Millisecond)
			lapse(false)
			time.Sleep(time.Second)
		}
		r.sim.Noise([]byte("ok\r\n>:error:7\r\n[MSG:Pgm End]\r\n\xff<Idle|MPos:-14"))
		r.must(<-returned)
		r.wantAt(grblsim.Point{-140, -1, -1})
		r.wantReceived("")
	})
}

func TestPollingKeepsToTenASecond(t *testing.T) {
	homed(t, func(r *rig) {
		r.begin("move", "position", "far")
		queries := make(chan struct{}, 1000)
		r.sim.Observe(func(grblsim.Input) { queries <- struct{}{} })
		if time.Sleep(5 * time.Second); len(queries) < 45 || len(queries) > 51 {
			t.Errorf("%d queries in 5 s", len(queries))
		}
	})
}
