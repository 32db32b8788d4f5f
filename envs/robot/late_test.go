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
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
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

// passAsBuiltIn has the cart taken at its word when a call gives way promptly, and so stopped only once.
func (r rig) passAsBuiltIn() { r.devices.Connections[0].BuiltIn = true }

func (r rig) wantStopAfter(event string) {
	r.Helper()
	r.cart.mu.Lock()
	defer r.cart.mu.Unlock()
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
			for _, at := range []time.Duration{101 * time.Millisecond, 300 * time.Millisecond} {
				withRig(t, goOnce, func(r rig) {
					*call(r.cart) = r.writesLate(at, returns)
					_, run := r.supervised(io.Discard)
					got := run().Stop.Devices[0]
					r.wantStopAfter("on")
					if got.Attempts < 2 || got.LatencyMS < float64(at.Milliseconds()-100) {
						r.Errorf("the trace hides the second stop: %+v", got)
					}
				})
			}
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

func TestARunWaitsForAnOverdueCallAndStopsItsDeviceAgain(t *testing.T) {
	for text, reason := range map[string]ending.Reason{
		once("{cart.drive: {speed: 50}}"):           ending.DeviceError,
		once("{cart.show: {text: hi}}"):             ending.DeviceError,
		once("wait: 1s") + "on_stop: [cart.buzz]\n": ending.EnvironmentTerminal,
	} {
		withRig(t, text, func(r rig) {
			r.cart.do = func(ctx context.Context) error {
				<-ctx.Done()
				return r.writesLate(2*time.Millisecond, ctx.Err())(ctx)
			}
			r.wantEnding(reason, "")
			r.wantStopAfter("on")
		})
	}
}

func TestAnOnStopPulseWhoseDriverHangsIsStoppedOnTime(t *testing.T) {
	withRig(t, once("wait: 1s")+"on_stop: [cart.buzz]\n", func(r rig) {
		r.cart.do = func(context.Context) error { <-r.Context().Done(); return nil }
		r.wantEnding(ending.EnvironmentTerminal, "")
		if told := strings.Join(r.cart.told, ", "); !regexp.MustCompile(`^1s stop, 1s buzz, 3(\.02)?s stop`).MatchString(told) {
			r.Errorf("the cart was told %s", told)
		}
	})
}

func TestTheStopAfterACallThatOutlivesItsRunIsRetried(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.do = r.writesLate(time.Second, nil)
		_, run := r.supervised(io.Discard)
		run()
		r.cart.mu.Lock()
		r.cart.stops = failedStops(3)
		r.cart.mu.Unlock()
		time.Sleep(time.Minute)
		r.wantStopAfter("on")
	})
}

func TestAnOnStopStepThatFailsAtAHandoffIsAFault(t *testing.T) {
	withRig(t, goOnce+"on_stop: [cart.buzz]\n", func(r rig) {
		r.cart.do = func(context.Context) error { return errors.New("refused") }
		task := env.Task{Goal: "It has no rules, so they escalate."}
		finish := func(context.Context, loop.Handoff) (loop.Choice, bool) {
			return loop.Choice{Call: action.Call{Action: action.Finish}, Settle: func(error) {}}, true
		}
		if end := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Handoff: finish}).Run(r.Context()).End; end.Reason != ending.DeviceError || !strings.Contains(end.Detail, "cart.buzz failed") {
			r.Errorf("it ended with %+v", end)
		}
	})
}

func TestACallThatWritesLateAndThenHangsIsStoppedAgain(t *testing.T) {
	writesAndHangs := func(r rig) func(context.Context) error {
		return func(ctx context.Context) error {
			<-ctx.Done()
			err := r.writesLate(100*time.Millisecond, nil)(ctx)
			<-r.Context().Done()
			return err
		}
	}
	withRig(t, once("{cart.drive: {speed: 50}}"), func(r rig) { // which is overdue
		r.cart.do = writesAndHangs(r)
		r.wantEnding(ending.DeviceError, "was not confirmed")
		r.wantStopAfter("on")
	})
	withRig(t, goOnce, func(r rig) {
		r.cart.enable = writesAndHangs(r)
		_, run := r.supervised(io.Discard)
		run()
		r.wantStopAfter("on")
	})
}

