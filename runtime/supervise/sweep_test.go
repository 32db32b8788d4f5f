package supervise_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/supervise"
)

// A sweep sends commands without waiting for their acks, so that they overlap.
type sweep struct {
	*testRobot
	*rand.Rand
	sent []string // but the stops

	// The rest is under the robot's lock.
	stops   int
	latched bool // since the last stop, there has been no fresh reset and then start
	reset   bool
	checked int // how much of the motor's log has been judged
}

func TestNothingMovesBetweenAStopAndAFreshResetAndStart(t *testing.T) {
	restarts := 0
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			serve(t, func(c *testRobot) {
				s := &sweep{testRobot: c, Rand: rand.New(rand.NewPCG(seed, 0))}
				for range 100 {
					s.turn()
					time.Sleep([]time.Duration{0, 5, 10, 100, 110, 500, 1000}[s.IntN(7)] * time.Millisecond)
					synctest.Wait()
					c.set(func(*world) { s.stopError() })
				}
				c.set(func(*world) { restarts += strings.Count(strings.Join(c.motor, " "), "halt step") })
			})
		})
	}
	if restarts == 0 {
		t.Error("the robot never moved after a halt, so the sweep shows nothing")
	}
}

func (s *sweep) turn() {
	switch roll := s.IntN(20); {
	case roll < 2:
		s.set(func(*world) { s.stops, s.latched, s.reset = s.stops+1, true, false })
		s.Receive([]byte(`{"command":"stop"}`), roll == 0, func(supervise.Ack) {})
	case roll < 5:
		s.set(func(w *world) {
			w.place, w.probability = 0, []float64{0.8, 1}[s.IntN(2)]
			w.deaf, w.doorOpen, w.narrow = s.IntN(10) == 0, s.IntN(10) == 0, s.IntN(2) == 0
		})
	case roll < 9 && len(s.sent) > 0:
		s.replay(s.sent[len(s.sent)-1-s.IntN(min(len(s.sent), 10))])
	default:
		s.command([]string{"reset", "reset", "start", "start", "start", "pause", "resume", "choose", "choose", "abort", "remember"}[s.IntN(11)])
	}
}

func (s *sweep) command(verb string) {
	payload := fmt.Sprintf(`{"id":"%d","command":%q,"token":%q,"action":"step"%s}`, len(s.sent), verb, s.status().Token,
		map[bool]string{true: `,"params":{"speed":20}`}[verb == "choose"])
	s.sent = append(s.sent, payload)
	var stops int
	s.set(func(*world) { stops = s.stops })
	s.Receive([]byte(payload), false, func(ack supervise.Ack) {
		s.set(func(*world) {
			if fresh := ack.OK && stops == s.stops; fresh && verb == "reset" {
				s.reset = true
			} else if fresh && verb == "start" && s.reset {
				s.stopError()
				s.latched = false
			}
		})
	})
}

func (s *sweep) replay(payload string) {
	s.Receive([]byte(payload), s.IntN(2) == 0, func(ack supervise.Ack) {
		if ack.OK {
			s.t.Errorf("a replay was taken: %s", payload)
		}
	})
}

func (s *sweep) stopError() {
	if news := s.motor[s.checked:]; s.latched && slices.Contains(news, "step20") {
		s.t.Errorf("it moved while latched: %q", s.motor)
	}
	s.checked = len(s.motor)
}
