package sensor_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/sensor"
)

func (r *rig) watch() <-chan error {
	lost := make(chan error, 1)
	go func() { lost <- r.Watch(r.t.Context()) }()
	return lost
}

func TestAGlitchIsRetriedAndSilenceIsAFault(t *testing.T) {
	withRig(t, sensor.LIDARLite(), bare, func(r *rig) {
		r.sim.PowerOff()
		time.AfterFunc(30*time.Millisecond, r.sim.PowerOn)
		r.reads("range_cm", "200")

		lost, since := r.watch(), time.Now()
		r.sim.PowerOff()
		err := <-lost
		if !strings.Contains(err.Error(), "the LIDAR-Lite at 0x62 on I2C bus 1 does not answer") || time.Since(since) > 150*time.Millisecond {
			t.Errorf("after %s: %v", time.Since(since), err)
		}
	})
}

func TestAHungBusHoldsUpNoStop(t *testing.T) {
	withRig(t, sensor.LIDARLite(), bare, func(r *rig) {
		r.plug(&script{delay: time.Minute})
		began := time.Now()
		ctx, cancel := context.WithTimeout(r.t.Context(), 100*time.Millisecond)
		defer cancel()
		if err := r.Refresh(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Refresh returned %v", err)
		}
		sent := len(r.board.Events())
		if err := r.Stop(r.t.Context()); err != nil || time.Since(began) != 100*time.Millisecond || len(r.board.Events()) > sent {
			t.Errorf("the stop returned %v after %s, with %d writes", err, time.Since(began), len(r.board.Events())-sent)
		}
		r.fails("the I2C bus may be held low")
	})
}

func TestASlowMeasurementHasItsAge(t *testing.T) {
	withRig(t, sensor.LIDARLite(), bare, func(r *rig) {
		r.plug(&script{registers: map[byte][]byte{0x01: {0x20}, 0x10: {50}}, delay: 300 * time.Millisecond})
		if r.reads("range_cm", "50"); r.latest["range_cm"].Age < 900*time.Millisecond {
			t.Errorf("its age is %s", r.latest["range_cm"].Age)
		}
	})
}

func TestWatchIsCheapAndHasRoomForAHiccup(t *testing.T) {
	const hiccup = 200 * time.Millisecond
	check := func(r *rig) {
		r.watch()
		time.Sleep(10 * time.Second)
		r.mu.Lock()
		defer r.mu.Unlock()
		reading, period := r.spec.Readings[0], 10*time.Second/time.Duration(r.reports)
		if period < 50*time.Millisecond || period+r.latest[reading.Name].Age+hiccup > reading.MaxAge {
			t.Errorf("%s is read every %s, and lasts %s", reading.Name, period, reading.MaxAge)
		}
	}
	withRig(t, sensor.LIDARLite(), bare, check)
	withRig(t, sensor.MPU6050(), bare, check)
	withRig(t, sensor.ADS1115(), "device: {readings: {a: {channel: 0}, b: {channel: 1}, c: {channel: 2}, d: {channel: 3}}}", check)
}
