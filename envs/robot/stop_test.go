package robot

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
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
	"s1edge/runtime/stop"
	"s1edge/runtime/trace"
)

// hang returns only once the test is over.
func (r rig) hang(context.Context) error { <-r.Context().Done(); return nil }

func (r rig) newRun() *loop.Run {
	task, _ := r.file.Task("")
	return loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task)})
}

func TestADoThatHangsDoesNotPutOffTheStop(t *testing.T) {
	for step, want := range map[string][]string{
		"{cart.drive: {speed: 20}, lasts: 1s}":       {"0s drive 20", "1s stop"},
		"{cart.go: {to: a}, until: cart.range < 20}": {"0s go a", "1s stop"}, // the range falls at 500 ms
		"{cart.show: {text: a}}":                     {"0s show a", "4s stop"},
		"{cart.lamp: {lit: true}}":                   {"0s lamp true", "30s stop"},
	} {
		withRig(t, once(step), func(r rig) {
			r.cart.do = r.hang
			r.at(480, func() { r.cart.set("range", driver.Number(10)) })
			r.wantEnding(ending.DeviceError, "")
			if told := r.cart.told; len(told) < 2 || len(told) > 3 || !slices.Equal(told[:2], want) { // another follows a call that hangs through the first
				r.Errorf("the cart was told %q, not %q", told, want)
			}
		})
	}
}

func TestACallThatHadHungPutsTheStopInDoubtWhenItEnds(t *testing.T) {
	withRig(t, once("{cart.drive: {speed: 20}, lasts: 1s}"), func(r rig) {
		r.cart.do = func(context.Context) error { time.Sleep(time.Minute); return nil }
		r.wantEnding(ending.DeviceError, "not confirmed within the 1s")
		time.Sleep(time.Minute - time.Second)
		r.Idle(r.Context(), false)
		time.Sleep(time.Second)
		r.Idle(r.Context(), false)
		if told := r.cart.told; len(told) != 4 || !strings.HasPrefix(told[3], "1m0") { // at its deadline, as it hangs, and as it ends
			r.Errorf("the cart was told %q", told)
		}
	})
}

func TestAStopThatHangsAtTheEndOfAStepTripsTheLatch(t *testing.T) {
	withRig(t, once("{cart.drive: {speed: 20}, lasts: 1s}"), func(r rig) {
		r.cart.stops = []func(context.Context) error{r.hang}
		if outcome := r.wantEnding(ending.DeviceError, "did not return"); !outcome.Stop.Confirmed || r.cart.connects != 2 {
			r.Errorf("%+v, from %d instances of the driver", outcome.Stop, r.cart.connects)
		}
		r.wantTold("0s drive 20", "1.52s stop")
	})
}

func TestAStopDuringOnStopEndsItAndIsSent(t *testing.T) {
	withRig(t, once("cart.look")+"on_stop: [cart.buzz, cart.lamp: {lit: true}]\n", func(r rig) {
		run := r.newRun()
		r.at(700, func() { run.Stop(ending.Because(ending.Operator, "the button")) })
		if outcome := run.Run(r.Context()); outcome.End.Status != ending.Completed || outcome.Stop.OnStop != "the button" {
			r.Errorf("%+v", outcome)
		}
		r.wantTold("0s look", "0s stop", "0s buzz", "700ms stop")
	})
}

func TestADeviceThatFailsToConnectGetsAStopThatIsTraced(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.cart.absent = errors.New("one pin is busy")
		if stopped := r.wantEnding(ending.DeviceError, "one pin is busy").Stop; stopped.Devices[0].Outcome != trace.Confirmed {
			r.Errorf("%+v", stopped)
		}
		r.wantTold("0s stop")
	})
}

