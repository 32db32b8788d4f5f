package uplink

import (
	"encoding/json"
	"reflect"
	"testing"

	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/internal/testkit"
)

func standing() env.Readings {
	return env.Readings{
		Readings:   []env.Gauge{{Name: "load", Value: action.Number(3), Unit: "%", AgeMS: 5, MaxAgeMS: 200}},
		Facts:      []env.Gauge{{Name: "holding", Value: action.Text("nothing")}},
		Interlocks: []env.Gauge{{Name: "cool", Value: action.Flag(true), AgeMS: 7, MaxAgeMS: 200}},
	}
}

func TestAtRestAListenerIsKeptCurrentByUpdates(t *testing.T) {
	var topic readingsTopic
	var whole WholeReadings
	sent := map[broker.Channel]int{}
	for period, silent := 0, 0; period < 2*periodsPerWhole; period++ {
		now := standing()
		now.Readings[0].Value, now.Interlocks[0].AgeMS = action.Number(float64(period%3)), float64(period)
		channel, payload := topic.next(now, true)
		sent[channel]++
		var heard env.Readings
		switch channel {
		case broker.Readings:
			whole = WholeReadings{}
			testkit.Must(t, json.Unmarshal(payload, &whole))
			testkit.Must(t, json.Unmarshal(payload, &heard)) // as a client that knows no updates does
		case broker.Updates:
			var update Update
			testkit.Must(t, json.Unmarshal(payload, &update))
			heard, _ = whole.Apply(update)
		default:
			if silent++; silent > 1 {
				t.Fatalf("period %d is the second with no message", period)
			}
			continue
		}
		if silent = 0; !reflect.DeepEqual(heard, now) {
			t.Fatalf("period %d: heard %+v, want %+v", period, heard, now)
		}
	}
	if sent[broker.Readings] != 2 {
		t.Errorf("sent %v", sent)
	}
}

func TestNewsIsSentWholeAndAtOnce(t *testing.T) {
	for name, change := range map[string]func(now *env.Readings, atRest *bool){
		"a run":        func(_ *env.Readings, atRest *bool) { *atRest = false },
		"a fault":      func(now *env.Readings, _ *bool) { now.Fault = "unplugged" },
		"unknown":      func(now *env.Readings, _ *bool) { now.Readings[0].Value = action.Value{} },
		"a why":        func(now *env.Readings, _ *bool) { now.Interlocks[0].Why = "too hot" },
		"a fact":       func(now *env.Readings, _ *bool) { now.Facts[0].Value = action.Text("a block") },
		"another fact": func(now *env.Readings, _ *bool) { now.Facts[0].Name = "held" },
		"no fact":      func(now *env.Readings, _ *bool) { now.Facts = nil },
		"an interlock": func(now *env.Readings, _ *bool) { now.Interlocks[0].Value = action.Flag(false) },
	} {
		var topic readingsTopic
		topic.next(standing(), true)
		now, atRest := standing(), true
		change(&now, &atRest)
		if channel, _ := topic.next(now, atRest); channel != broker.Readings {
			t.Errorf("%s went to %q", name, channel)
		}
	}
}
