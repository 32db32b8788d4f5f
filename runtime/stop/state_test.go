package stop_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

func wantDoubt(t *testing.T, state *stop.State, want error) {
	t.Helper()
	if doubt, _ := state.Get(); !errors.Is(doubt, want) {
		t.Errorf("the doubt is %v, want %v", doubt, want)
	}
}

func TestAStateFollowsThePermitAndEachAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		deaf, began := errors.New("no reply"), time.Now()
		state, changes := new(stop.State), new(atomic.Int32)
		state.Notify(func() { changes.Add(1) })
		latch := stop.NewLatch([]stop.Target{{State: state, Stop: func(context.Context) error {
			if time.Since(began) < time.Second {
				return deaf
			}
			return nil
		}}})
		wantDoubt(t, state, nil)
		latch.Permit()
		wantDoubt(t, state, stop.ErrPending)
		latch.Trip(signal)
		time.Sleep(time.Second / 2)
		wantDoubt(t, state, deaf)
		latch.Wait()
		latch.Permit() // which permits nothing now
		wantDoubt(t, state, nil)
		state.SetOffline(deaf)
		if _, offline := state.Get(); !errors.Is(offline, deaf) || changes.Load() != 4 {
			t.Errorf("offline is %v, after %d changes", offline, changes.Load())
		}
	})
}

func TestOnlyAWholeAttemptSettlesAState(t *testing.T) {
	state := new(stop.State)
	state.Doubt(stop.ErrPending)
	closed := stop.Target{State: state, Stop: func(context.Context) error { return stop.ErrNotOpened }}
	calledOff, cancel := context.WithCancel(t.Context())
	cancel()
	_ = stop.Attempt(calledOff, closed)
	wantDoubt(t, state, stop.ErrPending)
	_ = stop.Attempt(t.Context(), closed)
	wantDoubt(t, state, nil)
}

func TestAPersonsStopIsSentAgainOnceTheFirstHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stops atomic.Int32
		latch := stop.NewLatch([]stop.Target{target("cart", func(context.Context) error {
			time.Sleep(time.Millisecond)
			stops.Add(1)
			return nil
		})})
		latch.Stop(signal)
		latch.Stop(operator) // it joins the first
		latch.Wait()
		latch.Trip(operator)
		if latch.Wait(); stops.Load() != 1 || latch.AfterStop().Err() != nil {
			t.Fatalf("%d stops, and the steps after them have %v", stops.Load(), latch.AfterStop().Err())
		}
		latch.Stop(operator)
		if !errors.Is(context.Cause(latch.AfterStop()), operator) {
			t.Error("the steps after the stop go on")
		}
		if report := latch.Wait(); stops.Load() != 2 || report.Cause != signal {
			t.Errorf("%+v after %d stops", report, stops.Load())
		}
	})
}

func TestAConfirmedDeviceIsStoppedAgainOnlyIfItIsInDoubtAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stops [3]int
		targets := make([]stop.Target, len(stops))
		for i := range targets {
			targets[i] = stop.Target{State: new(stop.State), Stop: func(context.Context) error {
				if stops[i]++; i == 2 || i == 1 && stops[i] > 1 {
					return errors.New("no reply")
				}
				return nil
			}}
		}
		latch := stop.NewLatch(targets)
		latch.Trip(signal)
		first := latch.Wait()
		before := stops
		targets[1].State.Doubt(stop.ErrPending)
		last := latch.Keep(first, nil)
		if stops[0] != 1 || stops[1] == before[1] || !first.Devices[1].Confirmed() || last.Devices[1].Confirmed() {
			t.Errorf("%v stops gave %+v, and then %v gave %+v", before, first, stops, last)
		}
	})
}

