package serial_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/port/porttest"
)

func TestADriveGoesOnUntilTheStop(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.must(r.Do(t.Context(), "drive", speed(60)))
		r.pass(time.Second)
		r.must(r.stop())
		r.pass(time.Second)
		r.must(r.do("beep"))
		r.wantCommands("STOP", "DRIVE 60", "STOP", "BEEP")
		r.wantReading("range", "140")
		r.wantNoFault()
	})
}

func TestReadingsFlowWhileAnOperationWaits(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		began := time.Now()
		r.must(r.do("home"))
		wantElapsed(t, began, 5*time.Second)
		r.wantFresh("bumper", 20*ms)
		r.wantFresh("range", 50*ms)
	})
}

func TestACancelledOperationsReplyIsNotTheNextOnes(t *testing.T) {
	faults := map[string]func(*rig){
		"in order": func(r *rig) { r.sim.DelayNextReply(150 * ms) },
		"behind the stop's reply": func(r *rig) {
			r.sim.DropNextReply()
			time.AfterFunc(700*ms, func() { r.sim.Noise([]byte("OK\n")) })
		},
		"after a long stall": func(r *rig) { r.sim.DelayNextReply(2 * time.Second) },
	}
	for name, delay := range faults {
		t.Run(name, func(t *testing.T) {
			withLiveRig(t, func(t *testing.T, r *rig) {
				r.at("DRIVE 50", func() { delay(r) })
				wantError(t, r.begin("drive", speed(50))(), "canceled")
				_ = r.stop() // unconfirmed during the long stall
				r.at("BEEP", r.sim.DropNextReply)
				wantError(t, r.do("beep"), `does not answer "BEEP"`)
			})
		})
	}
}

func TestAnOperationFollowsOneThatAStopEnded(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		wantError(t, r.begin("home", nil)(), "canceled")
		r.must(r.stop())
		began := time.Now()
		r.must(r.do("home"))
		wantElapsed(t, began, 6*time.Second) // the timeout for a late reply, and its own time
		r.wantCommands("STOP", "HOME", "STOP", "HOME")
	})
}

func TestAnUnansweredOperationIsNotSentAgain(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		r.at("DRIVE 5", r.sim.DropNextReply)
		wantError(t, r.Do(t.Context(), "drive", speed(5)), "does not answer \"DRIVE 5\" with `^OK`")
		r.must(r.stop())
		r.must(r.do("beep"))
		r.wantCommands("STOP", "DRIVE 5", "STOP", "BEEP")
	})
}

func TestNothingIsSentOnceTheContextIsDone(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		for range 20 {
			wantError(t, r.Do(ctx, "drive", speed(5)), "canceled")
			wantError(t, r.Enable(ctx), "canceled")
		}
		synctest.Wait()
		r.wantCommands("STOP")
	})
}

func TestAnErrorReplyFailsItsOperation(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		wantError(t, r.do("beep"), `answers "BEEP" with "ERR \"no\" buzzer"`)
		r.must(r.Do(t.Context(), "drive", speed(5)))
		r.wantNoFault()
		r.sim.Noise([]byte("ERR overcurrent\n"))
		synctest.Wait()
		r.wantFault(`reports "ERR overcurrent"`)
	}, "    home: {takes", "    beep: {reply: 'ERR \"no\" buzzer'}\n    home: {takes")
}

func TestArgumentsCannotChangeTheLine(t *testing.T) {
	withLiveRig(t, func(t *testing.T, r *rig) {
		good := driver.Args{"row": driver.Number(2), "text": driver.Text("a-1_b.c"), "lit": driver.Flag(true), "font": driver.Number(8)}
		bad := map[string][]driver.Value{
			"row":  {driver.Number(1.5), driver.Number(4), driver.Number(math.NaN()), driver.Text("1\nHOME")},
			"lit":  {driver.Text("1;HOME")},
			"font": {driver.Text("HOME"), driver.List([]string{"big"})},
		}
		for _, text := range []string{"", "a\nHOME", "a\rHOME", "a;HOME", "a b", "a,b", "a\x00", "a\x18", "a\u2028", "é", "${row}", "123456789"} {
			bad["text"] = append(bad["text"], driver.Text(text))
		}
		show := r.spec.Operations[3]
		for name, values := range bad {
			for _, value := range values {
				args := maps.Clone(good)
				args[name] = value
				wantError(t, show.Check(args), name)
				wantError(t, r.Do(t.Context(), "show", args), name)
			}
		}
		r.must(r.Do(t.Context(), "show", good))
		for _, value := range []float64{0.1 + 0.2, -1e-300, 100} {
			r.must(r.Do(t.Context(), "drive", speed(value)))
		}
		r.wantCommands("STOP", "SHOW 2 a-1_b.c 1 8", "DRIVE 0.3", "DRIVE 0", "DRIVE 100")
	})
}

func TestLineEndings(t *testing.T) {
	for setting, ending := range map[string]string{"": "\n", "lf": "\n", "cr": "\r", "crlf": "\r\n", `"\r\n"`: "\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, slices.Concat(noPolls, []string{"  banner:", "  line_ending: " + setting + "\n  banner:"})...)
			wire := porttest.NewWire()
			defer wire.Unplug()
			var sent bytes.Buffer
			go r.sim.Serve(struct { //nolint:errcheck // it ends with the unplug
				io.Reader
				io.Writer
			}{io.TeeReader(wire.Device(), &sent), wire.Device()})
			r.open(wire.Port("/dev/cart"))
			r.start()
			r.must(r.do("beep"))
			if want := "STOP" + ending + "BEEP" + ending; sent.String() != want {
				t.Errorf("with line_ending %s the wire carried %q, want %q", setting, sent.String(), want)
			}
		})
	}
}
