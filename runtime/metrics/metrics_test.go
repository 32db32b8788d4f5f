package metrics

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// want takes samples without their prefix and the label of the robot, arm. One that starts with ! must be absent.
func want(t *testing.T, c *Counts, robot Robot, samples ...string) {
	t.Helper()
	robot.Robot = "arm"
	text := strings.NewReplacer(`{robot="arm"}`, "", `robot="arm",`, "").Replace(string(c.Text([]Robot{robot})))
	for _, sample := range samples {
		if name, absent := strings.CutPrefix(sample, "!"); absent && strings.Contains(text, "s1edge_"+name) {
			t.Errorf("there is %s", name)
		} else if !absent && !strings.Contains(text, "\ns1edge_"+sample+"\n") {
			t.Errorf("there is no %s in:\n%s", sample, text)
		}
	}
}

func TestRecordsAreCounted(t *testing.T) {
	var c Counts
	for _, record := range []trace.Record{
		&trace.Decision{Asked: trace.Asked{LatencyMS: 250}, Ruling: gate.Ruling{Verdict: gate.Run}},
		&trace.Decision{Asked: trace.Asked{LatencyMS: 40_000}, Ruling: gate.Ruling{Verdict: "odd"}},
		&trace.Decision{By: trace.ByOperator, Ruling: gate.Ruling{Verdict: gate.Run}},
		&trace.Unanswered{}, &trace.End{Reason: ending.ModelTimeout}, &trace.End{Reason: "odd"},
	} {
		line, err := trace.Encode(record)
		testkit.Must(t, err)
		c.Record("arm", line)
		c.Record("cart", line)
	}
	want(t, &c, Robot{}, `verdicts_total{verdict="run"} 1`, `verdicts_total{verdict="other"} 1`, `verdicts_total{verdict="refused"} 0`,
		`model_latency_seconds_bucket{le="0.1"} 0`, `model_latency_seconds_bucket{le="0.25"} 1`, `model_latency_seconds_bucket{le="30"} 1`,
		`model_latency_seconds_bucket{le="+Inf"} 2`, `model_latency_seconds_sum 40.25`, `model_latency_seconds_count 2`,
		`model_unanswered_total 1`, `runs_total{reason="model_timeout"} 1`, `runs_total{reason="other"} 1`)
}

func TestAnUnconfirmedStopCountsOnceAndOutlastsAWill(t *testing.T) {
	var c Counts
	pending, failed := supervise.Status{Unconfirmed: true, Stopping: true}, supervise.Status{Unconfirmed: true}
	for _, status := range []supervise.Status{pending, {}, pending, failed, pending, failed, {}, failed, {State: supervise.Offline}} {
		status.Robot = "arm"
		c.Status(status)
	}
	want(t, &c, Robot{Lost: true}, "unconfirmed_stops_total 2", "stop_unconfirmed 1", "!stops_total")
}

func TestOldStateIsNotShownAsLive(t *testing.T) {
	robot := Robot{
		Status: supervise.Status{State: supervise.Idle, Auto: true, Stops: map[ending.Reason]int{ending.Interlock: 2, "a": 1, "b": 3}}, Heard: true,
		Readings: env.Readings{Readings: []env.Gauge{{Name: "load", Value: action.Number(1), AgeMS: 125, MaxAgeMS: 200}, {Name: "never"}}},
	}
	want(t, &Counts{}, robot, "heard 1", "auto 1", `state{state="idle"} 1`, `stops_total{cause="interlock"} 2`, `stops_total{cause="other"} 4`,
		`reading_known{reading="load"} 1`, `reading_known{reading="never"} 0`, `!reading_age_seconds{reading="never"}`)
	robot.ReadingsAge = 2 * time.Second
	want(t, &Counts{}, robot, `reading_known{reading="load"} 0`, `reading_age_seconds{reading="load"} 2.125`)
	robot.Heard = false
	want(t, &Counts{}, robot, "heard 0", "!auto", `state{state="idle"} 0`, `state{state="unheard"} 1`)
	robot.State = supervise.Offline
	want(t, &Counts{}, robot, `state{state="offline"} 1`)
	robot.Lost = true
	want(t, &Counts{}, robot, `state{state="offline"} 0`, `state{state="unheard"} 1`)
}

func TestLabelsStayTextAndAreBounded(t *testing.T) {
	gauges := []env.Gauge{{Name: "a\"} 1\nb\\\xff"}, {Name: strings.Repeat("é", 500)}, {Name: strings.Repeat("é", 501)}}
	for i := range 2 * maxReadings {
		gauges = append(gauges, env.Gauge{Name: fmt.Sprint(i)})
	}
	robot := Robot{Readings: env.Readings{Readings: gauges}}
	want(t, &Counts{}, robot, `reading_known{reading="a\"} 1\nb\\`+"\uFFFD"+`"} 0`, `reading_known{reading="`+strings.Repeat("é", 128)+`"} 0`,
		`reading_known{reading="253"} 0`, `!reading_known{reading="254"}`)
}

func TestEveryReasonHasItsLabel(t *testing.T) {
	source, err := os.ReadFile("../ending/ending.go")
	testkit.Must(t, err)
	declared := regexp.MustCompile(`Reason += "(\w+)"`).FindAllSubmatch(source, -1)
	for _, match := range declared {
		if !slices.Contains(reasons[:], ending.Reason(match[1])) {
			t.Errorf("add %s to reasons", match[1])
		}
	}
	if len(declared) != len(reasons)-1 {
		t.Errorf("%d reasons are declared, and %d have labels", len(declared), len(reasons)-1)
	}
}
