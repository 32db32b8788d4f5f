package stop_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

var (
	signal   = ending.Because(ending.Signal, "SIGTERM")
	operator = ending.Because(ending.Operator, "the button")
)

func target(name string, do func(context.Context) error) stop.Target {
	return stop.Target{Name: name, Stop: do}
}

func TestThePermitIsRevokedBeforeAnyStopIsSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var latch *stop.Latch
		var stops atomic.Int32
		latch = stop.NewLatch([]stop.Target{target("arm", func(ctx context.Context) error {
			if stops.Add(1); latch.Permit().Err() == nil || ctx.Err() != nil {
				t.Errorf("at the stop: permit %v, the stop's own context %v", latch.Permit().Err(), ctx.Err())
			}
			return nil
		})})
		if synctest.Wait(); latch.Permit().Err() != nil || stops.Load() != 0 {
			t.Fatal("it stopped with no cause")
		}
		latch.Trip(signal)
		if !errors.Is(context.Cause(latch.Permit()), signal) {
			t.Error("the permit outlived Trip")
		}
		latch.Trip(operator)
		report := latch.Wait()
		if synctest.Wait(); report.Cause != signal || !report.Confirmed() || stops.Load() != 1 {
			t.Errorf("%+v after %d stops", report, stops.Load())
		}
		if want := (stop.Outcome{Device: "arm", Attempts: 1}); report.Devices[0] != want {
			t.Errorf("%+v, want %+v", report.Devices[0], want)
		}
	})
}

func TestNoDeviceWaitsOnAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		began, reached := time.Now(), time.Time{}
		latch := stop.NewLatch([]stop.Target{
			target("hangs", func(context.Context) error { <-release; return nil }),
			target("panics", func(context.Context) error { panic("a bug") }),
			target("silent", func(ctx context.Context) error { <-ctx.Done(); return errors.New("no reply") }),
			target("sound", func(context.Context) error { reached = time.Now(); return nil }),
		})
		if latch.Trip(signal); time.Since(began) != 0 {
			t.Error("Trip blocked")
		}
		report := latch.Wait()
		if !reached.Equal(began) || report.Confirmed() || !report.Devices[3].Confirmed() {
			t.Errorf("the sound device was reached after %s: %+v", reached.Sub(began), report)
		}
		for i, want := range []string{"did not return", "panic: a bug, at stop_test.go", "no reply"} {
			got := report.Devices[i]
			if got.Confirmed() || !strings.Contains(got.Err.Error(), want) || got.Attempts < 2 ||
				got.Latency < stop.Patience || got.Latency > stop.Patience+2*stop.AttemptDeadline {
				t.Errorf("%+v, want %q", got, want)
			}
		}
		// One that fails at once is tried every 20 ms, up to and at the limit, and then for as long as the others.
		if got := report.Devices[1]; got.Latency != 269*20*time.Millisecond || got.Attempts != 270 {
			t.Errorf("%+v", got)
		}
	})
}

func TestAStopIsRetriedUntilItIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int32
		report := stop.All(signal, []stop.Target{
			target("flaky", func(ctx context.Context) error {
				if deadline, _ := ctx.Deadline(); time.Until(deadline) != stop.AttemptDeadline {
					t.Errorf("an attempt has %s", time.Until(deadline))
				}
				if attempts.Add(1) < 3 {
					return errors.New("garbled")
				}
				return nil
			}),
			target("closed", func(context.Context) error { return stop.ErrNotOpened }),
		})
		if !report.Confirmed() || report.Devices[0].Attempts != 3 || report.Devices[1].Attempts != 1 {
			t.Errorf("%+v", report)
		}
	})
}

// door is an interlock that a test can open.
type door struct {
	mu      sync.Mutex
	check   func() error
	changed func()
}

func (d *door) Check() error {
	d.mu.Lock()
	check := d.check
	d.mu.Unlock()
	if check == nil {
		return nil
	}
	return check()
}

func (d *door) Notify(changed func()) { d.changed = changed }

func (d *door) set(check func() error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.check = check
}

func open() error { return errors.New("the door is open") }

func TestTheMonitor(t *testing.T) {
	for name, test := range map[string]struct {
		before func() error
		during func(*door, func())
		want   ending.Reason
	}{
		"lets a sound robot be": {during: func(d *door, _ func()) { d.changed(); time.Sleep(time.Hour / 60) }},
		"checks before it returns": {
			before: open, during: func(*door, func()) {}, want: ending.Interlock,
		},
		"sees an instant's reading": {
			during: func(d *door, _ func()) { d.set(open); d.changed(); d.set(nil) }, want: ending.Interlock,
		},
		"sees what goes stale in silence": {
			during: func(d *door, _ func()) {
				time.Sleep(time.Second + time.Millisecond)
				d.set(open)
				time.Sleep(20 * time.Millisecond)
			}, want: ending.Interlock,
		},
		"keeps a fault's own reason": {
			before: func() error { return ending.Because(ending.DeviceError, "silent") },
			during: func(*door, func()) {}, want: ending.DeviceError,
		},
		"survives a panic": {
			before: func() error { panic("a bug") }, during: func(*door, func()) {}, want: ending.InternalError,
		},
		"ends when told": {
			during: func(d *door, end func()) { end(); synctest.Wait(); d.set(open); time.Sleep(time.Second) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				latch, d := stop.NewLatch(nil), &door{check: test.before}
				end := sync.OnceFunc(stop.Monitor(latch, d, nil))
				defer end()
				test.during(d, end)
				var got ending.Reason
				if latch.Permit().Err() != nil {
					got = latch.Wait().Cause.Reason
				}
				if got != test.want {
					t.Errorf("stopped for %q, want %q", got, test.want)
				}
			})
		})
	}
}

