package supervise_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/runtime/supervise"
)

func start(id, token string) string {
	return fmt.Sprintf(`{"id":%q,"command":"start","token":%q}`, id, token)
}

func TestABadCommandGetsANegativeAckAndChangesNothing(t *testing.T) {
	serve(t, func(c *testRobot) {
		token := c.status().Token
		with := func(more string) string { return strings.TrimSuffix(start("x", token), "}") + "," + more + "}" }
		for payload, want := range map[string]string{
			``: "not a JSON object", `stop`: "not a JSON object", `[1]`: "not a JSON object", `{"command":7}`: "not a JSON object",
			`null`: "no command", `{"id":"x","command":"dance"}`: `no command "dance"`,
			start("x", ""): "token", start("x", "guess"): "token",
			start(strings.Repeat("i", 200), token):               "id is too long",
			start("x", token) + "{}":                             "not a JSON object",
			with(`"tsak":"go"`):                                  `unknown field "tsak"`,
			with(`"task":["go"]`):                                "task",
			with(`"goal":"` + strings.Repeat("g", 20_000) + `"`): "keep it within 16384",
			strings.Repeat(" ", 1<<20):                           "keep it within 16384",
		} {
			ack := c.raw(payload, false)
			if ack.OK || !strings.Contains(ack.Error, want) || len(ack.Error) > 300 || want != "not a JSON object" && strings.Contains(payload, `"x"`) && ack.ID != "x" {
				t.Errorf("%.60s: %+v, want %q", payload, ack, want)
			}
		}
		if ack := c.raw(start("x", token), true); !strings.Contains(ack.Error, "retained") || c.status().Token != token {
			t.Errorf("retained: %+v", ack)
		}
		c.settles("idle", "")
	})
}

func TestAStopAlwaysCounts(t *testing.T) {
	for _, payload := range []string{`{"command":"stop"}`, `{"command":"stop","id":7,"token":"stale","why":["smoke"],"task":3}`} {
		for _, retained := range []bool{false, true} {
			serve(t, func(c *testRobot) {
				for range 2 {
					if ack := c.raw(payload, retained); !ack.OK {
						t.Errorf("%s: %+v", payload, ack)
					}
				}
				c.settles("stopped operator", "halt halt")
			})
		}
	}
}

func TestATokenOverlapsTheNextAndThenExpires(t *testing.T) {
	serve(t, func(c *testRobot) {
		reset := func(token string) bool { return c.raw(fmt.Sprintf(`{"command":"reset","token":%q}`, token), false).OK }
		old := c.status().Token
		time.Sleep(supervise.TokenLife - time.Millisecond)
		if c.status().Token == old || !reset(old) {
			t.Error("it was not renewed, or did not last")
		}
		if time.Sleep(time.Millisecond); reset(old) || !reset(c.status().Token) {
			t.Error("it outlived its time")
		}
	})
}

func TestAReplayMovesNothing(t *testing.T) {
	serve(t, func(c *testRobot) {
		first := start("one", c.status().Token)
		c.raw(first, false)
		time.Sleep(3 * time.Second) // done, and well within the life of a token
		c.set(func(w *world) { w.place = 0 })
		for _, replay := range []string{first, strings.Replace(first, "one", "two", 1), start("one", c.status().Token)} {
			if ack := c.raw(replay, false); ack.OK {
				t.Errorf("%s was taken", replay)
			}
		}
		c.settles("idle environment_terminal", "step20 step20 halt")
	})
}

func TestAFloodDoesNotDelayAStop(t *testing.T) {
	serve(t, func(c *testRobot) {
		c.startFirstStep()
		var acks atomic.Int32
		began, token := time.Now(), c.status().Token
		for i := range 2000 {
			verb := []string{"resume", "stop"}[i/1000]
			c.Receive(fmt.Appendf(nil, `{"id":"%d","command":%q,"token":%q}`, i, verb, token), false, func(supervise.Ack) { acks.Add(1) })
		}
		if time.Since(began) != 0 || c.status().State != supervise.Stopped {
			t.Errorf("after %s: %+v", time.Since(began), c.status())
		}
		if c.settles("stopped operator", "step20 halt"); acks.Load() != 2000 {
			t.Errorf("%d acks", acks.Load())
		}
	})
}
