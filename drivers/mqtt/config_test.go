package mqtt_test

import (
	"encoding/json"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"s1edge/drivers/driver"
)

func TestEachMistakeIsNotedOnceWithAFix(t *testing.T) {
	for _, c := range []struct{ readings, sim, want string }{
		{"", "", "there are no readings"},
		{"x: {topic: t}", "", "add `max_age: 1s`"},
		{"x: {max_age: 1s}", "", "add `topic: "},
		{"x: {topic: a/+/b, max_age: 1s}", "", "has a wildcard"},
		{"x: {topic: 'a/#', max_age: 1s}", "", "has a wildcard"},
		{"x: {topic: $share/r/t, max_age: 1s}", "", "remove $share/"},
		{"x: {topic: '', max_age: 1s}", "", "is no topic"},
		{`x: {topic: "a\nb", max_age: 1s}`, "", "is no topic"},
		{"x: {topic: t, max_age: 1s, type: lst}", "", `did you mean "list"?`},
		{"x: {topic: t, max_age: 1s, fields: a}", "", `did you mean "field"?`},
		{"x: {topic: t, max_age: 1s, field: 'a[0]'}", "", "is no field path"},
		{"x: {topic: t, max_age: 1s, field: a..b}", "", "is no field path"},
		{"x: {topic: t, max_age: 1s, lag: 1s}", "", "stale when it arrives"},
		{"x: {topic: t, max_age: 6s}", "", "add `wait: false`"},
		{"x: {topic: t, max_age: 1s, partial: true}", "", "add `field`"},
		{"x: {topic: t, retained: true}", "", "add `available: TOPIC`"},
		{"x: {topic: t, retained: true, available: u, wait: true}", "", "remove `wait`"},
		{"x: {topic: t, retained: true, available: [u, 'a/#']}", "", "has a wildcard"},
		{"x: {topic: t, retained: true, available: [u, ~]}", "", "is empty"},
		{plain, "other: {payload: 1}", `unknown key "other"`},
		{plain, "t: {}", "needs one source"},
		{plain, "t: {payload: 1, looks_at: arm}", "needs one source"},
		{plain, "t: {looks_at: arms}", `did you mean "arm"?`},
	} {
		_, _, err := load(c.readings, c.sim)
		if wantError(t, err, c.want); err != nil && (strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "; ")) {
			t.Errorf("want one mistake with a fix, got %v", err)
		}
	}
}

func TestTheEmulatorKeepsPublishingWhatSimSays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, emulator, err := load(plain+", y: {topic: u, max_age: 1s}", "t: {payload: 20}, u: {looks_at: arm}")
		if err != nil {
			t.Fatal(err)
		}
		near, far := net.Pipe()
		served := make(chan error)
		go func() { served <- emulator.Serve(far) }()
		const frame = `u {"at":{"left":"cup","right":"nothing"},"held":"pen","occupied":["left"],"free":["right"]}`
		messages := json.NewDecoder(near)
		for _, want := range []string{"t 20", frame, "t 20", frame} {
			var got driver.Message
			if err := messages.Decode(&got); err != nil || got.Topic+" "+string(got.Payload) != want {
				t.Errorf("got %s %s (%v), want %s", got.Topic, got.Payload, err, want)
			}
		}
		near.Close()
		wantError(t, <-served, "closed")
		if got := emulator.World(); got != "t 20, "+frame {
			t.Errorf("its world is %s", got)
		}
	})
}
