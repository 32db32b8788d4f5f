package uplink

import (
	"fmt"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
)

func (c *testRobot) awaitState(want supervise.State) {
	c.t.Helper()
	for status, changed := c.Status(); status.State != want; status, changed = c.Status() {
		testkit.Await(c.t, changed)
	}
}

func (c *testRobot) awaitStopTopic() {
	if err := c.link.stops.Await(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
}

func TestAStopPassesAConnectionThatIsHeldUp(t *testing.T) {
	t.Parallel()
	console, c := servedRobot(t)
	console.do("go", supervise.Start, "climb")
	testkit.Await(t, c.lift.moving)
	c.awaitStopTopic()

	c.link.status.mu.Lock()
	console.Send(broker.Status.Of(name), `{"instance":"twin"}`) // its handler waits for that lock, and each command behind it
	for _, channel := range []broker.Channel{broker.Command, broker.Stop} {
		console.Send(channel.Of(name), `{"id":"halt","command":"stop"}`)
	}
	c.awaitState(supervise.Stopped)
	if last := c.link.lastStop.Load(); last != nil || c.link.unanswered.Load() != 0 {
		t.Error("the stop came as a command")
	}
	c.link.status.mu.Unlock()
	if ack := console.awaitAck("halt"); !ack.OK || c.lift.stops.Load() == 0 {
		t.Errorf("%+v, after %d stops", ack, c.lift.stops.Load())
	}
}

func TestAnythingOnTheStopTopicStopsButALateCopy(t *testing.T) {
	t.Parallel()
	console, c := servedRobot(t)
	c.awaitStopTopic()
	for i, payload := range []string{"", "stop", `{"command":"reset"}`, `{"id":7}`, string(make([]byte, 3*broker.MaxPayload))} {
		console.Send(broker.Stop.Of(name), payload)
		console.awaitStatus(func(status supervise.Status) bool { return status.State == supervise.Stopped })
		if ack := console.do(fmt.Sprint(i), supervise.Reset, ""); !ack.OK {
			t.Fatalf("%+v", ack)
		}
	}
	c.link.noteStop(supervise.Ack{ID: "halt", OK: true, Command: supervise.Stop})
	c.link.handleStop(broker.Message{Payload: []byte(`{"id":"halt"}`)})
	if status, _ := c.Status(); status.State != supervise.Idle {
		t.Errorf("the copy of an acknowledged stop left it %s", status.State)
	}
}

func TestAFloodOfRefusalsIsNoFloodOfAcks(t *testing.T) {
	t.Parallel()
	o, queued := newOutbox(), 0
	o.refusals.SetLimit(0) // as if it all came in an instant
	for range 20 * refusalBurst {
		if o.addAck(supervise.Ack{}) {
			queued++
		}
	}
	if queued != refusalBurst || !o.addAck(supervise.Ack{OK: true}) || !o.addAck(supervise.Ack{Command: supervise.Stop}) {
		t.Errorf("%d refusals were queued, or another ack was not", queued)
	}
}
