package robot

import (
	"context"
	"errors"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

var goOnce = once("{cart.go: {to: a}}")

// supervised returns a supervisor that is sent a stop after 100 ms, and the function that runs the first task under it.
func (r rig) supervised(traceFile io.Writer) (*supervise.Supervisor, func() loop.Outcome) {
	task, _ := r.file.Task("")
	s := supervise.New(supervise.Config{Env: r.Robot, Prepare: func(task env.Task) supervise.Job {
		return supervise.Job{Config: loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Trace: traceFile}}
	}})
	r.at(100, func() { s.Receive([]byte(`{"command":"stop","id":"a"}`), false, func(supervise.Ack) {}) })
	return s, func() loop.Outcome { return s.RunOnce(r.Context(), task) }
}

// writesLate is a call that ignores its context until it has written.
func (r rig) writesLate(after time.Duration, returns error) func(context.Context) error {
	return func(context.Context) error {
		time.Sleep(after)
		r.cart.note("on")
		return returns
	}
}

// unplug loses the cart, and fails every stop from then on.
func (r rig) unplug() {
	gone := errors.New("gone")
	r.cart.mu.Lock()
	r.cart.stops = slices.Repeat([]func(context.Context) error{func(context.Context) error { return gone }}, 2000)
	r.cart.mu.Unlock()
	r.cart.lost <- gone
}

func (r rig) wantStopAfter(event string) {
	r.Helper()
	r.cart.mu.Lock()
	defer r.cart.mu.Unlock()
	// A late call is doubted twice, and a stop that begins between the two is sent again.
	told := r.cart.told
	last := len(told) - 1
	for last >= 0 && strings.HasSuffix(told[last], "stop") {
		last--
	}
	if last < 0 || last == len(told)-1 || !strings.HasSuffix(told[last], event) {
		r.Errorf("the cart was told %q; want a stop after %q", told, event)
	}
}

func TestACallThatWritesAfterTheStopIsStoppedAgainWhateverItReturns(t *testing.T) {
	for _, returns := range []error{nil, context.Canceled} {
		for _, call := range []func(*cart) *func(context.Context) error{
			func(c *cart) *func(context.Context) error { return &c.do }, func(c *cart) *func(context.Context) error { return &c.enable },
		} {
			withRig(t, goOnce, func(r rig) {
				*call(r.cart) = r.writesLate(300*time.Millisecond, returns)
				_, run := r.supervised(io.Discard)
				run()
				r.wantStopAfter("on")
			})
			withRig(t, goOnce, func(r rig) { // while the first stop is still being confirmed
				*call(r.cart) = r.writesLate(200*time.Millisecond, returns)
				r.cart.stops = append(r.cart.stops, func(context.Context) error { time.Sleep(200 * time.Millisecond); return nil })
				_, run := r.supervised(io.Discard)
				run()
				r.wantStopAfter("on")
			})
		}
	}
}

// slowDisk takes its time over the stop's record.
type slowDisk struct{}

func (slowDisk) Write(line []byte) (int, error) {
	if strings.Contains(string(line), `"confirmed"`) {
		time.Sleep(900 * time.Millisecond)
	}
	return len(line), nil
}

func TestADeviceIsKeptStoppedWhileTheLastRecordsAreWritten(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.do = r.writesLate(time.Second, nil)
		_, run := r.supervised(slowDisk{})
		run()
		r.wantStopAfter("on")
	})
	withRig(t, goOnce, func(r rig) {
		_, run := r.supervised(slowDisk{})
		if r.at(400, r.unplug); run().Stop.Confirmed {
			r.Error("the stop of a cart that was lost is confirmed")
		}
	})
}

func TestAResentStopIsNotConfirmedForADeviceThatWasLostSince(t *testing.T) {
	withRig(t, goOnce+"on_stop: [wait: 3s]\n", func(r rig) {
		s, run := r.supervised(io.Discard)
		acks := make(chan supervise.Ack, 1)
		r.at(500, r.unplug)
		r.at(4000, func() {
			s.Receive([]byte(`{"command":"stop","id":"a"}`), false, func(ack supervise.Ack) { acks <- ack })
		})
		run()
		if ack := <-acks; ack.OK || !strings.Contains(ack.Error, "NOT CONFIRMED") {
			r.Errorf("the ack is %+v", ack)
		}
	})
}

func TestADeviceThatRestartsAfterAnotherFaultIsStoppedAgain(t *testing.T) {
	withRig(t, goOnce+"on_stop: [wait: 3s]\n", func(r rig) {
		r.at(100, func() { r.cart.host.Fault(errors.New("overcurrent")) })
		r.at(1000, func() { r.cart.note("restarted"); r.cart.host.Fault(driver.ErrRestarted) })
		r.wantEnding(ending.DeviceError, "overcurrent")
		r.wantStopAfter("restarted")
	})
}

