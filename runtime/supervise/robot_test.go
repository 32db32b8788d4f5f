package supervise_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// A testRobot is a served robot that takes a second over each step, and is done
// after two. Its model takes a tenth of one. It logs what its motor is told.
type testRobot struct {
	*supervise.Supervisor
	t *testing.T

	mu sync.Mutex
	world
	motor   []string
	records []trace.Record
}

// world is what a test can change.
type world struct {
	place       int
	answer      string
	probability float64
	blocked     bool // shows only in the recheck
	narrow      bool // takes one value off the offer
	doorOpen    bool
	deaf        bool
	looking     time.Duration // how long an observation takes
	unsure      string
}

// serve runs test on a robot in virtual time.
func serve(t *testing.T, test func(*testRobot), adjust ...func(*supervise.Config)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := newTestRobot(t, adjust...)
		ctx, cancel := context.WithCancel(t.Context())
		var served sync.WaitGroup
		served.Go(func() { c.Serve(ctx) })
		defer time.Sleep(time.Second) // for a model that is still thinking
		defer served.Wait()
		defer cancel()
		synctest.Wait() // for its first token
		test(c)
	})
}

func newTestRobot(t *testing.T, adjust ...func(*supervise.Config)) *testRobot {
	c := &testRobot{t: t, world: world{answer: "step", probability: 1}}
	config := supervise.Config{
		Env: c, Serve: true, Handoff: true, Tasks: []env.Task{{Name: "go", Goal: "Get there.", Measured: true}},
		Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{Env: c, Model: c, Task: task}}
		},
		Remember: func(action.Fields) error { c.set(func(w *world) { w.unsure = "" }); return nil },
	}
	for _, change := range adjust {
		change(&config)
	}
	c.Supervisor = supervise.New(config)
	c.Listen(func(record trace.Record, _ []byte) { c.set(func(*world) { c.records = append(c.records, record) }) })
	return c
}

func (c *testRobot) set(change func(*world)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.world)
}

func (c *testRobot) now() (w world) {
	c.set(func(current *world) { w = *current })
	return w
}

func (c *testRobot) tell(what string) { c.set(func(*world) { c.motor = append(c.motor, what) }) }

func (c *testRobot) status() supervise.Status {
	status, _ := c.Status()
	return status
}

// send sends a command with the current token, and returns the error in its ack.
func (c *testRobot) send(verb supervise.Verb, more ...string) string {
	return c.raw(fmt.Sprintf(`{"command":%q,"token":%q%s}`, verb, c.status().Token, strings.Join(append([]string{""}, more...), ",")), false).Error
}

func (c *testRobot) raw(payload string, retained bool) supervise.Ack {
	acks := make(chan supervise.Ack, 1)
	c.Receive([]byte(payload), retained, func(ack supervise.Ack) { acks <- ack })
	return <-acks
}

func (c *testRobot) must(verb supervise.Verb, more ...string) {
	c.t.Helper()
	if refusal := c.send(verb, more...); refusal != "" {
		c.t.Fatalf("%s: %s", verb, refusal)
	}
}

// startFirstStep starts the task, and returns halfway through its first step.
func (c *testRobot) startFirstStep() {
	c.t.Helper()
	c.must(supervise.Start)
	time.Sleep(midStep)
}

func (c *testRobot) refuses(why string, verb supervise.Verb, more ...string) {
	c.t.Helper()
	if refusal := c.send(verb, more...); refusal == "" || !strings.Contains(refusal, why) {
		c.t.Errorf("%s: %q, want a refusal about %q", verb, refusal, why)
	}
}

// settles lets a minute pass, and checks the state and all that the motor was told.
func (c *testRobot) settles(state, motor string) {
	c.t.Helper()
	time.Sleep(time.Minute)
	status := c.status()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.TrimSpace(fmt.Sprintf("%s %s", status.State, status.Reason)); got != state || strings.Join(c.motor, " ") != motor {
		c.t.Fatalf("%q after %q, want %q after %q", got, c.motor, state, motor)
	}
}

func (c *testRobot) traced() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	text, _ := json.Marshal(c.records)
	return string(text)
}

func (c *testRobot) Describe() env.Description {
	return env.Description{Name: "cell", Unsure: c.now().unsure}
}
func (c *testRobot) Begin(context.Context, env.Task) error { return nil }
func (c *testRobot) Enable(context.Context) error          { return nil }
func (c *testRobot) Name() string                          { return "the script" }
func (c *testRobot) Notify(func())                         {}

func (c *testRobot) Check() error {
	if c.now().doorOpen {
		return errors.New("the door is open")
	}
	return nil
}

func (c *testRobot) Safety() env.Safety {
	return env.Safety{Interlocks: c, Targets: []stop.Target{{Name: "motor", Stop: func(context.Context) error {
		if time.Sleep(10 * time.Millisecond); c.now().deaf {
			return errors.New("no reply")
		}
		c.tell("halt")
		return nil
	}}}}
}

func (c *testRobot) Observe(context.Context) (env.Observation, error) {
	time.Sleep(c.now().looking)
	now := c.now()
	speeds := []action.Option{{Value: action.Number(20)}, {Value: action.Number(60)}}
	if now.narrow {
		speeds = speeds[:1]
	}
	return env.Observation{
		Facts: action.Fields{{Name: "place", Value: action.Number(float64(now.place))}}, Done: now.place == 2,
		Offers: action.Offers{{Name: "step", Risk: action.Destructive, Params: []action.Param{{Name: "speed", Options: speeds}}}},
	}, nil
}

func (c *testRobot) Recheck(_ context.Context, call action.Call) (env.Execute, error) {
	if time.Sleep(10 * time.Millisecond); c.now().blocked {
		return nil, env.Unmet("the way is blocked")
	}
	return func(ctx context.Context) (env.Result, error) {
		c.tell(fmt.Sprint("step", call.Params.Get("speed").Native().(float64)))
		select {
		case <-time.After(time.Second):
			c.set(func(w *world) { w.place++ })
			return env.Result{OK: true}, nil
		case <-ctx.Done():
			return env.Result{}, ctx.Err()
		}
	}, nil
}

func (c *testRobot) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	time.Sleep(100 * time.Millisecond)
	now := c.now()
	return model.Reply{Answers: modeltest.Answers(request.Questions, map[string]string{"next_action": now.answer}, now.probability)}, nil
}
