package homeassistant

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/uplink"
)

const mainTopic = "homeassistant/device/lift/config"

// A lift has done every task as soon as it begins.
type lift struct {
	env.Environment
	*supervise.Supervisor
	link  *Link
	begun atomic.Int64
}

func (*lift) Describe() env.Description               { return env.Description{Name: "lift"} }
func (l *lift) Begin(context.Context, env.Task) error { l.begun.Add(1); return nil }
func (*lift) Enable(context.Context) error            { return nil }

func (*lift) Observe(context.Context) (env.Observation, error) {
	return env.Observation{Done: true}, nil
}

func (*lift) Safety() env.Safety {
	return env.Safety{Targets: []stop.Target{{Name: "motor", Stop: func(context.Context) error { return nil }}}}
}

func newLift(t *testing.T, heartbeat time.Duration, facts ...env.Gauge) *lift {
	l := new(lift)
	l.Supervisor = supervise.New(supervise.Config{
		Env: l, Tasks: []env.Task{{Name: "raise", Measured: true}, {Name: "drop", Measured: true}}, Serve: true, Heartbeat: heartbeat,
		Readings: func() env.Readings { return env.Readings{Facts: facts} },
		Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{Env: l, Task: task, Model: rules.Policy{}}}
		},
	})
	ended := make(chan struct{})
	go func() { l.Serve(t.Context()); close(ended) }()
	t.Cleanup(func() { <-ended })
	return l
}

func (l *lift) show(t *testing.T, url string, buttons ...string) *lift {
	var err error
	if l.link, err = connect(broker.Config{URL: url}, l.Supervisor, buttons, 10*time.Millisecond); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.link.Close)
	return l
}

// A home hears what Home Assistant would.
type home struct {
	*brokertest.Peer
	t *testing.T
}

func joinHome(t *testing.T, url string) home {
	return home{brokertest.Join(t, broker.Config{URL: as("homeassistant", url)}, "homeassistant/device/#", "s1edge/v1/+/home_assistant/+"), t}
}

func as(user, url string) string { return strings.Replace(url, "//", "//"+user+"@", 1) }

func shippedBroker(t *testing.T) *brokertest.Mosquitto {
	return brokertest.Start(t, "allow_anonymous true", "acl_file ../../boards/mosquitto/acl")
}

func (h home) await(topic, text string) broker.Message {
	h.t.Helper()
	return h.Next(func(m broker.Message) bool { return m.Topic == topic && strings.Contains(string(m.Payload), text) })
}

func (h home) awaitState(text string) { h.t.Helper(); h.await(stateChannel.Of("lift"), text) }

func (h home) discover(topic string) (d discovery) {
	h.t.Helper()
	if err := json.Unmarshal(h.await(topic, "").Payload, &d); err != nil {
		h.t.Fatal(err)
	}
	return d
}