func TestAnotherDeviceIsSentNoStopAndIsUnconfirmed(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.cart.absent = driver.WrongDeviceError{Err: errors.New("it is a printer")}
		if stopped := r.wantEnding(ending.DeviceError, "a printer").Stop; stopped.Confirmed {
			r.Errorf("%+v", stopped)
		}
		r.wantTold()
	})
}

func TestAStopThatFailsAtStartUpIsTriedAgain(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.cart.stops = []func(context.Context) error{func(context.Context) error { return errors.New("deaf") }}
		r.wantError(stop.Attempt(r.Context(), r.Safety().Targets[0]), "deaf")
		r.Idle(r.Context(), false)
		r.Idle(r.Context(), false)
		r.wantTold("0s stop")
	})
}

func TestAConnectThatHangsHoldsNobodyUp(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.cart.beforeConnect = r.hang
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		began := time.Now()
		if r.Idle(ctx, true); time.Since(began) > 2*time.Second {
			r.Errorf("it took %s to give way", time.Since(began))
		}
		r.wantTold("0s stop")
		r.wantError(r.Begin(r.Context(), env.Task{}), "has not returned in 30s")
	})
}

func TestMemoryIsSureToOthersWhileItsActionGoesWell(t *testing.T) {
	withRig(t, shelves, func(r rig) {
		var seen []string
		var seeing sync.Mutex
		look := func() {
			seeing.Lock()
			defer seeing.Unlock()
			seen = append(seen, r.Describe().Unsure)
		}
		r.at(200, look)
		r.cart.do = func(ctx context.Context) error {
			<-ctx.Done()
			look()
			return ctx.Err()
		}
		r.at(500, func() { r.cart.blip("bumped", driver.Flag(true)) })
		if r.wantEnding(ending.Interlock, ""); !slices.Equal(seen, []string{"", "swap was interrupted"}) {
			r.Errorf("before the stop and at it: %q", seen)
		}
	})
}

func TestASlowedActionThatEndsPartWayLeavesMemoryUnsure(t *testing.T) {
	withRig(t, once("{cart.drive: {speed: 20}}"), func(r rig) {
		r.devices.Pace, r.file.contents.Actions[0].Do[0].Operation.Paced = 0.5, true
		r.wantEnding(ending.MemoryUnsure, "only part of its way")
		r.wantEnding(ending.MemoryUnsure, "act was interrupted")
	})
}

func TestAnActionDoesNotStartOnATaskThatHasJustBecomeDone(t *testing.T) {
	withRig(t, "actions: {go: {description: Go., do: [{cart.go: {to: a}}]}}\ntasks: {near: {goal: Go., done: cart.range < 20}}\n", func(r rig) {
		task, _ := r.file.Task("")
		if err := r.Begin(r.Context(), task); err != nil {
			r.Fatal(err)
		}
		execute, err := r.Recheck(r.Context(), action.Call{Action: "go"})
		if err != nil {
			r.Fatal(err)
		}
		r.cart.set("range", driver.Number(7))
		time.Sleep(2 * pollPeriod)
		if result, err := execute(r.Context()); err != nil || result.Text != "not started, because the task is done already" {
			r.Errorf("%+v, %v", result, err)
		}
		r.wantTold()
	})
}

func TestWhatRunsIsThePlanThatWasCheckedLast(t *testing.T) {
	withRig(t, once(`{cart.show: {text: "${cart.range}"}}`), func(r rig) {
		execute, err := r.Recheck(r.Context(), action.Call{Action: r.observe().Offers[0].Name})
		if err != nil {
			r.Fatal(err)
		}
		r.cart.set("range", driver.Number(7))
		time.Sleep(pollPeriod + time.Millisecond)
		if _, err := execute(r.Context()); err != nil {
			r.Fatal(err)
		}
		r.wantTold("51ms show 7")
	})
}

