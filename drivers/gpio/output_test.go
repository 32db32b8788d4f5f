package gpio_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
)

func withOutput(t *testing.T, keys string, test func(*rig, *gpiosim.Output)) {
	withRig(t, gpio.Output(), "device: {pin: 11, "+keys+"}", func(r *rig) { test(r, r.emulator.(*gpiosim.Output)) })
}

// wantLevels checks every change that the pin has put out.
func (r *rig) wantLevels(want ...int) {
	r.Helper()
	var levels []int
	for _, event := range r.board.Events() {
		levels = append(levels, event.Level)
	}
	if levels = slices.Compact(levels); !slices.Equal(levels, want) {
		r.Errorf("the pin put out %v, want %v", levels, want)
	}
}

func TestAnActiveLowRelayOpensWithoutAGlitch(t *testing.T) {
	withOutput(t, "active_low: true", func(r *rig, _ *gpiosim.Output) {
		d, _ := r.start()
		r.wantLevels(1)
		r.wantReading(false, "after opening")
		r.must(d.Do(r.Context(), "on", nil))
		r.wantReading(true, "after on")
		r.must(d.Do(r.Context(), "off", nil))
		r.wantLevels(1, 0, 1)
	})
}

func TestWatchingWritesNothingAndEnablingClearsWhatACrashLeft(t *testing.T) {
	withOutput(t, "max_on: 1s", func(r *rig, _ *gpiosim.Output) {
		d, crash := r.start()
		r.must(d.Do(r.Context(), "on", nil))
		crash()
		d = r.open(r.board.NewProcess())
		r.must(d.Connect(r.Context()))
		go d.Watch(r.Context()) //nolint:errcheck // it ends with the test
		time.Sleep(time.Minute)
		r.wantLevels(0, 1)
		r.wantReading(true, "after a crash")
		r.must(d.Enable(r.Context()))
		r.wantLevels(0, 1, 0)
	})
}

func TestAVacuumIsKeptThroughAStopACrashAndARestart(t *testing.T) {
	withOutput(t, "safe: keep, active_low: true", func(r *rig, _ *gpiosim.Output) {
		d, crash := r.start()
		r.wantLevels()
		r.must(d.Do(r.Context(), "on", nil))
		r.must(d.Stop(r.Context()))
		crash()
		sentinel := r.board.NewProcess()
		r.must(r.open(sentinel).Stop(r.Context()))
		sentinel.Kill()
		d, _ = r.start()
		time.Sleep(time.Minute)
		r.wantLevels(0)
		r.wantReading(true, "after a restart")
		r.must(d.Do(r.Context(), "off", nil))
		r.wantLevels(0, 1)
	})
}

func TestSafeOnBoundsTheTimeOff(t *testing.T) {
	withOutput(t, "safe: on, moves: true, max_off: 2s", func(r *rig, brake *gpiosim.Output) {
		d, _ := r.start()
		time.Sleep(time.Minute)
		r.must(d.Do(r.Context(), "pulse", nil))
		r.must(d.Stop(r.Context()))
		r.must(d.Do(r.Context(), "off", nil))
		time.Sleep(2 * time.Second)
		if _, fault := r.reports(); !brake.On() || !strings.Contains(fmt.Sprint(fault), "raise max_off") {
			r.Errorf("it is %s, with the fault %v", brake.World(), fault)
		}
		r.wantLevels(1, 0, 1, 0, 1)
	})
}