func TestADoubtIsNotEndedByAnAttemptThatBeganBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := new(stop.State)
		time.AfterFunc(time.Millisecond, func() { state.Doubt(stop.ErrPending) })
		report := stop.All(signal, []stop.Target{{State: state, Stop: func(context.Context) error {
			time.Sleep(100 * time.Millisecond)
			return nil
		}}})
		if wantDoubt(t, state, nil); !report.Confirmed() || report.Devices[0].Attempts != 2 {
			t.Errorf("%+v", report)
		}
	})
}

func TestADeviceInDoubtAgainWaitsForNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, began := new(stop.State), time.Now()
		var stops []time.Duration
		latch := stop.NewLatch([]stop.Target{
			{State: state, Stop: func(context.Context) error { stops = append(stops, time.Since(began).Round(time.Second)); return nil }},
			target("deaf", func(context.Context) error { return errors.New("no reply") }),
		})
		for _, at := range []time.Duration{time.Second, 7 * time.Second} {
			time.AfterFunc(at, func() { state.Doubt(stop.ErrPending) })
		}
		latch.Trip(signal)
		latch.Keep(latch.Wait(), func() { time.Sleep(4 * time.Second) })
		if want := []time.Duration{0, time.Second, 7 * time.Second}; !slices.Equal(stops, want) || time.Since(began) < 9*time.Second {
			t.Errorf("it was stopped at %v, and the wait ended at %s", stops, time.Since(began))
		}
	})
}

func TestADeviceThatComesBackAfterItsRetriesIsStoppedWhileThereIsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		latch := stop.NewLatch([]stop.Target{target("cart", func(context.Context) error {
			if time.Since(began) < 6*time.Second {
				return errors.New("unplugged")
			}
			return nil
		})})
		latch.Trip(signal)
		first := latch.Wait()
		if at := latch.Keep(first, nil); at.Devices[0] != first.Devices[0] || at.Confirmed() {
			t.Errorf("with no time left: %+v", at)
		}
		if last := latch.Keep(first, func() { time.Sleep(3 * time.Second) }); !last.Confirmed() || last.Devices[0].Attempts != first.Devices[0].Attempts+50 {
			t.Errorf("%+v, and then %+v", first, last)
		}
	})
}

func TestADoubtTripsTheLatchOnlyDuringAHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cart := target("cart", func(context.Context) error { return nil })
		cart.State = new(stop.State)
		latch := stop.NewLatch([]stop.Target{cart})
		defer stop.Monitor(latch, nil, nil)()
		_, lift := latch.Hold(ending.Cause{})
		time.Sleep(time.Second)
		lift()
		latch.Permit()
		if time.Sleep(time.Second); latch.Armed().Err() != nil {
			t.Fatalf("it tripped: %v", context.Cause(latch.Armed()))
		}
		latch.Hold(ending.Cause{})
		cart.State.Doubt(stop.ErrPending)
		if report := latch.Wait(); report.Cause.Reason != ending.DeviceError || !report.Confirmed() {
			t.Errorf("%+v", report)
		}
	})
}

func TestAnAttemptFromBeforeThePermitConfirmsNothing(t *testing.T) {
	var latch *stop.Latch
	cart := target("cart", func(context.Context) error { latch.Permit(); return nil })
	cart.State = new(stop.State)
	latch = stop.NewLatch([]stop.Target{cart})
	_ = stop.Attempt(t.Context(), cart)
	wantDoubt(t, cart.State, stop.ErrPending)
}

func TestTheCauseIsKnownLongBeforeAStopIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latch := stop.NewLatch([]stop.Target{{Stop: func(context.Context) error { return errors.New("unplugged") }}})
		began, cause := time.Now(), ending.Because(ending.Operator, "a test")
		latch.Trip(cause)
		if got := latch.Cause(); got != cause || time.Since(began) != time.Millisecond {
			t.Errorf("got %v after %s", got, time.Since(began))
		}
		latch.Wait()
	})
}