func TestTheValuesThatMemoryIsKnownToTake(t *testing.T) {
	withRig(t, `memory: {hand: cup, mode: idle, trips: 0}
actions:
  drop: {do: [cart.look], remember: {hand: nothing, trips: "${memory.trips + 1}"}}
  go: {params: {to: {choices: [a, b]}}, do: [cart.look], remember: {mode: "at ${to}"}}
`, func(r rig) {
		known := r.Describe().MemoryValues
		if len(known) != 2 || !slices.Equal(known["hand"], []string{"cup", "nothing"}) || !slices.Equal(known["mode"], []string{"idle", "at a", "at b"}) {
			r.Errorf("%q", known)
		}
	})
}

func TestAnotherDeviceStaysSoWhenALaterCheckFailsSooner(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.cart.absent = driver.WrongDeviceError{Err: errors.New("a stop would move it")}
		r.wantError(r.Begin(r.Context(), env.Task{}), "would move it")
		r.cart.absent = errors.New("its door is open")
		r.Idle(r.Context(), true)
		r.wantTold()
		r.cart.absent = nil
		r.Idle(r.Context(), false)
		r.wantTold("0s stop")
	})
}

func TestADoThatEndsAfterItsStopIsStoppedAgain(t *testing.T) {
	for _, late := range []time.Duration{1310 * time.Millisecond, 1810 * time.Millisecond} {
		withRig(t, once("{cart.drive: {speed: 20}, lasts: 1s}")+"on_stop: [wait: 2s]\n", func(r rig) {
			r.cart.do = func(context.Context) error { time.Sleep(late); return nil }
			r.wantEnding(ending.DeviceError, "not confirmed within the 1s")
			if told := r.cart.told; len(told) > 4 || told[1] != "1s stop" || told[len(told)-1][:3] != late.String()[:3] { // to a tenth of a second
				r.Errorf("the cart was told %q", told)
			}
		})
	}
}

func TestAnOnStopStepThatCannotBeEndedLeavesTheStopUnconfirmed(t *testing.T) {
	withRig(t, once("cart.look")+"on_stop: [cart.buzz]\n", func(r rig) {
		sound, deaf := func(context.Context) error { return nil }, func(context.Context) error { return errors.New("deaf") }
		r.cart.stops = append([]func(context.Context) error{sound}, slices.Repeat([]func(context.Context) error{deaf}, 1000)...)
		if stopped := r.wantEnding(ending.EnvironmentTerminal, "").Stop; stopped.Confirmed {
			r.Errorf("%+v", stopped)
		}
	})
}

func TestADeviceThatIsLostAfterAFailedStepIsInDoubt(t *testing.T) {
	withRig(t, once("{cart.go: {to: a}}"), func(r rig) {
		r.cart.do = func(context.Context) error { return errors.New("stalled") }
		r.wantEnding(ending.DeviceError, "stalled")
		r.cart.lost <- errors.New("silent")
		synctest.Wait()
		doubt, offline := r.Safety().Targets[0].State.Get()
		r.wantError(doubt, stop.ErrPending.Error())
		r.wantError(offline, "silent")
	})
}

func TestAPortThatNeverOpensHoldsNobodyUp(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		var dials atomic.Int32
		r.devices.Connections[0].Port = &port.Address{Path: "/dev/cart"}
		r.devices.Dial = func(string, port.Address) (*port.Port, error) {
			dials.Add(1)
			return nil, errors.Join(r.hang(r.Context()), errors.New("too late"))
		}
		if stopped := r.wantEnding(ending.DeviceError, "has not opened in 30s").Stop; stopped.Confirmed || dials.Load() != 1 {
			r.Errorf("%+v, after %d dials", stopped, dials.Load())
		}
	})
}

func TestTwoStopsAtOnceAreNoHang(t *testing.T) {
	withRig(t, once("cart.look"), func(r rig) {
		r.observe()
		r.cart.stops = []func(context.Context) error{func(context.Context) error { time.Sleep(50 * time.Millisecond); return nil }}
		target := r.Safety().Targets[0]
		if report := stop.All(ending.Cause{}, []stop.Target{target, target}); !report.Confirmed() || !r.devices.Connections[0].Connected() {
			r.Errorf("%+v, and connected is %t", report, r.devices.Connections[0].Connected())
		}
	})
}

