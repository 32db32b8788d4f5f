package console

import (
	"io"
	"strings"
	"testing"

	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
	"s1edge/runtime/trace"
)

func printed(record trace.Record, json bool) (out, alarms string) {
	var outText, alarmText strings.Builder
	printer := NewPrinter(&outText, &alarmText, json)
	printer.Print(record, []byte("the record\n"))
	printer.Close()
	return outText.String(), alarmText.String()
}

func TestRecordsForPeople(t *testing.T) {
	for want, record := range map[string]trace.Record{
		"2  pick(pad=left)  p=0.97 weakest=0.899 needs=0.90  212 ms\n   refused: too unsure\n": &trace.Decision{
			Asked:     trace.Asked{Step: 2, LatencyMS: 212.4},
			Call:      action.Call{Action: "pick", Params: action.Fields{{Name: "pad", Value: action.Text("left")}}},
			Judgments: []gate.Judgment{{Probability: 0.97}, {Probability: 0.8999}},
			Ruling:    gate.Ruling{Weakest: 0.8999, Threshold: 0.9, Verdict: gate.Refused, Why: "too unsure"},
		},
		"waiting   for a\\nsensor\n":            &trace.Waiting{For: "a\nsensor"},
		"1  no usable answer  2000 ms\n":        &trace.Unanswered{Asked: trace.Asked{Step: 1, LatencyMS: 2000}},
		"   NOT OK after 1.5 s: it\\nslipped\n": &trace.Result{DurationMS: 1500, Text: "it\nslipped"},
		"end       completed (goal_reached) after 1 step, 0 executed\n": &trace.End{
			Status: ending.Completed, Reason: ending.GoalReached, Steps: 1,
		},
	} {
		if out, alarms := printed(record, false); out != want || alarms != "" {
			t.Errorf("printed %q and the alarm %q, want %q alone", out, alarms, want)
		}
	}
}

func TestAlarmNamesOnlyTheDevicesInDoubt(t *testing.T) {
	stop := &trace.Stop{Devices: []trace.DeviceStop{
		{Device: "lamp", Outcome: trace.Confirmed},
		{Device: "arm", Outcome: trace.Unconfirmed, Attempts: 9, Error: "no reply"},
	}}
	for _, json := range []bool{false, true} {
		out, alarms := printed(stop, json)
		if !strings.Contains(alarms, "arm, after 9 attempts: no reply") || strings.Contains(alarms, "lamp") {
			t.Errorf("with json %t the alarm is %q", json, alarms)
		}
		if json != (out == "the record\n") {
			t.Errorf("with json %t the output is %q", json, out)
		}
	}
}

func TestAStopThatFailsAfterItsRecordRaisesOneAlarm(t *testing.T) {
	failed := &trace.Stop{Devices: []trace.DeviceStop{{Device: "cart", Outcome: trace.Unconfirmed, Error: "gone"}}}
	for _, recorded := range []*trace.Stop{{Confirmed: true}, failed, {Devices: []trace.DeviceStop{{Device: "arm", Outcome: trace.Unconfirmed}}}} {
		var alarms strings.Builder
		p := NewPrinter(io.Discard, &alarms, false)
		p.Show(recorded)
		p.Alarm(failed)
		if p.Close(); strings.Count(alarms.String(), "cart, after") != 1 {
			t.Errorf("after %+v, it said %q", recorded, alarms.String())
		}
	}
}