func TestADeviceThatWasGivenUpOnIsTriedWhileAnotherStillIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(stop.Patience + time.Second)
		until := func(at time.Time) func(context.Context) error {
			return func(context.Context) error {
				if time.Now().Before(at) {
					return errors.New("unplugged")
				}
				return nil
			}
		}
		never := until(back.Add(time.Hour))
		report := stop.All(ending.Cause{}, []stop.Target{{Stop: until(back)}, {Stop: never, Boot: 2 * time.Second}, {Stop: never}})
		if !report.Devices[0].Confirmed() || report.Confirmed() || time.Since(back) > 2*time.Second {
			t.Errorf("%+v, %s after it was back", report, time.Since(back))
		}
	})
}

func TestWhatOverrulesAKeepIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		until := time.Now().Add(time.Hour)
		latch := stop.NewLatch([]stop.Target{{
			State: new(stop.State), KeptUntil: func() time.Time { return until }, Stop: func(context.Context) error { until = time.Time{}; return nil },
		}})
		latch.SpareKept()
		done := ending.Because(ending.GoalReached, "done")
		latch.Trip(done)
		if first := latch.Wait(); !errors.Is(first.Devices[0].Err, stop.ErrKept) || latch.Overruled() != nil {
			t.Errorf("%+v", first)
		}
		latch.Trip(signal)
		if last := latch.Wait(); last.Devices[0].Err != nil || last.Cause != done || !until.IsZero() || *latch.Overruled() != signal {
			t.Errorf("%+v, overruled by %v", last, latch.Overruled())
		}
	})
}

func TestADeviceThatWasGivenUpOnIsTriedWhileOneThatWasLostLaterIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, lost := time.Now(), new(stop.State)
		deafBetween := func(from, to time.Duration) func(context.Context) error {
			return func(context.Context) error {
				return map[bool]error{true: open()}[time.Since(began) >= from && time.Since(began) < to]
			}
		}
		time.AfterFunc(4*time.Second, func() { lost.Doubt(stop.ErrPending) })
		report := stop.All(signal, []stop.Target{{Stop: deafBetween(0, 6*time.Second)}, {State: lost, Stop: deafBetween(time.Second, time.Hour)}})
		if !report.Devices[0].Confirmed() || report.Devices[1].Confirmed() {
			t.Errorf("%+v", report)
		}
	})
}

func TestAFailedStopIsNotHiddenByALaterDoubtOrByBeingCalledOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, release := new(stop.State), make(chan struct{})
		defer close(release)
		calledOff, cancel := context.WithCancel(t.Context())
		cancel()
		_ = stop.Attempt(calledOff, stop.Target{State: state, Stop: func(context.Context) error { <-release; return nil }})
		state.Doubt(stop.ErrPending)
		wantDoubt(t, state, stop.ErrHung)
		state.Doubt(signal)
		wantDoubt(t, state, signal)
	})
}

func TestAnAttemptThatIsCalledOffIsNoFailureAndHidesNone(t *testing.T) {
	calledOff, cancel := context.WithCancel(t.Context())
	cancel()
	for before, want := range map[error]error{nil: stop.ErrCalledOff, stop.ErrPending: stop.ErrCalledOff, signal: signal} {
		state := new(stop.State)
		state.Doubt(before)
		_ = stop.Attempt(calledOff, stop.Target{State: state, Stop: func(context.Context) error { return open() }})
		wantDoubt(t, state, want)
	}
	state := new(stop.State)
	_ = stop.Attempt(calledOff, stop.Target{State: state, Stop: func(context.Context) error { return nil }})
	wantDoubt(t, state, nil)
}

func TestAnAttemptThatIsCalledOffDoesNotUndoALaterConfirmation(t *testing.T) {
	state := new(stop.State)
	calledOff, cancel := context.WithCancel(t.Context())
	_ = stop.Attempt(calledOff, stop.Target{State: state, Stop: func(context.Context) error {
		cancel()
		_ = stop.Attempt(t.Context(), stop.Target{State: state, Stop: func(context.Context) error { return nil }})
		return context.Canceled
	}})
	wantDoubt(t, state, nil)
}

