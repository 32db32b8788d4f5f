package grbl

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"s1edge/drivers/grbl/grblsim"
)

func TestStopBrakesAcrossAttemptsAndKeepsThePosition(t *testing.T) {
	homed(t, func(r *rig) {
		r.must(r.do("spindle_on", "rpm", 800))
		returned, cancel := r.begin("move", "position", "far")
		began, from := time.Now(), r.sim.Position()
		cancel()
		r.must(r.stop())
		if first := r.sim.Received()[r.seen]; first.Text != doorStop || first.At.Sub(began) > 0 {
			t.Errorf("%q came first, after %s", first.Text, first.At.Sub(began))
		}
		if took, went := time.Since(began), from[0]-r.sim.Position()[0]; took > 1200*time.Millisecond || went > 4 {
			t.Errorf("it took %s and %.2f mm", took, went)
		}
		if err := <-returned; !errors.Is(err, context.Canceled) {
			t.Errorf("the move returned %v", err)
		}
		r.wantReceived("DOOR RESET")
		r.wantReadings("homed=true state=idle spindle=false")

		// As after an `until`: there is no new Enable, and the spindle's time no longer runs.
		r.must(r.do("move", "position", "near"))
		r.wantAt(grblsim.Point{-6, -4, -2})
		time.Sleep(time.Minute)
		r.must(r.faulted())
	})
}

func TestStopAtEveryMomentOfAnOperation(t *testing.T) {
	for delay := time.Duration(0); delay < 1500*time.Millisecond; delay += 37 * time.Millisecond {
		homed(t, func(r *rig) {
			ctx, cancel := context.WithCancel(r.ctx)
			var calls sync.WaitGroup
			calls.Go(func() {
				if err := r.Do(ctx, "jog", argsOf("x", -3)); err != nil && !errors.Is(err, context.Canceled) {
					t.Errorf("after %s: %v", delay, err)
				}
			})
			time.Sleep(delay)
			cancel()
			calls.Go(func() { // the latch, on the heels of an `until`
				if err := r.stop(); err != nil {
					t.Errorf("after %s: %v", delay, err)
				}
			})
			r.must(r.stop())
			calls.Wait()
			if _, after, _ := strings.Cut(r.received(), "DOOR"); strings.Contains(after, "$J") {
				t.Errorf("after %s, the stop was followed by %q", delay, after)
			}
			r.must(r.do("move", "position", "near"))
			r.wantAt(grblsim.Point{-6, -4, -2})
			r.must(r.faulted())
		})
	}
}

func TestStopFromAFreshProcessEmptiesTheQueue(t *testing.T) {
	homed(t, func(r *rig) {
		r.must(r.do("spindle_on", "rpm", 800))
		r.begin("move", "position", "far")
		r.open(0)
		r.sim.Noise([]byte("<Door:0|MPos:0.000,0.000,0.000>\r\n")) // left unread by the dead one
		r.inject("$J=G91Y-5F500\n$J=G91Y")
		r.received()
		r.must(r.stop())
		r.wantReceived("DOOR RESET")
		at := r.sim.Position()
		r.inject("~")
		time.Sleep(time.Second)
		r.wantAt(at)
		r.start()
		r.wantReadings("state=idle homed=false") // it could brake, so it is not locked
	})
}

func TestStopEndsHomingAtOnce(t *testing.T) {
	for _, fresh := range []bool{false, true} {
		onRig(t, grblsim.Config{}, func(r *rig) {
			r.start()
			_, cancel := r.begin("home")
			if cancel(); fresh {
				r.open(0)
			}
			time.AfterFunc(time.Millisecond, r.wantRest)
			r.must(r.stop())
			if r.must(r.faulted()); !fresh {
				r.wantReadings("homed=false state=locked")
				r.must(r.do("home"))
			}
		})
	}
}

func TestStopWakesAMachineThatALimitHasSilenced(t *testing.T) {
	homed(t, func(r *rig) {
		r.open(0)
		r.sim.HitLimit()
		time.Sleep(time.Second)
		r.must(r.stop())
		r.wantReceived("DOOR RESET")
		r.start()
		r.wantReadings("state=locked")
	})
}

func TestStopResetsAMachineThatBrakesForTooLong(t *testing.T) {
	homed(t, func(r *rig) {
		r.inject("$120=1\n")
		_, cancel := r.begin("move", "position", "far")
		time.Sleep(5 * time.Second)
		cancel()
		time.AfterFunc(brakingDeadline+2*tick, r.wantRest)
		r.must(r.stop())
		r.wantReadings("homed=false state=locked")
	})
}

func TestStopResetsASilentMachineAndIsNotConfirmed(t *testing.T) {
	homed(t, func(r *rig) {
		_, cancel := r.begin("move", "position", "far")
		cancel()
		r.sim.Silence(true)
		time.AfterFunc(stopSilence+2*tick, r.wantRest)
		r.wantError(r.stop(), "does not answer the stop; cut its power")
		r.wantReadings("homed=false")
		if r.sim.Silence(false); r.do("home") == nil || strings.Contains(r.received(), "$H") {
			t.Error("it homed under an unfinished stop")
		}
		r.must(r.stop())
	})
}

func TestStopKeepsThePositionThroughAHiccup(t *testing.T) {
	homed(t, func(r *rig) {
		_, cancel := r.begin("move", "position", "far")
		cancel()
		r.wire.Jam(true)
		time.AfterFunc(200*time.Millisecond, func() { r.wire.Jam(false) })
		r.must(r.stop())
		r.wantReadings("homed=true state=idle")
	})
}

func TestStopOutlastsTheBootloader(t *testing.T) {
	onRig(t, grblsim.Config{}, func(r *rig) {
		r.sim.Reboot(1500 * time.Millisecond)
		r.open(2 * time.Second)
		r.must(r.stop())
		r.wantReceived("DOOR RESET")
	})
}

// Connect refuses such a machine, but `s1edge stop` does not connect.
func TestStopHoldsAMachineThatItsResetSetsToWork(t *testing.T) {
	onRig(t, grblsim.Config{StartupLines: [2]string{"M3S500", "G91G1X-50F500"}}, func(r *rig) {
		r.inject("$X\n")
		r.received()
		r.must(r.stop())
		r.wantReceived("DOOR RESET DOOR")
		time.Sleep(time.Second)
		if r.wantRest(); r.sim.Position()[0] < -20.1 {
			t.Error(r.sim.World())
		}
	})
}