func TestAnEnableThatPanicsJustAfterTheStopIsStoppedAgain(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.enable = func(ctx context.Context) error { panic(r.writesLate(110*time.Millisecond, errors.New("a bug"))(ctx)) }
		_, run := r.supervised(io.Discard)
		run()
		r.wantStopAfter("on")
	})
}

// slowToGiveWay is a Do whose nth call lasts until just after it is cancelled. The others end at once.
func slowToGiveWay(nth int32) func(context.Context) error {
	var calls atomic.Int32
	return func(ctx context.Context) error {
		if calls.Add(1) != nth {
			return nil
		}
		<-ctx.Done()
		time.Sleep(2 * time.Millisecond)
		return ctx.Err()
	}
}

func TestOnStopFollowsTheStopThatIsSentAgain(t *testing.T) {
	const alarm = "on_stop: [cart.lamp: {lit: true}]\n"
	withRig(t, goOnce+alarm, func(r rig) {
		r.cart.do = slowToGiveWay(1)
		_, run := r.supervised(io.Discard)
		run()
		r.wantTold("0s go a", "100ms stop", "102ms stop", "102ms lamp true")
	})
	withRig(t, once("{cart.drive: {speed: 50}}")+alarm, func(r rig) { // which is overdue
		r.cart.do = slowToGiveWay(1)
		r.wantEnding(ending.DeviceError, "was not confirmed")
		r.wantTold("0s drive 50", "3s stop", "3.002s stop", "3.002s lamp true")
	})
	withRig(t, goOnce+alarm, func(r rig) { // during the steps of a handoff
		r.cart.do = slowToGiveWay(1)
		task := env.Task{Goal: "It has no rules, so they escalate."}
		wait := func(context.Context, loop.Handoff) (loop.Choice, bool) { return loop.Choice{}, false }
		run := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Handoff: wait})
		r.at(500, func() { run.Stop(ending.Because(ending.Operator, "STOP")) })
		run.Run(r.Context())
		if told := strings.Join(r.cart.told, ", "); !strings.HasSuffix(told, "502ms stop, 502ms lamp true") {
			r.Errorf("the cart was told %s", told)
		}
	})
}

func TestASecondStopHidesNoSlowFirstOneFromTheTrace(t *testing.T) {
	withRig(t, goOnce+"on_stop: [wait: 2s]\n", func(r rig) {
		r.cart.stops = failedStops(200)
		s, run := r.supervised(io.Discard)
		r.at(4500, func() { s.Stop(ending.Because(ending.Operator, "again")) })
		if got := run().Stop; !got.Confirmed || got.OnStop == "" || got.Devices[0].Attempts != 201 || got.Devices[0].LatencyMS != 4000 {
			r.Errorf("the trace has %+v", got)
		}
	})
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

// A fullAt is a disk with no room for this type of record.
type fullAt string

func (kind fullAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), `"type":"`+string(kind)) {
		return 0, errors.New("no space left")
	}
	return len(line), nil
}

func TestATraceThatCannotTakeItsLastRecordsFailsTheRunAndEndsAKeep(t *testing.T) {
	for _, disk := range []fullAt{"stop", "end"} {
		withRig(t, once("{cart.lamp: {lit: true}}"), func(r rig) {
			r.devices.Connections[0].Keeps = time.Hour
			task, _ := r.file.Task("")
			var heard []ending.Reason
			watch := func(record trace.Record, _ []byte) {
				if end, is := record.(*trace.End); is {
					heard = append(heard, end.Reason)
				}
			}
			got := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Keeps: true, Trace: disk, Watch: watch}).Run(r.Context())
			if !slices.Equal(heard, []ending.Reason{ending.TraceError}) {
				r.Errorf("full at %s: the listeners heard %s", disk, heard)
			}
			if got.End.Reason != ending.TraceError || !got.Stop.Confirmed || got.Stop.Devices[0].Outcome == "kept" {
				r.Errorf("full at %s: %+v", disk, got)
			}
			r.wantStopAfter("lamp true")
		})
	}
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

