package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

// A relayKind is one firmware's topics.
type relayKind struct {
	mark      string // of its example in the manual
	filters   []string
	available map[string]string
	take      func(r *relay, topic, payload string)
}

var tasmota = relayKind{"cmnd/pump", []string{"cmnd/pump/#"}, map[string]string{"tele/pump/LWT": "Online"}, func(r *relay, topic, payload string) {
	if topic == "cmnd/pump/PulseTime1" {
		if payload != "" {
			r.timer = payload
		}
		r.say("stat/pump/RESULT", `{"PulseTime1":{"Set":`+r.timer+`,"Remaining":0}}`, false)
		return
	}
	r.set(payload) // it answers every command, and an empty one only asks
	r.say("stat/pump/RESULT", `{"POWER":"`+r.state+`"}`, false)
	r.say("stat/pump/POWER", r.state, false)
}}

var esphome = relayKind{"pump/ask}", []string{"pump/switch/relay/command", "pump/ask"}, map[string]string{"pump/status": "online"}, func(r *relay, topic, payload string) {
	if topic == "pump/ask" || r.set(payload) {
		r.say("pump/switch/relay/state", r.state, topic != "pump/ask")
	}
}}

var zigbee = relayKind{"zigbee2mqtt/pump/set", []string{"zigbee2mqtt/pump/set", "zigbee2mqtt/pump/get"},
	map[string]string{"zigbee2mqtt/pump/availability": `{"state":"online"}`, "zigbee2mqtt/bridge/state": `{"state":"online"}`},
	func(r *relay, topic, payload string) {
		var command struct {
			State  string
			OnTime int `json:"on_time"`
		}
		if json.Unmarshal([]byte(payload), &command) != nil {
			return
		} else if command.OnTime > 0 {
			r.timer = fmt.Sprint(command.OnTime)
		}
		if r.say("zigbee2mqtt/pump", `{"linkquality":90}`, false); strings.HasSuffix(topic, "/get") || r.set(command.State) {
			r.say("zigbee2mqtt/pump", `{"state":"`+r.state+`"}`, false)
		}
	}}

// example returns its robot file from the manual.
func (k relayKind) example(t *testing.T) string {
	for _, block := range regexp.MustCompile("(?s)```yaml\n(devices:.*?)```").FindAllStringSubmatch(rig.ReadSource(t, "docs/mqtt-driver.md"), -1) {
		if strings.Contains(block[1], k.mark) {
			return "name: greenhouse\n" + block[1]
		}
	}
	t.Fatalf("the manual has no example with %s", k.mark)
	return ""
}

// A relay is a scripted device on a real broker.
type relay struct {
	t       *testing.T
	client  *broker.Client
	changes chan string

	mu           sync.Mutex
	state, timer string
	stuck        bool
	starts       int // the commands to switch on that it has had
}

func newRelay(t *testing.T, kind relayKind, config broker.Config) *relay {
	r := &relay{t: t, state: "OFF", timer: "0", changes: make(chan string, 100)}
	online := make(chan struct{}, 100)
	session := broker.Session{Role: "relay", Subscriptions: map[string]func(broker.Message){}, Changed: func(lost error) {
		r.with(func() {
			for topic, payload := range kind.available {
				if lost == nil {
					r.say(topic, payload, true)
					online <- struct{}{}
				}
			}
		})
	}}
	for _, filter := range kind.filters {
		session.Subscriptions[filter] = func(m broker.Message) {
			if m.Retained {
				t.Errorf("%s was retained", m.Topic)
			}
			r.with(func() { kind.take(r, m.Topic, string(m.Payload)) })
		}
	}
	r.with(func() { r.client = rig.Must(broker.Connect(config, session)) })
	t.Cleanup(r.client.Close)
	rig.Await(t, "the relay to connect", online)
	return r
}

func (r *relay) with(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	work()
}

func (r *relay) say(topic, payload string, retained bool) {
	_ = r.client.Publish(r.t.Context(), broker.Message{Topic: topic, Payload: []byte(payload), Retained: retained}) // the broker may be away
}

// set reports whether the state has changed.
func (r *relay) set(state string) bool {
	if state == "ON" {
		r.starts++
	}
	if state == "" || state == r.state || r.stuck {
		return false
	}
	r.state = state
	r.changes <- state
	return true
}

func (r *relay) await(states ...string) {
	r.t.Helper()
	for _, want := range states {
		if got := rig.Await(r.t, "the relay to go "+want, r.changes); got != want {
			r.t.Fatalf("the relay went %s, want %s", got, want)
		}
	}
}

func (r *relay) want(state string, starts int) {
	r.t.Helper()
	r.with(func() {
		if r.state != state || r.starts != starts {
			r.t.Errorf("the relay is %s after %d starts, want %s after %d", r.state, r.starts, state, starts)
		}
	})
}

// A relayFixture is the manual's example for a relay, as pump.yaml, with its broker.
type relayFixture struct {
	*rig.Workspace
	*relay
	broker *brokertest.Mosquitto
}

// relayTask never ends by itself before the pump's time is up.
const relayTask = "tasks: {water: {goal: Water the bed., rules: [{do: water}]}}\nmodel: {deadline: 1m}\nsentinel: {heartbeat: 5s}\n"

func newRelayFixture(t *testing.T, kind relayKind, edits ...rig.Edit) *relayFixture {
	f := &relayFixture{Workspace: rig.New(t), broker: brokertest.Start(t)}
	f.relay = newRelay(t, kind, broker.Config{URL: f.broker.URL})
	f.Write("pump.yaml", kind.example(t)+relayTask+"supervisor: {broker: "+f.broker.URL+"}\n")
	f.Edit("pump.yaml", edits...)
	return f
}

// having matches a message with each of these texts in it.
func having(parts ...string) func(broker.Message) bool {
	return func(m broker.Message) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(m.Payload), part) })
	}
}