func TestADoThatCarriesOnThroughAStopIsStoppedAgain(t *testing.T) {
	withRig(t, once("{cart.go: {to: a}}"), func(r rig) {
		run := r.newRun()
		r.cart.do = func(context.Context) error { time.Sleep(1400 * time.Millisecond); return nil }
		r.at(1100, func() { run.Stop(ending.Because(ending.Operator, "the button")) })
		if run.Run(r.Context()); len(r.cart.told) != 3 || r.cart.told[2][:3] != "1.4" {
			r.Errorf("the cart was told %q", r.cart.told)
		}
	})
}

func TestACallThatHungInOneRunEndsTheRunInWhichItReturns(t *testing.T) {
	slow := func(context.Context) error { time.Sleep(time.Minute); return nil }
	for _, hang := range []func(*cart){func(c *cart) { c.do = slow }, func(c *cart) { c.stops = append(c.stops, slow) }} {
		withRig(t, `actions: {act: {do: [{cart.drive: {speed: 20}, lasts: 1s}]}, rest: {do: [wait: 5m]}}
tasks: {act: {goal: Act., done: false, rules: [do: act]}, rest: {goal: Rest., done: false, rules: [do: rest]}}
`, func(r rig) {
			hang(r.cart)
			r.wantEnding(ending.DeviceError, "")
			r.file.contents.Tasks = r.file.contents.Tasks[1:]
			r.wantEnding(ending.DeviceError, "had hung has ended")
		})
	}
}

func TestAnOnStopStepThatIsLeftOutIsRecorded(t *testing.T) {
	withTwoCarts(t, goOnce+"on_stop: [other.buzz]\n", func(r rig, other *cart) {
		other.absent = errors.New("absent")
		if stopped := r.wantEnding(ending.DeviceError, "absent").Stop; stopped.OnStop != "other: it is not connected" {
			r.Errorf("the buzzer was told %q, and the record is %+v", other.told, stopped)
		}
	})
}

func TestASecondStopByHandIsSent(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		manual, why := r.Manual(), ending.Because(ending.Operator, "s1edge stop")
		if err := manual.Watch(); err != nil {
			r.Fatal(err)
		}
		r.unplug()
		first := manual.Stop(why)
		r.cart.stops = nil // it is plugged in again
		if second := manual.Stop(why); first.Confirmed() || !second.Confirmed() {
			r.Errorf("%+v, and then %+v", first, second)
		}
		r.wantTold("5s stop")
	})
}

func TestALostLinkThatAPauseMeetsBeforeAnyPollIsAFault(t *testing.T) {
	withRig(t, once("wait: 1005ms"), func(r rig) {
		var far net.Conn
		r.devices.Connections[0].Port = &port.Address{Path: "/dev/cart"}
		r.devices.Dial = func(string, port.Address) (*port.Port, error) {
			var near net.Conn
			near, far = net.Pipe()
			return port.New("/dev/cart", near), nil
		}
		r.cart.stops = append(r.cart.stops, func(ctx context.Context) error {
			_ = far.Close()
			_, err := r.cart.host.Port.Write(ctx, []byte("stop"))
			return err
		})
		task, _ := r.file.Task("")
		began := time.Now()
		outcome := loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Pause: func() func(context.Context) {
			return map[bool]func(context.Context){true: func(ctx context.Context) { <-ctx.Done() }}[time.Since(began) > 0]
		}}).Run(r.Context())
		if shown := r.Readings().Readings[0]; outcome.End.Reason != ending.DeviceError || !outcome.Stop.Confirmed || !strings.Contains(shown.Why, "lost") {
			r.Errorf("%+v, with %+v", outcome, shown)
		}
	})
}
