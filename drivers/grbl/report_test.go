package grbl

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/lines"
)

var reports = map[string]*report{
	"<Idle|MPos:1.000,-2.500,0.000|FS:0,0>":                            {state: idle, position: point{1, -2.5, 0}},
	"<Door:2|WPos:1.0,2.0,3.0,4.0|Bf:15,128|FS:9,700|WCO:0.5,0.0,0.0>": {state: "Door:2", position: point{1, 2, 3}, inWork: true, offset: &point{0.5}, rpm: 700},
	"<Run|MPos:0.0,0.0,0.0|F:500|Pn:XP|Ov:100,100,100|A:CF>":           {state: "Run", overrides: true, enabled: true, probe: true},
	"<Idle,MPos:0.000,0.000,0.000,WPos:0.000,0.000,0.000>":             nil, // GRBL 0.9
	"<Idle|MPos:1.0,2.0,3<Jog|MPos:1.0,2.0,3.0>":                       nil,
	"<Idle|MPos:1000,2.0,3.0>":                                         nil,
	"<Idle|MPos:1.0,2.0>":                                              nil,
	"<Idle|MPos:1.0e9,NaN,3.0>":                                        nil,
	"<Idle|MPos:1.0,2.0,3.0|FS:0>":                                     nil,
	"<Idle|MPos:1.0,2.0,3.0|WCO:1.0>":                                  nil,
	"<Idel|MPos:1.0,2.0,3.0>":                                          nil,
	"<Idle|MPos:1.0,2.0,3.0":                                           nil,
	"<Idle>":                                                           nil,
}

func TestParseReport(t *testing.T) {
	for line, want := range reports {
		if got, ok := parseReport(line); ok != (want != nil) || ok && !reflect.DeepEqual(got, *want) {
			t.Errorf("%s reads as %+v, %t", line, got, ok)
		}
	}
}

func TestALateAnswerDoesNotPassForTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queries
		q.ask(0)
		if time.Sleep(askAgain - time.Nanosecond); q.ask(0) {
			t.Error("it asked again too soon")
		}
		time.Sleep(time.Nanosecond)
		q.ask(0)
		if number, age := q.answer(); number != 1 || age != askAgain || q.ask(0) {
			t.Errorf("the first answer is to query %d, and is %s old", number, age)
		}
		time.Sleep(burst) // with no second answer
		q.ask(0)
		if number, age := q.answer(); number != 3 || age != 0 {
			t.Errorf("the next answer is to query %d, and is %s old", number, age)
		}
	})
}

// Whatever is received, the readings are of their kinds, memory is bounded, and trust is never earned.
func FuzzHandleLine(f *testing.F) {
	for line := range reports {
		f.Add(line+"\r\n", false)
	}
	f.Add("ok\r\nerror:9\r\nALARM:1\r\n\r\nGrbl 1.1h ['$' for help]\r\n>G0X1:ok\r\n[VER:1.1h:]\r\n", true)
	f.Fuzz(func(t *testing.T, received string, stopping bool) {
		c := &config{axes: []axis{{"x", 0, -10, 10}}, positions: map[string]point{"origin": {}}}
		m := newMachine(c, driver.Host{Fault: func(error) {}, Report: func(samples ...driver.Sample) {
			for _, s := range samples {
				if math.IsNaN(s.Value.Number) || math.IsInf(s.Value.Number, 0) || s.Value.Kind == driver.KindText && s.Value.Text == "" {
					t.Errorf("%s reads %q", s.Name, s.Value)
				}
			}
		}})
		if m.connected, m.settings.mmPerUnit, m.exchange = true, 25.4, new(exchange); stopping {
			m.stop = new(stopState)
		}
		longest := 0
		for _, line := range new(lines.Splitter).Split([]byte(received)) {
			longest = max(longest, len(line.Text))
			m.handleLine(line.Text)
		}
		if m.homed || longest > lines.MaxLength || len(m.exchange.replies) > mostReplies {
			t.Errorf("homed is %t, and it holds %d bytes and %d lines", m.homed, longest, len(m.exchange.replies))
		}
		if m.exchange.answered && m.exchange.refusal == nil && !strings.Contains(received, "ok") {
			t.Error("a line was accepted with no ok")
		}
	})
}
