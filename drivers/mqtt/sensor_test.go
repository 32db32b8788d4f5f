package mqtt_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"s1edge/drivers/driver"
)

const plain = "x: {topic: t, max_age: 1s}"

func TestPayloadsBecomeValues(t *testing.T) {
	for _, c := range []struct {
		keys, payload string
		want          driver.Value
	}{
		{"", "-2.5e1\r\n", driver.Number(-25)},
		{"field: a.b", `{"a": {"b": 7}, "more": 1e999}`, driver.Number(7)},
		{"field: a.1.b", `{"a": [{"b": 1}, {"b": 2}]}`, driver.Number(2)},
		{"field: a", `{"a": 1}` + strings.Repeat(" ", 64<<10-8), driver.Number(1)},
		{"type: text", "red block", driver.Text("red block")},
		{"type: text", `"a/b"`, driver.Text("a/b")},
		{"type: flag", "ON", driver.Flag(true)},
		{"type: flag", "0", driver.Flag(false)},
		{"type: flag, field: a", `{"a": false}`, driver.Flag(false)},
		{"type: flag, field: state", `{"state": "ON"}`, driver.Flag(true)},
		{"type: flag, field: Switch1", `{"Switch1": "off"}`, driver.Flag(false)},
		{"field: PMS.PM2.5", `{"PMS": {"PM1": 3, "PM2": {}, "PM2.5": 7}}`, driver.Number(7)},
		{"field: a.b.0.c.d", `{"a.b": [{"c.d": 7}]}`, driver.Number(7)},
		{"field: a.b", `{"a.b": 1, "a": {"b": 2}}`, driver.Number(2)},
		{"field: [air, 'T [C]']", `{"air": {"T [C]": 7}}`, driver.Number(7)},
		{"type: list", `[ "a" , 2.0 ]`, driver.List([]string{"a", "2"})},
		{"type: list, field: a", `{"a": []}`, driver.List([]string{})},
	} {
		withRig(t, "x: {topic: t, max_age: 1s, "+c.keys+"}", func(t *testing.T, r *rig) {
			r.connect(c.payload)
			if got := r.reported(); !reflect.DeepEqual(got, [][]driver.Sample{{{Name: "x", Value: c.want}}}) {
				t.Errorf("{%s} of %.40q is %+v, want %v", c.keys, c.payload, got, c.want)
			}
		})
	}
}

func TestABadMessageMakesItsReadingUnknown(t *testing.T) {
	for _, c := range []struct{ keys, payload, why string }{
		{"", "", "is not JSON"},
		{"", "NaN", "not a number"},
		{"", `"20"`, "a number should be"},
		{"field: a", "20", "has no field a"},
		{"field: a", `{"a": 1`, "is not JSON"},
		{"field: a", `{"a": null}`, "a number should be"},
		{"field: a", `{"a": 1e999}`, "a number should be"},
		{"field: a", `{"a": 1}` + strings.Repeat(" ", 64<<10-7), "over the limit of 65536"},
		{"field: a.2", `{"a": [1, 2]}`, "has no field a.2"},
		{"field: a.-1", `{"a": [1, 2]}`, "has no field"},
		{"type: text", "null", "a line of text"},
		{"type: text", `{"a": "re`, "is not JSON"},
		{"type: text", "\"\xff\"", "is not JSON"},
		{"type: text", `"\u001b[2J"`, "a line of text"},
		{"type: text", `"` + strings.Repeat("a", 257) + `"`, "up to 256 bytes"},
		{"type: flag", "maybe", "not true or false"},
		{"type: flag, field: a", `{"a": 1}`, "true or false should be"},
		{"type: flag, field: a", `{"a": "TOGGLE"}`, "true or false should be"},
		{"type: list", "left", "not a list"},
		{"type: list", `["a", ["b"]]`, "a list of short texts"},
	} {
		withRig(t, "x: {topic: t, max_age: 1s, "+c.keys+"}", func(t *testing.T, r *rig) {
			r.connect(c.payload)
			if got := r.reported()[0][0]; !strings.Contains(got.Unknown, c.why) {
				t.Errorf("{%s} of %.40q is %+v, want it unknown with %q", c.keys, c.payload, got, c.why)
			}
		})
	}
}

func TestAFrameIsReportedWholeAndABadFieldSparesTheRest(t *testing.T) {
	withRig(t, "a: {topic: t, field: a, max_age: 1s}, b: {topic: t, field: b, max_age: 1s}", func(t *testing.T, r *rig) {
		r.connect(`{"b": 2}`)
		want := [][]driver.Sample{{{Name: "a", Unknown: "the last message on t has no field a"}, {Name: "b", Value: driver.Number(2)}}}
		if got := r.reported(); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestConnectWaitsForEveryTopic(t *testing.T) {
	withRig(t, plain+", y: {topic: u, max_age: 1s}", func(_ *testing.T, r *rig) {
		r.send(ms, "t", "1")
		r.send(3*time.Second, "u", "2")
		r.wantTook(r.Connect, 3*time.Second)
	})
}

func TestARetainedMessageIsIgnored(t *testing.T) {
	withRig(t, plain, func(t *testing.T, r *rig) {
		r.deliver(ms, driver.Message{Topic: "t", Payload: []byte("1"), Retained: true})
		wantError(t, r.Connect(t.Context()), "nothing came on t within 5s, and a retained message does not count: one was ignored")
		if got := r.reported(); len(got) > 0 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestASlowSensorHoldsUpNeitherTheStartNorAStep(t *testing.T) {
	withRig(t, "x: {topic: t, max_age: 5m, wait: false}", func(_ *testing.T, r *rig) {
		r.wantTook(r.Connect, 5*time.Second)
		r.wantTook(r.Refresh, 0)
	})
}

func TestRefreshWaitsForTheNextMessageOrUntilTheLastIsStale(t *testing.T) {
	withRig(t, plain, func(t *testing.T, r *rig) {
		r.connect("1")
		r.send(300*ms, "t", "2")
		r.wantTook(r.Refresh, 300*ms)
		r.wantTook(r.Refresh, time.Second)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(ms, cancel)
		if err := r.Refresh(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a stop ended the wait with %v", err)
		}
	})
}

func TestRefreshPassesOverAFrameThatWasAlreadyOnItsWay(t *testing.T) {
	withRig(t, "x: {topic: t, max_age: 1s, lag: 200ms}", func(t *testing.T, r *rig) {
		r.connect("1")
		r.send(150*ms, "t", "1")
		r.send(250*ms, "t", "2")
		r.wantTook(r.Refresh, 250*ms)
		if got := r.reported()[2][0]; got.Value.Number != 2 || got.Age != 200*ms {
			t.Errorf("got %+v, want 2 with the lag as its age", got)
		}
	})
}
