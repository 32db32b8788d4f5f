package robot

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/drivers/driver"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/trace"
)

func noAnswer(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// handingOff returns a run that hands off at once to a person who never chooses, and the stops that it records.
func (r rig) handingOff() (*loop.Run, *[]trace.Stop) {
	task, stops := env.Task{Goal: "It has no rules, so they escalate."}, new([]trace.Stop)
	return loop.New(loop.Config{
		Env: r.Robot, Task: task, Model: r.file.Rules(task), Limits: r.file.Limits,
		Handoff: func(ctx context.Context, _ loop.Handoff) (loop.Choice, bool) {
			return loop.Choice{}, noAnswer(ctx) == nil
		},
		Watch: func(record trace.Record, _ []byte) {
			if stopped, is := record.(*trace.Stop); is {
				*stops = append(*stops, *stopped)
			}
		},
	}), stops
}

func TestAnOnStopStepThatGetsNoAnswerLeavesTimeForTheRest(t *testing.T) {
	withTwoCarts(t, once("wait: 1s")+"on_stop: [other.lamp: {lit: true}, cart.lamp: {lit: true}, other.lamp: {lit: false}, cart.buzz]\n", func(r rig, other *cart) {
		other.do = noAnswer
		failure := r.wantEnding(ending.EnvironmentTerminal, "").Stop.OnStop
		if !strings.HasPrefix(failure, "other.lamp ran out of time") || !strings.HasSuffix(failure, "no time was left for cart.buzz") {
			r.Errorf("the record says %q", failure)
		}
		if told := strings.Join(r.cart.told, ", "); !regexp.MustCompile(`^1s stop, 4(\.5)?s lamp true$`).MatchString(told) {
			r.Errorf("the cart was told %s", told)
		}
	})
}

func TestAHandoffThatEndsDuringOnStopIsNotRecordedAsWaiting(t *testing.T) {
	withRig(t, goOnce+"on_stop: [cart.buzz]\n", func(r rig) {
		r.cart.do = func(context.Context) error { return errors.New("refused") }
		run, stops := r.handingOff()
		if run.Run(r.Context()); len(*stops) != 1 || (*stops)[0].Waiting {
			r.Errorf("the records are %+v", *stops)
		}
	})
	withRig(t, goOnce+"on_stop: [cart.buzz]\n", func(r rig) { // by a stop that the buzzer never confirms
		r.passAsBuiltIn()
		r.cart.stops = slices.Repeat([]func(context.Context) error{noAnswer}, 100)
		r.cart.stops[0] = func(context.Context) error { return nil }
		run, stops := r.handingOff()
		r.at(500, func() { run.Stop(ending.Because(ending.Operator, "STOP")) })
		if run.Run(r.Context()); len(*stops) != 1 || (*stops)[0].Confirmed {
			r.Errorf("the records are %+v", *stops)
		}
	})
}

func TestAHandoffOutlastsAnOnStopStepThatIsSlowToGiveWay(t *testing.T) {
	withRig(t, goOnce+"limits: {time: 10s}\non_stop: [{cart.show: {text: hi}, until: cart.range < 20}]\n", func(r rig) {
		r.cart.do = func(ctx context.Context) error { return r.writesLate(35*time.Millisecond, noAnswer(ctx))(ctx) }
		r.cart.stops = slices.Repeat([]func(context.Context) error{r.writesLate(30*time.Millisecond, nil)}, 10)
		r.at(480, func() { r.cart.set("range", driver.Number(10)) })
		run, stops := r.handingOff()
		if end := run.Run(r.Context()).End; end.Reason != ending.Timeout || !(*stops)[0].Waiting {
			r.Errorf("it ended with %+v, after %+v", end, *stops)
		}
	})
}

// stopsIn has each stop reach a cart after this long.
func (c *cart) stopsIn(delay time.Duration) {
	c.stops = slices.Repeat([]func(context.Context) error{func(context.Context) error {
		time.Sleep(delay)
		c.note("stop")
		return nil
	}}, 10)
}

// refusesCall is a Do whose nth call fails.
func refusesCall(nth int32) func(context.Context) error {
	var calls atomic.Int32
	return func(context.Context) error {
		if calls.Add(1) == nth {
			return errors.New("refused")
		}
		return nil
	}
}

// keepingRun lets the first task leave the cart as it is.
func (r rig) keepingRun() *loop.Run {
	r.devices.Connections[0].Keeps = time.Hour
	task, _ := r.file.Task("")
	return loop.New(loop.Config{Env: r.Robot, Task: task, Model: r.file.Rules(task), Keeps: true})
}

func TestTheStopAfterAFailedOnStopStepDoesNotUndoTheNext(t *testing.T) {
	withRig(t, once("wait: 1s")+"on_stop: [cart.buzz, cart.lamp: {lit: true}]\n", func(r rig) {
		r.cart.do = refusesCall(1)
		r.cart.stopsIn(30 * time.Millisecond)
		r.wantEnding(ending.EnvironmentTerminal, "")
		if told := strings.Join(r.cart.told, ", "); !regexp.MustCompile(`buzz, [\d.]+s stop, 1.53s lamp true$`).MatchString(told) {
			r.Errorf("the cart was told %s", told)
		}
	})
	withTwoCarts(t, once("{cart.lamp: {lit: true}}")+"on_stop: [cart.lamp: {lit: true}, other.lamp: {lit: true}]\n", func(r rig, other *cart) {
		r.cart.do = refusesCall(2)
		other.stopsIn(time.Millisecond)
		r.keepingRun().Run(r.Context())
		r.wantStopAfter("lamp true")
		if told := strings.Join(other.told, ", "); told != "1ms stop, 2ms stop, 501ms lamp true" {
			r.Errorf("the alarm was told %s", told)
		}
	})
}

func TestOnStopFollowsAPersonsStopThatEndsAKeepDuringTheFirstStop(t *testing.T) {
	withTwoCarts(t, once("{cart.lamp: {lit: true}}")+"on_stop: [other.lamp: {lit: true}]\n", func(r rig, other *cart) {
		other.stopsIn(300 * time.Millisecond)
		run := r.keepingRun()
		r.at(100, func() { run.Stop(ending.Because(ending.Operator, "STOP")) })
		run.Run(r.Context())
		r.wantStopAfter("lamp true")
		if told := strings.Join(other.told, ", "); told != "300ms stop, 300ms lamp true" {
			r.Errorf("the alarm was told %s", told)
		}
	})
}

func TestTheFailuresOfOnStopAreRecordedHoweverItEnds(t *testing.T) {
	withTwoCarts(t, once("wait: 1s")+"on_stop: [other.lamp: {lit: true}, cart.buzz, wait: 1s]\n", func(r rig, other *cart) {
		other.do = refusesCall(1)
		run := r.keepingRun()
		r.at(1500, func() { run.Stop(ending.Because(ending.Operator, "STOP")) })
		if failure := run.Run(r.Context()).Stop.OnStop; failure != "other: refused\nSTOP" {
			r.Errorf("the record says %q", failure)
		}
	})
	withTwoCarts(t, once("wait: 1s")+"on_stop: [cart.lamp: {lit: true}, other.show: {text: hi}, cart.buzz]\n", func(r rig, other *cart) {
		hangs := func(context.Context) error { <-r.Context().Done(); return nil }
		r.cart.do, other.do = noAnswer, hangs
		other.stops = append(other.stops, func(context.Context) error { return nil }, hangs, hangs)
		if failure := r.wantEnding(ending.EnvironmentTerminal, "").Stop.OnStop; !regexp.MustCompile(`(?s)cart.lamp.*other.show.*cart.buzz`).MatchString(failure) {
			r.Errorf("the record says %q", failure)
		}
	})
}

func TestOnStopWaitsForAStopThatAStepBringsInAnyOtherWay(t *testing.T) {
	withRig(t, once("wait: 1s")+"on_stop: [{cart.show: {text: hi}, until: cart.range < 20}, cart.lamp: {lit: true}]\n", func(r rig) {
		r.cart.do = func(ctx context.Context) error { // which ends well, but is slow to
			r.cart.do = nil
			return r.writesLate(35*time.Millisecond, noAnswer(ctx))(ctx)
		}
		r.at(1480, func() { r.cart.set("range", driver.Number(10)) })
		r.wantEnding(ending.EnvironmentTerminal, "")
		if told := strings.Join(r.cart.told, ", "); !strings.HasSuffix(told, "lamp true") {
			r.Errorf("the cart was told %s", told)
		}
	})
	withTwoCarts(t, once("{cart.lamp: {lit: true}}")+"on_stop: [cart.lamp: {lit: true}, other.lamp: {lit: true}]\n", func(r rig, other *cart) {
		refuse := refusesCall(2)
		r.cart.do = func(ctx context.Context) error { // whose own report ends the keep
			err := refuse(ctx)
			if err != nil {
				r.cart.host.Fault(err)
				time.Sleep(25 * time.Millisecond)
			}
			return err
		}
		other.stopsIn(50 * time.Millisecond)
		r.keepingRun().Run(r.Context())
		if told := strings.Join(other.told, ", "); !strings.HasSuffix(told, "lamp true") {
			r.Errorf("the alarm was told %s", told)
		}
	})
}

func TestAKeepThatOnStopEndsIsNotRecordedAsKept(t *testing.T) {
	withRig(t, once("{cart.lamp: {lit: true}}")+"on_stop: [cart.buzz]\n", func(r rig) {
		if got := r.keepingRun().Run(r.Context()).Stop; !got.Confirmed || got.Devices[0].Outcome == "kept" {
			r.Errorf("the record is %+v", got)
		}
		r.wantTold("0s lamp true", "0s buzz", "2s stop")
	})
}

func TestAFileWithNoOnStopRecordsNoFailureOfIt(t *testing.T) {
	withRig(t, goOnce, func(r rig) {
		r.cart.stopsIn(100 * time.Millisecond)
		r.cart.do = r.writesLate(210*time.Millisecond, nil)
		supervisor, run := r.supervised(io.Discard)
		r.at(250, func() { supervisor.Stop(ending.Because(ending.Operator, "again")) }) // during the stop after that write
		if failure := run().Stop.OnStop; failure != "" {
			r.Errorf("the record says %q", failure)
		}
	})
}

func TestOnStopIsNotSentToADeviceThatWasLost(t *testing.T) {
	withRig(t, goOnce+"on_stop: [cart.lamp: {lit: true}]\n", func(r rig) {
		r.at(100, func() { r.cart.lost <- errors.New("gone") })
		if failure := r.wantEnding(ending.DeviceError, "gone").Stop.OnStop; failure != "cart: it is not connected" {
			r.Errorf("the record says %q", failure)
		}
		r.wantStopAfter("go a")
	})
}

func TestADriverThatPanicsInOnStopIsStoppedAgain(t *testing.T) {
	withRig(t, once("wait: 1s")+"on_stop: [cart.lamp: {lit: true}]\n", func(r rig) {
		r.cart.do = func(context.Context) error { panic("oops") }
		r.wantEnding(ending.EnvironmentTerminal, "")
		r.wantStopAfter("lamp true")
	})
}
