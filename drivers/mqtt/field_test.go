package mqtt_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/drivers/driver"
)

const door = "x: {topic: t, type: flag, max_age: 1s, retained: true, available: lwt}"

func (r *rig) retain(topic, payload string) {
	r.deliver(ms, driver.Message{Topic: topic, Payload: []byte(payload), Retained: true})
}

// say delivers a message, and returns once it has been received.
func (r *rig) say(topic, payload string) {
	r.send(0, topic, payload)
	synctest.Wait()
}

// last returns the latest report of a reading.
func (r *rig) last(name string) (last driver.Sample) {
	synctest.Wait()
	for _, report := range r.reported() {
		for _, sample := range report {
			if sample.Name == name {
				last = sample
			}
		}
	}
	return last
}

func (r *rig) wantValue(name, want string) {
	r.t.Helper()
	if got := r.last(name); got.Name == "" || got.Unknown != "" || got.Value.String() != want {
		r.t.Errorf("got %+v, want %s", got, want)
	}
}

func (r *rig) wantUnknown(name, why string, awaited bool) {
	r.t.Helper()
	if got := r.last(name); !strings.Contains(got.Unknown, why) || got.Awaited != awaited {
		r.t.Errorf("got %+v, want it unknown with %q, and awaited %t", got, why, awaited)
	}
}

func (r *rig) link(lost error) { r.Device.(driver.Listener).LinkChanged(lost) }

func TestNothingFromBeforeALostLinkCounts(t *testing.T) {
	withRig(t, "x: {topic: t, max_age: 5m, wait: false}", func(_ *testing.T, r *rig) {
		r.connect("1")
		r.link(errors.New("the broker is away"))
		r.wantUnknown("x", "the broker is away", false)
		r.link(nil)
		r.wantUnknown("x", "nothing has come on t yet", true)
		r.retain("t", "1")
		time.Sleep(ms)
		r.wantUnknown("x", "one was ignored", true)
		r.say("t", "2")
		r.wantValue("x", "2")
	})
}

func TestAPartialMessageLeavesAValueAndItsAge(t *testing.T) {
	withRig(t, "x: {topic: t, field: a.b, max_age: 1s, partial: true}", func(t *testing.T, r *rig) {
		r.send(ms, "t", `{"battery": 90}`)
		r.send(2*ms, "t", `{"a": {"b": 1}}`)
		r.wantTook(r.Connect, 2*ms)
		r.send(ms, "t", `{"battery": 89}`)
		r.send(2*ms, "t", `{"a": {"c": 2}}`)
		r.wantTook(r.Refresh, time.Second)
		if got := r.reported(); len(got) != 1 {
			t.Errorf("a message without the field was reported: %+v", got)
		}
		for _, bad := range []string{`{"a": {"b": null}}`, `{"a": null}`, `{"a": []}`, `null`, `offline`, `{"a`, ``} {
			r.say("t", `{"a": {"b": 1}}`)
			r.wantValue("x", "1")
			r.say("t", bad)
			r.say("t", `{"battery": 88}`)
			r.wantUnknown("x", "the last message on t", false)
		}
	})
}

func TestAFieldThatNeverComesIsNamed(t *testing.T) {
	withRig(t, "x: {topic: t, field: contcat, max_age: 1s, partial: true}", func(t *testing.T, r *rig) {
		r.send(ms, "t", `{"contact": 1}`)
		wantError(t, r.Connect(t.Context()), "without the field contcat")
	})
}

func TestARetainedValueStandsWhileItsSensorIsOnline(t *testing.T) {
	for online, offline := range map[string]string{
		"online": "offline", "Online": "Offline", "true": "false", `{"state":"online"}`: `{"state":"offline"}`, "1": "",
	} {
		withRig(t, door, func(t *testing.T, r *rig) {
			r.retain("t", "ON")
			r.retain("lwt", online)
			r.wantTook(r.Connect, ms)
			go r.Watch(t.Context()) //nolint:errcheck // it ends with the test
			r.wantTook(r.Refresh, 0)
			time.Sleep(time.Minute)
			if r.wantValue("x", "true"); len(r.reported()) < 120 || r.last("x").Age != 0 {
				t.Errorf("in a minute it was reported %d times, last as %+v", len(r.reported()), r.last("x"))
			}
			r.say("lwt", offline)
			r.wantUnknown("x", "not online: lwt says", false)
			r.say("t", "OFF")
			time.Sleep(time.Minute)
			r.wantUnknown("x", "not online", false)
			r.say("lwt", online)
			r.wantValue("x", "false")

			r.link(errors.New("the broker is away"))
			r.link(nil)
			r.say("t", "OFF")
			r.wantUnknown("x", "nothing has come on lwt yet", true)
		})
	}
}

func TestARetainedValueNeedsEveryAvailabilityTopic(t *testing.T) {
	withRig(t, "x: {topic: t, retained: true, available: [lwt, bridge]}", func(t *testing.T, r *rig) {
		r.retain("t", "1")
		r.retain("lwt", "online")
		wantError(t, r.Connect(t.Context()), "nothing came on bridge")
		r.say("bridge", "online")
		r.wantValue("x", "1")
		r.say("bridge", "offline")
		r.wantUnknown("x", "bridge says `offline`", false)
	})
}

func TestAValueThatIsNotRetainedAgesAndDoesNotOutlastAnAbsence(t *testing.T) {
	withRig(t, "x: {topic: t, max_age: 5m, wait: false, available: lwt}", func(t *testing.T, r *rig) {
		r.retain("lwt", "online")
		r.connect("1")
		time.Sleep(time.Minute)
		if r.say("lwt", "online"); r.last("x").Age != time.Minute {
			t.Errorf("got %+v, want it a minute old", r.last("x"))
		}
		r.say("lwt", "offline")
		r.say("lwt", "online")
		r.wantUnknown("x", "nothing has come on t yet", true)
	})
}