func TestADeviceThatRestartsAsItsRunIsClosedIsStoppedAgain(t *testing.T) {
	const always = 10_000
	for name, c := range map[string]struct{ failsAtFirst, failsAfterRestart, otherFails int }{
		"and confirms": {}, "and is silent": {failsAfterRestart: always},
		"having been given up on once": {failsAtFirst: 260},
		"beside one that is silent":    {otherFails: always},
		"and both are silent":          {failsAfterRestart: always, otherFails: always},
	} {
		onStop := "on_stop: [{wait: 1s}]\n" // time for one that was given up on to confirm
		withTwoCarts(t, goOnce+onStop, func(r rig, other *cart) {
			r.cart.stops, other.stops = failedStops(c.failsAtFirst), failedStops(c.otherFails)
			var before int
			restart := func(loop.Outcome) {
				before, r.cart.stops = len(r.cart.told), failedStops(c.failsAfterRestart)
				r.cart.host.Fault(driver.ErrRestarted)
			}
			task, _ := r.file.Task("")
			s := supervise.New(supervise.Config{Env: r.Robot, Prepare: func(task env.Task) supervise.Job {
				return supervise.Job{Config: loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task)}, After: restart}
			}})
			stopped, answers := s.RunOnce(r.Context(), task).Stop, c.failsAfterRestart == 0
			if status, _ := s.Status(); stopped.Confirmed != (answers && c.otherFails == 0) || stopped.Confirmed == status.Unconfirmed ||
				(stopped.Devices[0].Outcome == trace.Confirmed) != answers || answers && len(r.cart.told) != before+1 {
				r.Errorf("%s: the cart was told %q: %+v, %+v", name, r.cart.told, stopped, status)
			}
		})
	}
}

func TestADeviceThatConfirmsAfterItsRecordAndThenRestartsHasItsPatience(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.stops = failedStops(260) // until 5.2 s into the stop
		task, _ := r.file.Task("")
		run := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Watch: func(record trace.Record, _ []byte) {
			if _, isEnd := record.(*trace.End); isEnd {
				time.Sleep(time.Second)
			}
		}})
		outcome := run.Run(r.Context())
		before := len(r.cart.told)
		r.cart.stops = failedStops(10)
		r.cart.host.Fault(driver.ErrRestarted)
		if run.Settle(&outcome); len(r.cart.told) != before+1 || outcome.Stop.Confirmed {
			r.Errorf("the cart was told %q: %+v", r.cart.told, outcome.Stop)
		}
	})
}

// A supervisor waits 8 s for its answer.
func TestAStopThatRaisesADoubtAtEachAttemptIsGivenUpOnInTime(t *testing.T) {
	for name, attempt := range map[string]func(rig, context.Context) error{
		"it overruns": func(rig, context.Context) error { time.Sleep(time.Second); return errors.New("no reply") },
		"it restarts": func(r rig, ctx context.Context) error { r.cart.host.Fault(driver.ErrRestarted); return noAnswer(ctx) },
	} {
		withRig(t, once("wait: 2s")+"on_stop: [{wait: 1s}]\n", func(r rig) {
			r.cart.stops = slices.Repeat([]func(context.Context) error{func(ctx context.Context) error { return attempt(r, ctx) }}, 1000)
			task, _ := r.file.Task("")
			run, answered := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task)}), make(chan time.Duration, 1)
			began := time.Now().Add(time.Second)
			r.at(1000, func() { run.Stop(ending.Because(ending.Signal, "SIGTERM"))(); answered <- time.Since(began) })
			outcome := run.Run(r.Context())
			if run.Settle(&outcome); outcome.Stop.Confirmed || <-answered > 6*time.Second || time.Since(began) > 10*time.Second {
				r.Errorf("%s: after %s, %+v", name, time.Since(began), outcome.Stop)
			}
			time.Sleep(time.Minute) // for the late calls
		})
	}
}
