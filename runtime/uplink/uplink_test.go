package uplink

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/loop"
	"s1edge/runtime/supervise"
)

func TestAnAckFollowsTheStatusThatItsCommandLedTo(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	newTestRobot(t, url, 0).serve()
	console := newConsole(t, url)
	console.awaitStatus(online)
	for round := range statusBurst { // so that the later ones are paced
		for _, step := range []struct {
			verb supervise.Verb
			then supervise.State
		}{{supervise.Stop, supervise.Stopped}, {supervise.Reset, supervise.Idle}} {
			if ack := console.do(fmt.Sprint(step.verb, round), step.verb, ""); !ack.OK || console.status.State != step.then {
				t.Fatalf("%s: %+v came while the status said %s", step.verb, ack, console.status.State)
			}
		}
	}
}

func TestReadingsArePublished(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	newTestRobot(t, url, 0).serve()
	m := newConsole(t, url).next(broker.Readings, func(broker.Message) bool { return true })
	if got := parse[env.Readings](t, m).Readings; len(got) != 1 || got[0].Name != "height" || m.Retained {
		t.Errorf("the readings are %s, and retained is %t", m.Payload, m.Retained)
	}
}

func TestARunThatEndsBeforeTheConnectionIsUpIsPublishedWhole(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	console := newConsole(t, mosquitto.URL)
	mosquitto.Freeze()
	c := newTestRobot(t, mosquitto.URL, 0)
	c.RunOnce(t.Context(), raise)
	mosquitto.Thaw()
	c.closeWithoutHurry()

	console.awaitStatus(signedOff)
	if want := []string{"header", "decision", "result", "stop", "end"}; !slices.Equal(console.events, want) {
		t.Errorf("the events are %v, want %v", console.events, want)
	}
	late := newConsole(t, mosquitto.URL)
	if late.awaitStatus(signedOff); late.status.Reason != ending.EnvironmentTerminal {
		t.Errorf("the status that is kept is %+v, want how the run ended", late.status)
	}
}

func TestTheStopThatEndsARunIsAcknowledged(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	console, c := newConsole(t, url), newTestRobot(t, url, 0)
	c.awaitNews("connected")
	var sending sync.WaitGroup
	defer sending.Wait() // the whole run can end before Send has returned
	sending.Go(func() {
		<-c.lift.moving
		console.Send(broker.Command.Of(name), `{"id":"halt","command":"stop"}`)
	})
	c.RunOnce(t.Context(), climb)
	c.closeWithoutHurry()
	if ack := console.awaitAck("halt"); !ack.OK {
		t.Errorf("the ack is %+v", ack)
	}
	if console.awaitStatus(signedOff); console.status.Reason != ending.Operator {
		t.Errorf("the last status is %+v", console.status)
	}
}

func TestAnAbsentBrokerHoldsUpNothing(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	mosquitto.Kill()
	c := newTestRobot(t, mosquitto.URL, 0)
	c.awaitNews("not connected to " + mosquitto.URL)
	if end := c.RunOnce(t.Context(), raise).End; end.Status != ending.Completed {
		t.Errorf("the run ended %+v", end)
	}
	c.closeWithoutHurry()
}

func TestAFrozenBrokerHoldsUpNoRunAndNoStop(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	c := newTestRobot(t, mosquitto.URL, 0)
	c.awaitNews("connected")
	mosquitto.Freeze()
	line := make([]byte, 1<<20)
	for range 2 * maxEvents { // more than the socket and the queue hold
		c.link.outbox.addEvent(line)
	}
	outcomes := make(chan loop.Outcome)
	go func() { outcomes <- c.RunOnce(t.Context(), climb) }()
	testkit.Await(t, c.lift.moving)
	if err := c.Do(supervise.Command{Command: supervise.Stop}); err != nil {
		t.Error(err)
	}
	if outcome := testkit.Await(t, outcomes); outcome.End.Reason != ending.Operator || !outcome.Stop.Confirmed {
		t.Errorf("the run ended %+v", outcome.End)
	}
	closed := make(chan struct{})
	go func() { c.link.Close(); close(closed) }()
	testkit.Await(t, closed)
}

func TestAStoppedRobotReturnsStoppedToARestartedBroker(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	c := newTestRobot(t, mosquitto.URL, 0).serve()
	c.awaitNews("connected")
	c.Stop(ending.Because(ending.Interlock, "the door is open"))()
	mosquitto.Restart()
	c.awaitNews("not connected")
	c.awaitNews("connected")

	console := newConsole(t, mosquitto.URL)
	if console.awaitStatus(online); console.status.State != supervise.Stopped || console.status.Reason != ending.Interlock {
		t.Errorf("the status is %+v", console.status)
	}
	if ack := console.do("1", supervise.Reset, ""); !ack.OK {
		t.Errorf("the ack is %+v", ack)
	}
}

