package gpio_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
)

const sample = 5 * time.Millisecond

func withSwitch(t *testing.T, file string, test func(*rig, *gpiosim.Switch)) {
	withRig(t, gpio.Switch(), file, func(r *rig) {
		r.start()
		time.Sleep(time.Millisecond) // so that nothing happens just as a sample is taken
		test(r, r.emulator.(*gpiosim.Switch))
	})
}

func TestEachWiringReadsTheRightLevel(t *testing.T) {
	for _, c := range []struct {
		pull         string
		closed       bool
		trippedLevel int
	}{{"up", false, 0}, {"up", true, 1}, {"down", false, 1}, {"down", true, 0}} {
		withSwitch(t, fmt.Sprintf("device: {pin: 13, pull: %s, normally_closed: %t}", c.pull, c.closed), func(r *rig, s *gpiosim.Switch) {
			r.wantReading(false, fmt.Sprint("at rest with ", c))
			s.Cut(true)
			time.Sleep(sample)
			r.wantReading(c.closed, fmt.Sprint("on a cut wire with ", c))
			for _, level := range []int{0, 1} {
				r.board.Wire("13", func() (int, bool) { return level, true })
				time.Sleep(time.Second)
				r.wantReading(level == c.trippedLevel, fmt.Sprint("at level ", level, " with ", c))
			}
			r.wantLevels()
		})
	}
}

func TestABouncingTripCountsAtOnceAndOnlyOnce(t *testing.T) {
	withSwitch(t, "device: {pin: 13, debounce: 30ms}", func(r *rig, s *gpiosim.Switch) {
		for range 10 {
			s.Set(true)
			time.Sleep(sample)
			r.wantReading(true, "one sample after a trip")
			s.Set(false)
			time.Sleep(30 * time.Millisecond)
		}
		r.wantReading(true, "before it has been clear for its debounce")
		time.Sleep(sample)
		if readings, _ := r.reports(); !slices.Equal(slices.Compact(slices.Clone(readings)), []bool{false, true, false}) {
			r.Errorf("it read %v", readings)
		}
	})
}

func TestASwitchThatStartsTrippedNeverReadsClear(t *testing.T) {
	for _, sim := range []string{"{tripped: true}", "{position: 7, trips_at: 7}"} {
		withSwitch(t, "device: {pin: 13}\nsim: "+sim, func(r *rig, _ *gpiosim.Switch) {
			time.Sleep(time.Second)
			if readings, _ := r.reports(); slices.Contains(readings, false) || len(readings) != 21 {
				r.Errorf("with %s, in a second it read %v; want true, every 50 ms", sim, readings)
			}
		})
	}
}

func TestASwitchIsSampledAtFullRateAsSoonAsARestEnds(t *testing.T) {
	withSwitch(t, "device: {pin: 13}", func(r *rig, s *gpiosim.Switch) {
		r.rest.Set(true)
		time.Sleep(2 * sample)
		s.Set(true)
		time.Sleep(2 * sample)
		r.wantReading(false, "in mid-nap")
		r.rest.Set(false)
		time.Sleep(time.Microsecond)
		r.wantReading(true, "as the rest ends")
	})
}
