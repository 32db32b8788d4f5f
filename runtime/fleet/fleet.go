// Package fleet is the supervisor's side of MQTT: it follows the robots on a
// broker, and commands them. What robots say is passed on as it came, so whoever
// shows it must keep it text.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"

	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/supervise"
	"s1edge/runtime/uplink"
)

// Follow says what a Fleet listens to. Any field may be left out. The functions
// must not block; Status, Event and Readings are called one at a time, in the
// order of arrival.
type Follow struct {
	Only string // one robot's name, in place of all
	// Roster is a folder that keeps the names of the robots that were seen. With
	// it, one that the broker has forgotten is lost, and not unknown, after a restart.
	Roster string
	// Trouble is told why the roster cannot be read or written.
	Trouble func(error)

	// Link is told nil when the broker is reached, and otherwise why it is not.
	Link func(error)
	// Status is told of each status, when a robot that was not live is heard, and
	// when one that was is cut off with the broker.
	Status func(Robot)
	// Event is told of each line of a trace, which is JSON.
	Event func(robot string, line []byte)
	// Readings is told of readings. They also show sooner that a robot is live.
	Readings func(robot string, readings env.Readings)
}

// A Fleet is a supervisor's connection. Any goroutine may use it.
type Fleet struct {
	client *broker.Client
	follow Follow
	roster *roster
	id     string // in its heartbeats

	notifying sync.Mutex // held from a change until follow has been told of it

	mu      sync.Mutex
	robots  map[string]Robot
	whole   map[string]uplink.WholeReadings // the last of each robot that is known
	changed chan struct{}
	awaited map[ackKey]chan supervise.Ack
}

// Connect connects in the background, and fails only on a bad config or name.
func Connect(config broker.Config, follow Follow) (*Fleet, error) {
	if follow.Only != "" {
		if err := CheckName(follow.Only); err != nil {
			return nil, err
		}
	}
	if follow.Status == nil {
		follow.Status = func(Robot) {}
	}
	f := &Fleet{
		follow: follow, roster: newRoster(), id: rand.Text(),
		robots: map[string]Robot{}, whole: map[string]uplink.WholeReadings{}, changed: make(chan struct{}), awaited: map[ackKey]chan supervise.Ack{},
	}
	whom := cmp.Or(follow.Only, broker.AnyRobot)
	subscriptions := map[string]func(broker.Message){broker.Status.Of(whom): f.handleStatus, broker.Ack.Of(whom): f.handleAck}
	if follow.Event != nil {
		subscriptions[broker.Events.Of(whom)] = f.handleEvent
	}
	if follow.Readings != nil {
		subscriptions[broker.Readings.Of(whom)] = f.handleReadings
		subscriptions[broker.Updates.Of(whom)] = f.handleUpdate
	}
	session := broker.Session{Role: "supervisor", Subscriptions: subscriptions, Changed: f.linkChanged}
	session.Optional = []string{broker.Updates.Of(whom)} // an ACL that lacks it must not keep a stop from being sent
	var err error
	if f.client, err = broker.Connect(config, session); err != nil {
		return nil, err
	}
	go f.keepRoster()
	return f, nil
}

// Await returns nil once the broker is reached, or why not when ctx is done.
func (f *Fleet) Await(ctx context.Context) error { return f.client.Await(ctx) }

// Close disconnects.
func (f *Fleet) Close() {
	f.client.Close()
	f.roster.close()
}

func (f *Fleet) handleEvent(m broker.Message) {
	if !m.Retained && json.Valid(m.Payload) {
		f.follow.Event(broker.RobotOf(m.Topic), m.Payload)
	}
}

func (f *Fleet) handleReadings(m broker.Message) {
	var whole uplink.WholeReadings
	name := broker.RobotOf(m.Topic)
	if m.Retained || jsonlimit.Unmarshal(m.Payload, &whole) != nil {
		return
	}
	f.mu.Lock()
	if _, known := f.robots[name]; known {
		f.whole[name] = whole
	}
	f.mu.Unlock()
	f.noteAlive(name)
	f.follow.Readings(name, whole.Readings)
}

// handleUpdate renews nothing if the readings that it is of were missed.
func (f *Fleet) handleUpdate(m broker.Message) {
	var update uplink.Update
	name := broker.RobotOf(m.Topic)
	if m.Retained || jsonlimit.Unmarshal(m.Payload, &update) != nil {
		return
	}
	f.noteAlive(name)
	f.mu.Lock()
	whole := f.whole[name]
	f.mu.Unlock()
	if readings, ok := whole.Apply(update); ok {
		f.follow.Readings(name, readings)
	}
}