func TestRetainedHeartbeatsAndCommandsDoNotCount(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	console := newConsole(t, url)
	console.retain(broker.Heartbeat, "old")
	console.retain(broker.Command, `{"id":"old","command":"start"}`)
	console.sync()
	c := newTestRobot(t, url, time.Hour).serve()
	if ack := console.awaitAck("old"); ack.OK || !strings.Contains(ack.Error, "retained") {
		t.Errorf("a retained start got %+v", ack)
	}
	status, _ := c.Status()
	console.status.Token = status.Token
	if ack := console.do("1", supervise.Start, "raise"); ack.OK || !strings.Contains(ack.Error, "heartbeat") {
		t.Errorf("with a retained heartbeat, start got %+v", ack)
	}
	console.Send(broker.Heartbeat.Of(name), "here")
	if ack := console.do("2", supervise.Start, "raise"); !ack.OK {
		t.Errorf("with a live heartbeat, start got %+v", ack)
	}
}

func TestAFloodOfBadCommandsLosesNoStop(t *testing.T) {
	t.Parallel()
	// With no limit in the broker, whatever is lost is lost by the robot.
	url := brokertest.Start(t, "allow_anonymous true", "max_queued_messages 0").URL
	console, c := newConsole(t, url), newTestRobot(t, url, 0).serve()
	console.awaitStatus(online)
	console.do("go", supervise.Start, "climb")
	testkit.Await(t, c.lift.moving)

	bad := []string{`not JSON`, `{"command":"dance"}`, `{"command":"abort","token":"stale"}`, `{"command":"start","taks":"raise"}`}
	flood := func() {
		for i := range 16 * maxAcks {
			console.Send(broker.Command.Of(name), bad[i%len(bad)])
		}
	}
	flood()
	console.Send(broker.Command.Of(name), `{"id":"halt","command":"stop"}`)
	flood()
	if ack := console.awaitAck("halt"); !ack.OK || c.lift.stops.Load() == 0 || console.status.State != supervise.Stopped {
		t.Errorf("the ack is %+v, after %d stops, and the state %s", ack, c.lift.stops.Load(), console.status.State)
	}
}

func TestAFullOutboxKeepsAStopsAckAndTheNewestOfTheRest(t *testing.T) {
	t.Parallel()
	const flood = 2 * maxStopAcks
	o, halt := newOutbox(), supervise.Ack{ID: "halt", Command: supervise.Stop}
	for i := range flood {
		if i == maxAcks {
			o.addAck(halt)
		}
		o.addAck(supervise.Ack{ID: fmt.Sprint(i), OK: true})
		o.addEvent(fmt.Append(nil, i))
	}
	acks, events, last := o.takeAcks(), o.events.take(flood), fmt.Sprint(flood-1)
	if len(acks) != 1+maxAcks || acks[0] != halt || acks[maxAcks].ID != last {
		t.Errorf("the acks are %v", acks)
	}
	if len(events) != maxEvents || string(events[maxEvents-1]) != last {
		t.Errorf("the events are %s", events)
	}
}

func TestAFalseStatusIsCorrected(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	console, c := newConsole(t, url), newTestRobot(t, url, 0)
	own, _ := c.Status() // it does not serve, so no new token comes to correct it by chance
	live := func(status supervise.Status) bool { return status.Token == own.Token }
	console.awaitStatus(live)
	for _, payload := range []string{string(will(own).Payload), `{"instance":"earlier","state":"offline"}`, ""} {
		console.retain(broker.Status, payload)
		console.next(broker.Status, func(m broker.Message) bool { return string(m.Payload) == payload })
		console.awaitStatus(live)
	}
	if status, _ := c.Status(); status.Warning != "" {
		t.Errorf("a will was taken for a robot: %s", status.Warning)
	}
}

func TestAStoredStatusIsNoTwin(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	console := newConsole(t, url)
	console.retain(broker.Status, `{"instance":"earlier","state":"running"}`)
	console.sync()
	newTestRobot(t, url, 0).serve()
	console.awaitStatus(online)
	if console.do("1", supervise.Stop, ""); console.status.Warning != "" {
		t.Errorf("the warning is %q", console.status.Warning)
	}
}

func TestTwoRobotsUnderOneName(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t).URL
	console, first := newConsole(t, url), newTestRobot(t, url, 0)
	first.awaitNews("connected")
	second := newTestRobot(t, url, 0)
	for _, c := range []*testRobot{first, second} {
		c.awaitNews(`another robot on this broker is also named "lift"`)
	}
	warned := map[string]int{} // statuses, by instance
	count := func(m broker.Message) {
		if m.Topic == broker.Status.Of(name) {
			if status := parse[supervise.Status](t, m); status.Warning != "" {
				warned[status.Instance]++
			}
		}
	}
	console.Next(func(m broker.Message) bool { count(m); return len(warned) == 2 })
	for range 2 * 5 { // round trips, in which a storm would show
		console.Send(broker.Command.Of(name), "{}")
		for range 2 {
			console.Next(func(m broker.Message) bool { count(m); return m.Topic == broker.Ack.Of(name) })
		}
	}
	for instance, statuses := range warned {
		if statuses != 1 {
			t.Errorf("%s published its warning %d times", instance, statuses)
		}
	}

	second.link.Close()
	first.awaitNews("the other robot")
	own, _ := first.Status()
	console.awaitStatus(func(status supervise.Status) bool { return status.Instance == own.Instance && status.Warning == "" })
}