func TestARobotIsOneDeviceThatCanBeStoppedUnderTheShippedACL(t *testing.T) {
	t.Parallel()
	url := shippedBroker(t).URL
	h, l := joinHome(t, url), newLift(t, 0, env.Gauge{Name: "floor", Value: action.Text("cellar")})
	link, err := uplink.Connect(broker.Config{URL: as("lift", url)}, l.Supervisor, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	l.show(t, as("lift", url))
	d := h.discover(mainTopic)
	want := []string{"detail", "fact_floor", "needs_person", "reason", "state", "stop", "task", "unconfirmed"}
	if got := slices.Sorted(maps.Keys(d.Components)); !slices.Equal(got, want) || d.Device.Name != "lift" {
		t.Errorf("%s has %q, want %q", d.Device.Name, got, want)
	}
	h.await(d.StateTopic, `"facts":{"floor":"cellar"}`)
	h.await(d.Availability, "online")
	h.Next(func(m broker.Message) bool {
		h.Send(d.Components["stop"].CommandTopic, "PRESS") // again and again, since the stop's connection may come last
		return strings.Contains(string(m.Payload), `"state":"stopped","reason":"operator"`) && strings.Contains(string(m.Payload), `"needs_person":true`)
	})
	l.link.Close()
	h.await(d.Availability, "offline")
}

func TestAPressStartsItsTaskOnceAndOnlyWhileItIsFresh(t *testing.T) {
	t.Parallel()
	url := shippedBroker(t).URL
	h, l, presses := joinHome(t, url), newLift(t, time.Hour), pressChannel.Of("lift")
	press := func(ticket string, age time.Duration, task string) string {
		return fmt.Sprint(ticket, " ", time.Now().Add(-age).Unix(), " ", task)
	}
	status, _ := l.Status()
	stored := broker.Message{Topic: presses, Payload: []byte(press(new(Link).ticket(status), 0, "raise")), Retained: true}
	if err := h.Publish(t.Context(), stored); err != nil {
		t.Fatal(err)
	}
	brokertest.Join(t, broker.Config{URL: as("lift", url)}, presses).Next(func(broker.Message) bool { return true })
	l.show(t, as("lift", url), "raise")
	if button := h.discover(mainTopic).Components["start_raise"]; button.CommandTopic != presses || button.Press != "raise" {
		t.Errorf("the button is %+v", button)
	}

	var shown state
	await := func(text string) {
		t.Helper()
		if err := json.Unmarshal(h.await(stateChannel.Of("lift"), text).Payload, &shown); err != nil {
			t.Fatal(err)
		}
	}
	try := func(payload, outcome string) { t.Helper(); h.Send(presses, payload); await(outcome) }
	await("refused: a retained command")
	early := shown.Ticket
	try(press(early, 0, "raise"), "heartbeat")
	l.HeartbeatFrom("test")
	try(press(early, 0, "raise"), "refused: the press was a repeat")
	try(press(shown.Ticket, time.Minute, "raise"), "refused: the press came late")
	try(press(shown.Ticket, 0, "drop"), "refused: that task has no button")
	try(press(shown.Ticket, -time.Minute, "raise"), "refused: the press came late")
	try("PRESS", "refused: that task has no button")

	beforeStop := shown.Ticket
	_ = l.Do(supervise.Command{Command: supervise.Stop})
	await(`"state":"stopped"`)
	duringStop := shown.Ticket
	try(press(beforeStop, 0, "raise"), "refused: the robot was stopped")
	status, _ = l.Status()
	if err := l.Do(supervise.Command{Command: supervise.Reset, Token: status.Token}); err != nil {
		t.Fatal(err)
	}
	try(press(beforeStop, 0, "raise"), "refused: the press was a repeat")
	try("", "refused: that task has no button")
	try(press(duringStop, 0, "raise"), "refused: the press was a repeat")
	if begun := l.begun.Load(); begun != 0 {
		t.Fatalf("%d tasks began", begun)
	}
	good := press(shown.Ticket, 0, "raise")
	try(good, `"state":"idle","reason":"environment_terminal"`)
	try(good, "refused: the press was a repeat")
	if begun := l.begun.Load(); begun != 1 {
		t.Errorf("%d tasks began, want one", begun)
	}
}

func TestDiscoveryIsRepeatedOnlyAfterARestart(t *testing.T) {
	t.Parallel()
	mosquitto := shippedBroker(t)
	h := joinHome(t, mosquitto.URL)
	newLift(t, 0).show(t, as("lift", mosquitto.URL))
	heard := map[string]int{}
	h.Next(func(m broker.Message) bool { heard[m.Topic]++; return heard[stateChannel.Of("lift")] == 4 })
	if heard[mainTopic] > 2 { // the first can be sent just before the news of its connection
		t.Errorf("discovery came %d times", heard[mainTopic])
	}
	h.Send(birthTopic, "online")
	h.discover(mainTopic)
	h.awaitState("idle")

	mosquitto.Restart()
	h = joinHome(t, mosquitto.URL)
	h.Send(birthTopic, "online")
	h.discover(mainTopic)
	h.await(availabilityChannel.Of("lift"), "online")
}

func TestALostConnectionLeavesTheRobotUnavailable(t *testing.T) {
	t.Parallel()
	mosquitto := shippedBroker(t)
	h := joinHome(t, mosquitto.URL)
	relay, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	newLift(t, 0).show(t, "mqtt://lift@"+relay.Addr().String())
	robot, err := relay.Accept()
	relay.Close()
	hub, hubErr := net.Dial("tcp", strings.TrimPrefix(mosquitto.URL, "mqtt://"))
	if err != nil || hubErr != nil {
		t.Fatal(err, hubErr)
	}
	go io.Copy(robot, hub) //nolint:errcheck // it ends when the test cuts the line
	go io.Copy(hub, robot) //nolint:errcheck // likewise
	h.await(availabilityChannel.Of("lift"), "online")
	hub.Close()
	robot.Close()
	h.await(availabilityChannel.Of("lift"), "offline")
	if m := joinHome(t, mosquitto.URL).Next(func(broker.Message) bool { return true }); string(m.Payload) != "offline" {
		t.Errorf("a late Home Assistant finds %s on %s", m.Payload, m.Topic)
	}
}

// This broker hangs up on the discovery message for its size, as others do on a topic that their ACL denies.
func TestRefusedDiscoveryCostsSupervisionNothing(t *testing.T) {
	t.Parallel()
	url := brokertest.Start(t, "allow_anonymous true", "max_packet_size 1200").URL
	h, l := joinHome(t, url), newLift(t, 0)
	news := make(chan string, 100)
	link, err := uplink.Connect(broker.Config{URL: url}, l.Supervisor, func(text string) { news <- text })
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	<-news
	l.show(t, url)
	for range 2 {
		h.await(availabilityChannel.Of("lift"), "offline")
	}
	operator := brokertest.Join(t, broker.Config{URL: url}, broker.Ack.Of("lift"))
	operator.Send(broker.Command.Of("lift"), `{"id":"halt","command":"stop"}`)
	if ack := operator.Next(func(broker.Message) bool { return true }); !strings.Contains(string(ack.Payload), `"ok":true`) || len(news) > 0 {
		t.Errorf("the ack is %s, and the uplink's connection changed %d times", ack.Payload, len(news))
	}
}

func TestNamesStayTextAndNeverCollide(t *testing.T) {
	t.Parallel()
	names := []string{"a b", "a_b", "a.b", "A_b", "a/b", "+", "", "a\n", "é", "') }}{{ 6 * 7 }}", idOf("a b"), strings.Repeat("a", 300), strings.Repeat("a", 301)}
	var gauges []env.Gauge
	for _, name := range names {
		gauges = append(gauges, env.Gauge{Name: name, Value: action.Text(strings.Repeat("é", 256))})
	}
	url := brokertest.Start(t).URL
	h := joinHome(t, url)
	newLift(t, 0, gauges...).show(t, url)
	harmless, ids := regexp.MustCompile(`^\{\{ value_json\.facts\.get\('[\w-]+'\) \}\}$`), map[string]bool{}
	for key, c := range h.discover(mainTopic).Components {
		if strings.HasPrefix(key, "fact_") && harmless.MatchString(c.Template) {
			ids[c.UniqueID] = true
		}
	}
	if len(ids) != len(names) {
		t.Errorf("%d names have %d harmless entities", len(names), len(ids))
	}
	h.awaitState(`"a_b":"` + strings.Repeat("é", 254) + `…"`)
}