func TestTheLongestOnTime(t *testing.T) {
	for name, c := range map[string]struct {
		keys      string
		steps     []string // a second apart
		longest   time.Duration
		wantFault bool
	}{
		"a relay has one unasked":         {"", []string{"on"}, 10 * time.Second, true},
		"a lamp has none unasked":         {"kind: led", []string{"on"}, 61 * time.Second, false},
		"a lamp just goes out":            {"kind: led, max_on: 3s", []string{"on"}, 3 * time.Second, false},
		"repeating on does not extend it": {"max_on: 3s", []string{"on", "on", "on"}, 3 * time.Second, true},
		"nor does a pulse":                {"max_on: 3s", []string{"on", "pulse"}, 3 * time.Second, true},
		"a pulse may use all of it":       {"max_on: 3s", []string{"pulse"}, 3 * time.Second, false},
		"off starts it afresh":            {"max_on: 2500ms", []string{"on", "off", "on", "on", "off"}, 2 * time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			withOutput(t, c.keys, func(r *rig, output *gpiosim.Output) {
				d, _ := r.start()
				for _, operation := range c.steps {
					r.must(d.Do(r.Context(), operation, nil))
					time.Sleep(time.Second)
				}
				time.Sleep(time.Minute)
				if _, fault := r.reports(); output.LongestOn() != c.longest || (fault != nil) != c.wantFault {
					r.Errorf("it is %s, with the fault %v", output.World(), fault)
				}
			})
		})
	}
}

// shorted is a board whose pins take any write, and stay high.
type shorted struct{ *boardsim.Process }

type shortedLine struct{ boards.Line }

func (s shorted) Line(pin boards.Pin, mode boards.Mode) (boards.Line, error) {
	line, err := s.Process.Line(pin, mode)
	return shortedLine{line}, err
}

func (shortedLine) Read() (int, error) { return 1, nil }

func TestAStopIsConfirmedByThePinAndNotByTheWrite(t *testing.T) {
	withOutput(t, "", func(r *rig, _ *gpiosim.Output) {
		if err := r.open(shorted{r.board.NewProcess()}).Stop(r.Context()); !strings.Contains(fmt.Sprint(err), "reads back as on") {
			r.Errorf("Stop returned %v", err)
		}
		r.wantReading(true, "with its pin stuck high")
	})
}

func TestWhatAnOutputOffers(t *testing.T) {
	for keys, want := range map[string]string{
		"":                          "on moves 0s, off moves 0s, pulse moves 10s",
		"moves: false, max_on: 60s": "on switches 0s, off switches 0s, pulse switches 1m0s",
		"kind: buzzer":              "on switches 0s, off switches 0s, pulse switches 10s",
		"kind: led, moves: true":    "on moves 0s, off moves 0s, pulse moves 10s",
		"safe: keep":                "on moves 0s, off moves 0s",
	} {
		r, err := configure(gpio.Output(), "device: {pin: 11, "+keys+"}")
		var offered []string
		for _, operation := range r.spec.Operations {
			offered = append(offered, fmt.Sprint(operation.Name, " ", operation.Effect, " ", operation.Lasts))
		}
		if got := strings.Join(offered, ", "); err != nil || got != want {
			t.Errorf("{%s} offers %s (%v)", keys, got, err)
		}
	}
}

func TestMistakesComeWithAFix(t *testing.T) {
	for _, c := range []struct {
		driver     driver.Driver
		file, want string
	}{
		{gpio.Output(), "device: {kind: led}", "add `pin: 11`"},
		{gpio.Output(), "device: {pin: 11, safe: kep}", `did you mean "keep"?`},
		{gpio.Output(), "device: {pin: 11, safe: on}", "add `moves: false`"},
		{gpio.Output(), "device: {pin: 11, safe: keep, max_on: 5s}", "use `safe: off`"},
		{gpio.Output(), "device: {pin: 11, kind: led, safe: on, max_on: 5s}", "remove max_on, or limit the other state with max_off"},
		{gpio.Output(), "device: {pin: 11, max_on: 5}", "write it like 500ms"},
		{gpio.Switch(), "device: {pin: 13, pull: none}", "up, down"},
		{gpio.Switch(), "device: {pin: 13}\nsim: {position: 3}", "add `trips_at: 200`"},
		{gpio.Switch(), "device: {pin: 13}\nsim: {position: 3, trips_at: 4, tripped: true}", "remove `tripped`"},
	} {
		if _, err := configure(c.driver, c.file); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: %v", c.file, err)
		}
	}
}
