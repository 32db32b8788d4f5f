package serial_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port"
)

func TestConnectWaitsForBootAndOnlyAsks(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		opened := time.Now()
		r.must(r.Connect(t.Context()))
		wantElapsed(t, opened, 2*time.Second)
		r.wantCommands()
		r.wantReading("range", "200")
		r.wantReading("bumper", "false")
		r.wantNoFault()
	}, booting...)
}

func TestConnectGetsOverHalfALine(t *testing.T) {
	for name, edits := range map[string][]string{"two polls": nil, "one poll": {pollBumper, ""}} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(t *testing.T, r *rig) {
				_, err := r.port.Write(t.Context(), []byte("DRIVE 1"))
				r.must(err)
				r.start()
				r.wantCommands("DRIVE 1RANGE?", "STOP")
				r.wantReading("range", "200")
				r.wantNoFault()
			}, edits...)
		})
	}
}

func TestConnectNamesWhatIsNotAnswered(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.sim.Silence(true)
		wantError(t, r.Connect(t.Context()), `/dev/cart does not answer "RANGE?"`)
	})
}

func TestRefreshWantsAReplyToANewQuery(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.at("RANGE?", func() { r.sim.DelayNextReply(100 * ms) })
		r.pass(60 * ms)
		r.sim.SetReading("range", driver.Number(7))
		r.must(r.Refresh(t.Context()))
		r.wantReading("range", "7")
	})
}

func TestALateReadingIsNeverReported(t *testing.T) {
	for _, delay := range []time.Duration{400 * ms, 1500 * ms, 10 * time.Second} {
		withLiveRig(t, func(t *testing.T, r *rig) {
			r.sim.SetReading("range", driver.Number(666))
			r.at("RANGE?", func() {
				r.sim.DelayNextReply(delay)
				r.sim.SetReading("range", driver.Number(7))
			})
			r.pass(delay + 2*time.Second)
			if slices.ContainsFunc(r.reported("range"), func(r report) bool { return r.value == "666" }) {
				t.Errorf("a reading that was %s late was reported", delay)
			}
			r.wantReading("range", "7")
		})
	}
}

func TestAHiccupIsNoFaultAndBuildsNoBacklog(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		before := len(r.sim.Lines())
		r.sim.DelayNextReply(170 * ms)
		r.pass(180 * ms)
		if asked := len(r.sim.Lines()) - before; asked != 2 {
			t.Errorf("%d queries went to a board that was held up, want one for each reading", asked)
		}
		r.pass(2 * time.Second)
		r.wantFresh("bumper", 200*ms)
		r.wantNoFault()
	})
}

func TestALostReplyIsAskedForAgainInTime(t *testing.T) {
	withLiveRig(t, func(_ *testing.T, r *rig) {
		r.at("BUMPER?", r.sim.DropNextReply)
		r.pass(2 * time.Second)
		r.wantFresh("bumper", 150*ms)
		r.wantNoFault()
	})
}

func TestRepliesThatLookAlikeAreNotSwapped(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.pass(time.Second)
		r.wantFresh("bumper", 20*ms)
		r.wantFresh("range", 50*ms)
		r.at("RANGE?", r.sim.DropNextReply)
		r.pass(5 * time.Second)
		r.must(r.Refresh(t.Context()))
		for name, want := range map[string]string{"range": "200", "bumper": "0"} {
			if slices.ContainsFunc(r.reported(name), func(r report) bool { return r.value != want }) {
				t.Errorf("%s got the other reading's value", name)
			}
		}
	}, `^RANGE (\d+)`, `^(\d+)$`, `'^BUMPER (\d)', type: flag`, `'^([0-9]+)'`)
}

func TestReadingsShareAQuery(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.SetReading("bumper", driver.Flag(true))
		before := len(r.sim.Lines())
		r.must(r.Refresh(t.Context()))
		r.wantReading("range", "200")
		r.wantReading("bumper", "true")
		if asked := len(r.sim.Lines()) - before; asked != 1 {
			t.Errorf("%d queries were sent, want 1", asked)
		}
	}, "RANGE?", "STATE?", "BUMPER?", "STATE?", `^RANGE (\d+)`, `^S (\d+) \w+`, `^BUMPER (\d)`, `^S \d+ (on|off)`)
}

