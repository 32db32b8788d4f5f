package perfbench

import (
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

// BenchmarkTraffic counts the MQTT packets of an idle arm, with their topics and headers. It compares
// them with whole readings five times a second, as in a run, and finds the longest gap in news of the readings.
func BenchmarkTraffic(b *testing.B) {
	const watched, header = 30 * time.Second, 5
	workspace, _ := arm(b)
	brokerURL := brokertest.Start(b).URL
	workspace.Start("serve", "arm.yaml", "--model", "rules", "--broker", brokerURL).AwaitLine("is idle")
	time.Sleep(3 * time.Second) // past its start
	peer := brokertest.Join(b, broker.Config{URL: brokerURL}, broker.Channel("#").Of("arm"))
	var all, others, whole float64
	var gap time.Duration
	began := time.Now()
	last := began
	peer.Next(func(m broker.Message) bool {
		size := float64(header + len(m.Topic) + len(m.Payload))
		switch {
		case m.Retained:
			return false
		case m.Topic == broker.Readings.Of("arm"):
			whole = size
			fallthrough
		case m.Topic == broker.Updates.Of("arm"):
			gap, last = max(gap, time.Since(last)), time.Now()
		default:
			others += size
		}
		all += size
		return time.Since(began) > watched
	})
	seconds := time.Since(began).Seconds()
	reportMetric(b, "B/s", all/seconds, 1000)
	b.ReportMetric(others/seconds, "of-it-status-B/s")
	b.ReportMetric((5*whole*seconds+others)/all, "times-less-than-whole")
	reportMetric(b, "longest-gap-ms", float64(gap.Milliseconds()), 1000)
}
