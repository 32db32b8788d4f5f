package uplink

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/env"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
)

const name = "lift"

var (
	raise = env.Task{Name: "raise", Goal: "Go up.", Measured: true}
	// climb lasts until it is stopped.
	climb = env.Task{Name: "climb", Goal: "Keep going up.", Measured: true}
)

// A lift has one action, and counts its stops.
type lift struct {
	task   env.Task
	raised bool
	moving chan struct{}
	stops  atomic.Int64
}

var goUp = action.Action{Name: "go_up", Description: "Go up.", Risk: action.Write}

func (*lift) Describe() env.Description {
	return env.Description{Name: name, Actions: []action.Action{goUp}}
}

func (l *lift) Safety() env.Safety {
	return env.Safety{Targets: []stop.Target{{Name: "motor", Stop: func(context.Context) error { l.stops.Add(1); return nil }}}}
}

func (l *lift) Begin(_ context.Context, task env.Task) error {
	l.task, l.raised = task, false
	return nil
}

func (*lift) Enable(context.Context) error { return nil }

func (l *lift) Observe(context.Context) (env.Observation, error) {
	return env.Observation{Offers: action.Offers{goUp}, Done: l.raised}, nil
}

func (l *lift) Recheck(context.Context, action.Call) (env.Execute, error) {
	return func(ctx context.Context) (env.Result, error) {
		if l.task == climb {
			l.moving <- struct{}{}
			<-ctx.Done()
		}
		l.raised = true
		return env.Result{OK: true}, ctx.Err()
	}, nil
}

// A testRobot is a lift with its supervisor and its uplink.
type testRobot struct {
	*supervise.Supervisor
	t    *testing.T
	lift *lift
	link *Uplink
	news chan string
}

func newTestRobot(t *testing.T, url string, heartbeat time.Duration) *testRobot {
	t.Helper()
	c := &testRobot{t: t, lift: &lift{moving: make(chan struct{}, 1)}, news: make(chan string, 100)}
	policy := rules.Policy{func(action.Fields) (action.Call, bool) { return action.Call{Action: goUp.Name}, true }}
	c.Supervisor = supervise.New(supervise.Config{
		Env: c.lift, Tasks: []env.Task{raise, climb}, Heartbeat: heartbeat, Serve: true,
		Readings: func() env.Readings {
			return env.Readings{Readings: []env.Gauge{{Name: "height", Value: action.Number(3)}}}
		},
		Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{Env: c.lift, Task: task, Model: policy, Limits: loop.Limits{Deadline: brokertest.Patience}}}
		},
	})
	var err error
	if c.link, err = Connect(broker.Config{URL: url}, c.Supervisor, func(news string) { c.news <- news }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.link.Close)
	return c
}

// serve takes tasks until the test ends.
func (c *testRobot) serve() *testRobot {
	ended := make(chan struct{})
	go func() { c.Serve(c.t.Context()); close(ended) }()
	c.t.Cleanup(func() { <-ended })
	return c
}

// closeWithoutHurry returns only if Close has no need of its time limit.
func (c *testRobot) closeWithoutHurry() {
	c.t.Helper()
	c.link.grace = time.Hour
	closed := make(chan struct{})
	go func() { c.link.Close(); close(closed) }()
	testkit.Await(c.t, closed)
}

func (c *testRobot) awaitNews(opening string) {
	c.t.Helper()
	for heard := false; !heard; {
		heard = strings.HasPrefix(testkit.Await(c.t, c.news), opening)
	}
}

// servedRobot returns a console on a new broker, and a robot that it has seen come online.
func servedRobot(t *testing.T) (*console, *testRobot) {
	t.Helper()
	url := brokertest.Start(t).URL
	console, c := newConsole(t, url), newTestRobot(t, url, 0).serve()
	console.awaitStatus(online)
	return console, c
}

// A console is a supervisor that hears all of the robot's topics, in order.
type console struct {
	*brokertest.Peer
	t      *testing.T
	status supervise.Status // the latest
	events []string         // their types
}

func newConsole(t *testing.T, url string) *console {
	t.Helper()
	return &console{t: t, Peer: brokertest.Join(t, broker.Config{URL: url},
		broker.Status.Of(name), broker.Events.Of(name), broker.Ack.Of(name), broker.Readings.Of(name))}
}

func parse[T any](t *testing.T, m broker.Message) (parsed T) {
	t.Helper()
	if err := json.Unmarshal(m.Payload, &parsed); err != nil {
		t.Fatalf("%s on %s: %v", m.Payload, m.Topic, err)
	}
	return parsed
}

func (c *console) next(channel broker.Channel, match func(broker.Message) bool) broker.Message {
	c.t.Helper()
	return c.Next(func(m broker.Message) bool {
		switch {
		case m.Topic == broker.Status.Of(name) && len(m.Payload) > 0:
			c.status = parse[supervise.Status](c.t, m)
		case m.Topic == broker.Events.Of(name):
			c.events = append(c.events, parse[struct{ Type string }](c.t, m).Type)
		}
		return m.Topic == channel.Of(name) && match(m)
	})
}

func (c *console) awaitStatus(match func(supervise.Status) bool) {
	c.t.Helper()
	c.next(broker.Status, func(m broker.Message) bool { return len(m.Payload) > 0 && match(c.status) })
}

func (c *console) awaitAck(id string) supervise.Ack {
	c.t.Helper()
	return parse[supervise.Ack](c.t, c.next(broker.Ack, func(m broker.Message) bool { return parse[supervise.Ack](c.t, m).ID == id }))
}

// do sends a command with the latest token.
func (c *console) do(id string, verb supervise.Verb, task string) supervise.Ack {
	c.t.Helper()
	payload, _ := json.Marshal(supervise.Command{ID: id, Command: verb, Task: task, Token: c.status.Token})
	c.Send(broker.Command.Of(name), string(payload))
	return c.awaitAck(id)
}

func (c *console) retain(channel broker.Channel, payload string) {
	c.t.Helper()
	if err := c.Publish(c.t.Context(), broker.Message{Topic: channel.Of(name), Payload: []byte(payload), Retained: true}); err != nil {
		c.t.Fatal(err)
	}
}

// sync returns once the broker has taken all that the console has sent.
func (c *console) sync() {
	c.t.Helper()
	c.Send(broker.Ack.Of(name), `{"id":"sync"}`)
	c.awaitAck("sync")
}

func online(status supervise.Status) bool { return status.Token != "" }

// signedOff matches the last status, and a will too.
func signedOff(status supervise.Status) bool {
	return status.State == supervise.Offline && status.Token == ""
}