func TestUnsolicitedReadings(t *testing.T) {
	withLiveRig(t, func(_ *testing.T, r *rig) {
		r.wantReading("mode", "idle")
		r.sim.SetReading("mode", driver.Text("busy"))
		r.pass(time.Second)
		r.wantReading("mode", "busy")
		r.wantFresh("mode", 100*ms)
		r.wantCommands("STOP")
	}, pollBumper, "    mode: {match: '^MODE (idle|busy)', type: text, max_age: 400ms}\n")
}

func TestNoiseIsHarmless(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.at("RANGE?", func() {
			r.sim.Noise([]byte("RANGE 1\xff0\n\x1b[2J\x00\r\rRANGE 9" + string(bytes.Repeat([]byte("9"), 1<<16)) + "\n"))
		})
		r.pass(time.Second)
		r.sim.Noise([]byte("\xfe\x00")) // and the next reply is lost with it
		r.pass(time.Second)
		if slices.ContainsFunc(r.reported("range"), func(r report) bool { return r.value != "200" }) {
			t.Errorf("noise was reported as a reading: %v", r.reported("range"))
		}
		r.wantFresh("bumper", 200*ms)
		r.wantNoFault()

		r.sim.Noise([]byte("\x1b[2J\n"))
		r.sim.Silence(true)
		wantError(t, r.do("beep"), `"\x1b[2J"`)
	})
}

func TestSilenceIsAFaultAndTheBoardCanComeBack(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.sim.Silence(true)
		r.pass(time.Second)
		r.wantNoFault()
		r.pass(100 * ms)
		r.wantFault(`does not answer "BUMPER?"`)
		told := r.fault()
		for range 10 {
			wantError(t, r.stop(), "cut its power")
		}
		r.pass(70 * time.Second) // enough to fill the queue of pending requests
		if r.fault() != told {
			t.Error("the fault was told again while it lasted")
		}
		r.sim.Silence(false)
		r.must(r.Refresh(t.Context()))
		r.must(r.Enable(t.Context()))
		r.must(r.do("beep"))
	})
}

func TestARebootIsAFault(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		time.AfterFunc(time.Second, func() {
			r.sim.Reboot(5 * ms)
			r.sim.Noise([]byte{0xff, 0})
		})
		wantError(t, r.do("home"), "has restarted")
		r.wantFault(`has restarted (it said "\xff\x00READY")`)
		r.must(r.stop())
	})
}

func TestARebootWithNoBannerShowsAsSilence(t *testing.T) {
	withLiveRig(t, func(_ *testing.T, r *rig) {
		r.sim.Reboot(100 * ms)
		r.pass(2 * time.Second)
		r.wantFault("hung or restarted")
	}, "  banner: READY\n", "")
}

func TestAnUnplugEndsWatchAndEveryCall(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		time.AfterFunc(time.Second, r.wire.Unplug)
		for _, err := range []error{r.do("home"), <-r.watched, r.stop()} {
			if !errors.Is(err, port.ErrGone) {
				t.Errorf("got %v, want ErrGone", err)
			}
		}
		synctest.Wait()
		if !r.sim.Moving() {
			t.Error("the emulator stopped by itself, which a plain board does not")
		}
	})
}

func TestPollsSlowDownForARestAndNoLonger(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		reportsIn := func(span time.Duration) int {
			count := func() int { r.mu.Lock(); defer r.mu.Unlock(); return len(r.reports["bumper"]) }
			before := count()
			time.Sleep(span)
			return count() - before
		}
		r.rest.Set(true)
		if got := reportsIn(1005 * ms); got < 9 || got > 11 {
			t.Errorf("%d polls in a second of rest, want one for each half of max_age", got)
		}
		r.rest.Set(false)
		r.must(r.Refresh(t.Context()))
		if got := reportsIn(65 * ms); got < 3 {
			t.Errorf("%d polls in the 65 ms after it, want one every 20", got)
		}
		r.wantNoFault()
	})
}