func TestTheHeartbeatComesFromTheWatchingItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var beats atomic.Int32
		latch, d, free := stop.NewLatch(nil), &door{}, make(chan struct{})
		end := stop.Monitor(latch, d, func() error { beats.Add(1); return nil })
		if beats.Load() != 1 {
			t.Error("the first beat was not in before Monitor returned")
		}
		time.Sleep(110 * time.Millisecond)
		d.set(func() error { <-free; return nil })
		time.Sleep(time.Second)
		if beats.Load() != 6 || latch.Permit().Err() != nil {
			t.Errorf("%d beats from a monitor that has been stuck since its sixth", beats.Load())
		}
		close(free)
		end()
		last := beats.Load()
		if time.Sleep(time.Second); beats.Load() != last {
			t.Error("it beat on after its end")
		}
	})
}

func TestAHeartbeatThatFailsStopsTheRobot(t *testing.T) {
	lost := ending.Because(ending.InternalError, "no sentinel")
	latch := stop.NewLatch(nil)
	defer stop.Monitor(latch, nil, func() error { return lost })()
	if got := context.Cause(latch.Permit()); !errors.Is(got, lost) {
		t.Errorf("%v", got)
	}
}

func TestADeviceThatBootsGetsThatMuchLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := stop.All(signal, []stop.Target{{Boot: 3 * time.Second, Stop: func(context.Context) error { return open() }}})
		if got := report.Devices[0].Latency; got != stop.Patience+3*time.Second {
			t.Errorf("given up on after %s", got)
		}
	})
}

func TestAHoldStopsTheDevicesUntilItIsLifted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var latch *stop.Latch
		var stops atomic.Int32
		latch = stop.NewLatch([]stop.Target{target("arm", func(context.Context) error {
			if stops.Add(1); latch.Permit().Err() == nil {
				t.Error("the permit outlived the start of the stop")
			}
			return nil
		})})
		before := latch.Permit()
		report, lift := latch.Hold(operator)
		if !report.Confirmed() || report.Cause != operator || stops.Load() != 1 || latch.Permit().Err() == nil || latch.Armed().Err() != nil {
			t.Fatalf("%+v after %d stops", report, stops.Load())
		}
		if lift(); latch.Permit().Err() != nil || before.Err() == nil {
			t.Errorf("the new permit: %v; the old: %v", latch.Permit().Err(), before.Err())
		}
		latch.Trip(signal)
		if got := latch.Wait().Cause; got != signal || stops.Load() != 2 {
			t.Errorf("%v after %d stops", got, stops.Load())
		}
	})
}

func TestLiftingAHoldLiftsNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latch := stop.NewLatch(nil)
		_, lift := latch.Hold(operator)
		latch.Trip(signal)
		if lift(); !errors.Is(context.Cause(latch.Permit()), signal) || latch.Wait().Cause != signal {
			t.Errorf("the permit: %v", context.Cause(latch.Permit()))
		}
		latch = stop.NewLatch([]stop.Target{target("deaf", func(context.Context) error { return open() })})
		_, lift = latch.Hold(operator)
		if lift(); latch.Permit().Err() == nil {
			t.Fatal("a hold that was never confirmed was lifted")
		}
		latch.Wait()
	})
}

func TestATripDuringAHoldWaitsItsTurnAtTheDevice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var inside atomic.Int32
		var latch *stop.Latch
		latch = stop.NewLatch([]stop.Target{target("arm", func(context.Context) error {
			defer inside.Add(-1)
			if inside.Add(1) > 1 {
				t.Error("two stops at once")
			}
			latch.Trip(signal)
			time.Sleep(time.Millisecond)
			return nil
		})})
		latch.Hold(operator)
		latch.Wait()
	})
}

func TestAStopDuringAHoldThatIsFailingHasItsOwnPatienceAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latch, began := stop.NewLatch([]stop.Target{target("deaf", func(context.Context) error { return open() })}), time.Now()
		time.AfterFunc(time.Second, func() { latch.Stop(signal) })
		latch.Hold(operator)
		if report := latch.Wait(); report.Cause != signal || report.Confirmed() || time.Since(began) != time.Second+stop.Patience {
			t.Errorf("%+v after %s", report, time.Since(began))
		}
		if report, _ := latch.Hold(operator); report.Cause != signal || latch.Wait().Cause != signal {
			t.Errorf("a hold took the place of the first cause: %+v", report)
		}
	})
}