func TestAnAttemptThatAFailureOvertakesDoesNotHideIt(t *testing.T) {
	state := new(stop.State)
	_ = stop.Attempt(t.Context(), stop.Target{State: state, Stop: func(context.Context) error { state.Doubt(signal); return nil }})
	wantDoubt(t, state, signal)
}

func TestDevicesThatRestartInTurnCannotKeepAStopGoing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const takes, boot = 250 * time.Millisecond, time.Second
		states, began := []*stop.State{new(stop.State), new(stop.State)}, time.Now()
		restartsTheOther := func(i int) stop.Target {
			return stop.Target{State: states[i], Boot: boot, Stop: func(context.Context) error {
				if time.Sleep(takes); time.Since(began) < time.Hour {
					states[1-i].Doubt(stop.ErrPending)
				}
				return nil
			}}
		}
		latch := stop.NewLatch([]stop.Target{restartsTheOther(0), restartsTheOther(1)})
		states[0].Doubt(stop.ErrPending)
		report := latch.Keep(stop.Report{}, nil)
		if took := time.Since(began); report.Confirmed() || took != stop.Patience+boot+2*takes {
			t.Errorf("after %s: %+v", took, report)
		}
	})
}

func TestADeviceThatRestartsLateInAnothersPatienceHasItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, restarts, began := new(stop.State), new(stop.State), time.Now()
		latch := stop.NewLatch([]stop.Target{
			{State: silent, Stop: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
			{State: restarts, Stop: func(context.Context) error {
				if time.Since(began) < 9*time.Second {
					return errors.New("no reply")
				}
				return nil
			}},
		})
		silent.Doubt(stop.ErrPending)
		time.AfterFunc(5170*time.Millisecond, func() { restarts.Doubt(stop.ErrPending) }) // in the other's last 10 ms
		if got := latch.Keep(stop.Report{}, nil).Devices[1]; !got.Confirmed() {
			t.Errorf("%+v", got)
		}
	})
}

func TestADeviceThatRestartsAfterItsLastPatienceStillGetsAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, restarts := new(stop.State), new(stop.State)
		latch := stop.NewLatch([]stop.Target{
			{State: silent, Stop: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }},
			{State: restarts, Stop: func(context.Context) error { return nil }},
		})
		silent.Doubt(stop.ErrPending)
		restarts.Doubt(stop.ErrPending)
		time.AfterFunc(5170*time.Millisecond, func() { restarts.Doubt(stop.ErrPending) }) // in the other's last 10 ms
		if got := latch.Keep(stop.Report{}, nil).Devices[1]; !got.Confirmed() || got.Attempts != 2 {
			t.Errorf("%+v", got)
		}
	})
}

func TestADeviceThatWasGivenUpOnIsStoppedAgainOnlyForANewDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, answer := new(stop.State), errors.New("no reply")
		latch := stop.NewLatch([]stop.Target{{State: state, Stop: func(context.Context) error { return answer }}})
		latch.Permit()
		latch.Trip(signal)
		report := latch.Wait()
		answer = nil
		if latch.Keep(report, nil).Confirmed() {
			t.Error("it was tried again for no reason")
		}
		state.Doubt(stop.ErrPending)
		if again := latch.Keep(report, nil); !again.Confirmed() {
			t.Errorf("%+v", again)
		}
	})
}

func TestADeviceThatIsLostLateInTheStepsAfterAStopHasAllItsPatience(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state, began := new(stop.State), time.Now()
		latch := stop.NewLatch([]stop.Target{{State: state, Stop: func(context.Context) error { return errors.New("no reply") }}})
		report := latch.Keep(stop.Report{}, func() { time.Sleep(time.Minute); state.Doubt(stop.ErrPending) })
		if took := time.Since(began); report.Confirmed() || took != time.Minute+stop.Patience {
			t.Errorf("after %s: %+v", took, report)
		}
	})
}
