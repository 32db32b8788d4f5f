package grbl

import (
	"errors"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/drivers/port"
)

func TestConnectOnlyAsksAndEnableNeverUnlocks(t *testing.T) {
	onRig(t, grblsim.Config{StartupLines: [2]string{"G21G54"}}, func(r *rig) {
		r.must(r.Connect(r.ctx))
		r.wantReceived("$I $I $$ $N")
		r.must(r.Enable(r.ctx))
		r.wantReceived("DOOR RESET")
		r.wantReadings("state=locked homed=false position=unknown spindle=false x=0")
	})
}

func TestConnectRefusesAControllerThatCannotBeKeptSafe(t *testing.T) {
	for want, world := range map[string]grblsim.Config{
		`startup line "G0X-50" runs after every stop`: {StartupLines: [2]string{"G21", "G0X-50"}},
		"clear it by sending $N0=":                    {StartupLines: [2]string{"M3S100"}},
		"a stop would move it":                        {BuildOptions: "P"},
		"a restart could go unnoticed":                {BuildOptions: "L"},
		"set $22=1":                                   {Settings: map[int]float64{22: 0}},
		"laser mode":                                  {Settings: map[int]float64{32: 1}},
		"lower max_rpm":                               {Settings: map[int]float64{30: 255}},
		"needs 4.167s to brake":                       {Settings: map[int]float64{121: 2}},
		"$110 is no usable number":                    {Settings: map[int]float64{110: 0}},
	} {
		onRig(t, world, func(r *rig) {
			err := r.Connect(r.ctx)
			if _, noStop := errors.AsType[driver.WrongDeviceError](err); noStop != strings.Contains(err.Error(), "move it") {
				t.Errorf("%v; it is to get no stop: %t", err, noStop)
			}
			r.wantError(err, want)
			r.wantReceived("$I $I $$ $N")
		})
	}
}

func TestConnectSendsNoLineToABusyMachine(t *testing.T) {
	for want, left := range map[string]string{"reports Run": "G91G1X-50F500\n", "reports Hold:0": "!", "reports Door:0": doorStop} {
		onRig(t, grblsim.Config{}, func(r *rig) {
			r.inject("$X\n")
			r.inject(left)
			r.received()
			r.wantError(r.Connect(r.ctx), want)
			r.wantReceived("")
		})
	}
}

func TestConnectSpoilsHalfALineFromAHostThatDied(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.inject("$X\n$J=G91F500X-5")
		r.start()
		time.Sleep(time.Second)
		r.wantAt(grblsim.Point{-20, -10, -5})
	})
}

func TestConnectWaitsOutTheBootloaderAndNoLonger(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.sim.Reboot(1200 * time.Millisecond)
		r.open(2 * time.Second)
		began := time.Now()
		r.sim.Observe(func(input grblsim.Input) {
			if input.At.Sub(began) < 1200*time.Millisecond {
				t.Errorf("the bootloader was sent %q", input.Text)
			}
		})
		if r.must(r.Connect(r.ctx)); time.Since(began) > 1500*time.Millisecond || r.faulted() != nil {
			t.Errorf("it took %s, with the fault %v", time.Since(began), r.faulted())
		}
	})
}

func TestConnectExplainsSilence(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.sim.Silence(true)
		r.wantError(r.Connect(r.ctx), "no GRBL 1.1 answers on /dev/ttyUSB0")
		r.wantReceived("")
	})
}

func TestAMachineThatSomeoneUnlockedIsNotTrusted(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.inject("$X\nM3S500\n")
		r.start()
		r.wantRest()
		r.wantReadings("state=idle homed=false position=unknown")
		r.wantError(r.do("move", "position", "near"), "not homed")
		r.wantError(r.do("jog", "x", -1), "not homed")
		r.wantReceived("")
	})
}

func TestWatchEndsOnlyWithThePort(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.must(r.Connect(r.ctx))
		ended := make(chan error, 1)
		go func() { ended <- r.Watch(r.ctx) }()
		r.wire.Jam(true)
		time.Sleep(2 * time.Second)
		r.wantError(r.faulted(), "has taken nothing")
		if r.wire.Unplug(); !errors.Is(<-ended, port.ErrGone) {
			t.Error("it ended before the unplug")
		}
	})
}

func TestBadNewsCountsThroughNoise(t *testing.T) {
	for line, want := range map[string]string{
		"\xff\x00ALARM:1\r\n": "a limit switch was hit", "<Idle|MPALARM:1\xfe\r\n": "a limit switch was hit", "\xffGrbl 1.1h ['$' for help]\r\n": "has restarted",
	} {
		homed(t, func(r *rig) {
			r.sim.Noise([]byte(line))
			r.sim.Silence(true)
			time.Sleep(10 * time.Millisecond)
			r.wantError(r.faulted(), want)
			if r.wantReadings("homed=false"); want != "has restarted" {
				r.wantReadings("state=locked")
			}
		})
	}
}
