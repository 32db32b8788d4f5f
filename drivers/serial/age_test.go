package serial_test

import (
	"testing"
	"time"

	"s1edge/drivers/driver"
)

func TestAPolledValueIsAgedFromItsQuery(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		var age time.Duration
		board := r.spec.New(driver.Host{
			Port:   r.port,
			Report: func(samples ...driver.Sample) { age = samples[0].Age },
			Fault:  func(err error) { t.Error(err) },
		})
		r.must(board.Connect(t.Context()))
		r.at("RANGE?", func() { r.sim.DelayNextReply(100 * ms) })
		r.must(board.Refresh(t.Context()))
		if age != 100*ms {
			t.Errorf("a reply that took 100ms is %s old", age)
		}
	}, pollBumper, "")
}
