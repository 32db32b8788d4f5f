package stop_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/stop"
)

func TestOnlyACompletedTaskSparesWhatIsKept(t *testing.T) {
	done, fault := ending.Because(ending.EnvironmentTerminal, "done"), ending.Because(ending.Interlock, "open")
	for name, c := range map[string]struct {
		mayKeep  bool
		keptFor  time.Duration
		end      func(*stop.Latch)
		spared   bool
		endsMore bool // the steps that follow the stop
	}{
		"completed":       {true, time.Hour, func(l *stop.Latch) { l.Trip(done) }, true, false},
		"completed twice": {true, time.Hour, func(l *stop.Latch) { l.Trip(done); l.Wait(); l.Trip(done) }, true, false},
		"with no leave":   {false, time.Hour, func(l *stop.Latch) { l.Trip(done) }, false, false},
		"past its time":   {true, 0, func(l *stop.Latch) { l.Trip(done) }, false, false},
		"a fault first":   {true, time.Hour, func(l *stop.Latch) { l.Trip(fault); l.Trip(done) }, false, false},
		"a fault after":   {true, time.Hour, func(l *stop.Latch) { l.Trip(done); l.Wait(); l.Trip(fault) }, false, false},
		"a person after":  {true, time.Hour, func(l *stop.Latch) { l.Trip(done); l.Wait(); l.Stop(fault) }, false, true},
		"a hold":          {true, time.Hour, func(l *stop.Latch) { l.Hold(fault); l.Trip(done) }, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var off atomic.Bool
				until := time.Now().Add(c.keptFor)
				latch := stop.NewLatch([]stop.Target{{
					State:     new(stop.State),
					Stop:      func(context.Context) error { off.Store(true); return nil },
					KeptUntil: func() time.Time { return map[bool]time.Time{false: until}[off.Load()] },
				}, {Stop: func(context.Context) error { return nil }}})
				if c.mayKeep {
					latch.SpareKept()
				}
				c.end(latch)
				report := latch.Wait()
				if off.Load() == c.spared || errors.Is(report.Devices[0].Err, stop.ErrKept) != c.spared || report.Devices[1].Err != nil ||
					!report.Confirmed() || (latch.AfterStop().Err() != nil) != c.endsMore {
					t.Errorf("off: %t; the steps after the stop: %v; %+v", off.Load(), latch.AfterStop().Err(), report)
				}
			})
		})
	}
}

func TestAPersonsStopReachesEveryDeviceWhileAnOverruledKeepIsFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var buzzerStops atomic.Int32
		latch := stop.NewLatch([]stop.Target{
			{Stop: func(context.Context) error { return open() }, KeptUntil: func() time.Time { return time.Now().Add(time.Hour) }},
			{Stop: func(context.Context) error { buzzerStops.Add(1); return nil }},
		})
		latch.SpareKept()
		latch.Trip(ending.Because(ending.GoalReached, "done"))
		latch.Wait()
		for want, trip := range []func(ending.Cause){latch.Trip, latch.Stop} {
			trip(signal)
			if time.Sleep(50 * time.Millisecond); int(buzzerStops.Load()) != want+2 {
				t.Errorf("%d stops, not %d", buzzerStops.Load(), want+2)
			}
		}
		if latch.Stop(signal); latch.Wait().Confirmed() || buzzerStops.Load() != 3 {
			t.Errorf("%+v after %d stops", latch.Wait(), buzzerStops.Load())
		}
	})
}

func TestATaskThatCompletesDuringAHoldSparesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latch := stop.NewLatch([]stop.Target{{Stop: func(context.Context) error { return open() }, KeptUntil: func() time.Time { return time.Now().Add(time.Hour) }}})
		latch.SpareKept()
		time.AfterFunc(time.Second, func() { latch.Trip(ending.Because(ending.ActionDone, "done")) })
		if held, _ := latch.Hold(operator); latch.Wait().Confirmed() || held.Confirmed() {
			t.Errorf("%+v, and then %+v", held, latch.Wait())
		}
	})
}

func TestOnlyWhatWasBeingSparedIsOverruled(t *testing.T) {
	latch := stop.NewLatch([]stop.Target{{Stop: func(context.Context) error { return nil }, KeptUntil: func() time.Time { return time.Now().Add(time.Hour) }}})
	latch.SpareKept()
	latch.Trip(signal)
	latch.Wait()
	if latch.Trip(operator); latch.Overruled() != nil {
		t.Errorf("overruled by %v", latch.Overruled())
	}
}

func TestATargetThatHasStoppedSinceIsNoLongerReportedAsKept(t *testing.T) {
	var off atomic.Bool
	latch := stop.NewLatch([]stop.Target{{KeptUntil: func() time.Time {
		return map[bool]time.Time{false: time.Now().Add(time.Hour)}[off.Load()]
	}}})
	latch.SpareKept()
	latch.Trip(ending.Because(ending.GoalReached, "done"))
	kept := latch.Keep(latch.Wait(), nil)
	if later := latch.Keep(kept, func() { off.Store(true) }); !errors.Is(kept.Devices[0].Err, stop.ErrKept) || later.Devices[0].Err != nil {
		t.Errorf("%+v, and then %+v", kept, later)
	}
}

func TestAPersonsStopThatJoinsTheFirstLeavesTheStepsThatFollowIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		latch := stop.NewLatch([]stop.Target{
			{Stop: func(context.Context) error { return nil }, KeptUntil: func() time.Time { return time.Now().Add(time.Hour) }},
			{Stop: func(context.Context) error { time.Sleep(300 * time.Millisecond); return nil }},
		})
		latch.SpareKept()
		latch.Trip(ending.Because(ending.GoalReached, "done"))
		synctest.Wait()
		if latch.Stop(operator); latch.Wait().Devices[0].Err != nil || latch.AfterStop().Err() != nil {
			t.Errorf("%+v; the steps: %v", latch.Wait(), latch.AfterStop().Err())
		}
	})
}

func TestADoubtDuringAHoldTripsTheLatchUnlessKeepIsThereToStopIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := new(stop.State)
		latch := stop.NewLatch([]stop.Target{{State: state, Stop: func(context.Context) error { time.Sleep(100 * time.Millisecond); return nil }}})
		defer stop.Monitor(latch, nil, nil)()
		held, _ := latch.Hold(operator)
		if kept := latch.Keep(held, func() { state.Doubt(stop.ErrPending) }); kept.Devices[0].Attempts != 2 || latch.Armed().Err() != nil {
			t.Errorf("%+v; the latch: %v", kept, latch.Armed().Err())
		}
		state.Doubt(stop.ErrPending)
		if time.Sleep(time.Second); latch.Armed().Err() == nil {
			t.Error("nothing stopped it once Keep had returned")
		}
	})
}