func TestACallThatEndsLateDuringAHandoffEndsTheWait(t *testing.T) {
	withRig(t, goOnce+"on_stop: [cart.buzz]\n", func(r rig) {
		late := r.writesLate(2300*time.Millisecond, nil)
		calls := make(chan func(context.Context) error, 2)
		calls <- late
		calls <- func(context.Context) error { return nil }
		r.cart.do = func(ctx context.Context) error { return (<-calls)(ctx) }
		task := env.Task{Goal: "It has no rules, so they escalate."}
		wait := func(ctx context.Context, _ loop.Handoff) (loop.Choice, bool) {
			<-ctx.Done()
			return loop.Choice{}, false
		}
		outcome := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Handoff: wait}).Run(r.Context())
		if told := strings.Join(r.cart.told, ", "); outcome.End.Reason != ending.DeviceError || !regexp.MustCompile(`2.3s on, 2.3\d*s stop`).MatchString(told) {
			r.Errorf("it ended with %+v, and the cart was told %s", outcome.End, told)
		}
	})
}

func TestAnArmThatIsEnabledByHandAfterAStopIsStoppedAgain(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.enable = r.writesLate(300*time.Millisecond, nil)
		manual, signal := r.Manual(), ending.Because(ending.Signal, "Ctrl-C")
		r.at(100, func() { manual.Stop(signal) })
		r.wantError(errors.Join(manual.Watch(), manual.Hold()), "canceled")
		manual.Stop(signal)
		r.wantStopAfter("on")
	})
}

func TestAnEnableThatFailsJustAfterTheStopIsStoppedAgain(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.enable = r.writesLate(110*time.Millisecond, errors.New("no reply"))
		_, run := r.supervised(io.Discard)
		run()
		r.wantStopAfter("on")
	})
}

func TestAStoppedRobotNoticesASecondLoss(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		cable, _ := net.Pipe()
		r.devices.Connections[0].Port = &port.Address{Path: "/dev/cart"}
		r.devices.Dial = func(string, port.Address) (*port.Port, error) { return port.New("/dev/cart", cable), nil }
		r.observe()
		r.cart.lost <- errors.New("unplugged")
		synctest.Wait()
		r.Idle(r.Context(), false)
		state := r.Safety().Targets[0].State
		if doubt, _ := state.Get(); doubt != nil {
			r.Fatalf("it came back, and is in doubt: %v", doubt)
		}
		r.cart.stops = append(r.cart.stops, func(context.Context) error { return errors.New("unplugged again") })
		r.Idle(r.Context(), false)
		doubt, _ := state.Get()
		r.wantError(doubt, "unplugged again")
	})
}

func TestACallThatEndsAfterItsRunIsStoppedAgain(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.do = r.writesLate(time.Second, nil)
		_, run := r.supervised(io.Discard)
		run()
		time.Sleep(time.Minute)
		r.wantStopAfter("on")
	})
}

func TestAnEnableByHandThatHangsOrPanicsStops(t *testing.T) {
	for _, enable := range []func(context.Context) error{
		func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, func(context.Context) error { panic("oops") },
	} {
		withRig(t, goOnce, func(r rig) {
			r.cart.enable = enable
			manual := r.Manual()
			if errors.Join(manual.Watch(), manual.Hold()) == nil || manual.Stopped().Err() == nil {
				r.Error("the latch was not tripped")
			}
			manual.Stop(ending.Cause{})
			time.Sleep(time.Minute)
		})
	}
}

func TestTheStopOfARunThatNeverBeganHasAHeartbeat(t *testing.T) {
	withRig(t, goOnce+"on_stop: [wait: 1s]\n", func(r rig) {
		var beats atomic.Int32
		r.cart.absent = errors.New("absent")
		loop.New(loop.Config{Env: r.Robot, Model: r.file.Rules(env.Task{}), Heartbeat: func() error { beats.Add(1); return nil }}).Run(r.Context())
		if beats.Load() < 40 {
			r.Errorf("there were %d beats in a second", beats.Load())
		}
	})
}

func TestARunThatBeginsJustAfterALateCallIsStopped(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.do = r.writesLate(2*time.Second, nil)
		_, run := r.supervised(io.Discard)
		run()
		time.Sleep(2010*time.Millisecond - time.Since(r.cart.began))
		if err := r.Remember(nil); err != nil {
			r.Fatal(err)
		}
		r.cart.mu.Lock()
		r.cart.do = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		r.cart.mu.Unlock()
		r.wantEnding(ending.DeviceError, "had hung has ended")
	})
}

func TestAStopThatPanicsDuringAPauseEndsTheRun(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.stops = append(r.cart.stops, func(context.Context) error { panic("oops") })
		task, _ := r.file.Task("")
		pause := func() func(context.Context) { return func(ctx context.Context) { <-ctx.Done() } }
		if end := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Pause: pause}).Run(r.Context()).End; end.Reason != ending.DeviceError {
			r.Errorf("%+v", end)
		}
	})
}

func TestADeviceThatIsGivenUpOnIsInDoubt(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.beforeConnect = func(context.Context) error { <-r.Context().Done(); return r.Context().Err() }
		for range 35 {
			r.Idle(r.Context(), true)
		}
		doubt, _ := r.Safety().Targets[0].State.Get()
		r.wantError(doubt, "does not return")
	})
}

func TestAnOnStopStepThatFailsIsFollowedByAStop(t *testing.T) {
	withRig(t, once("wait: 1s")+"on_stop: [cart.show: {text: hi}]\n", func(r rig) {
		r.cart.do = r.writesLate(time.Second, errors.New("no reply"))
		r.wantEnding(ending.EnvironmentTerminal, "")
		r.wantStopAfter("on")
	})
}
