// Package homeassistant shows a robot in Home Assistant, through MQTT discovery. It has a connection of
// its own, so that a broker which hangs up over a discovery message takes nothing from supervision.
package homeassistant

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

const (
	birthTopic = "homeassistant/status"

	// Facts are looked at once in a period. A state is repeated, which the recorder ignores,
	// so that it can expire where no will is published, as when the broker dies with the robot.
	period, periodsPerRepeat = time.Second, 5
	expirySeconds            = 15

	// grace is the longest that the last messages hold up the robot's exit.
	grace = 500 * time.Millisecond
)

// A Link is one robot's presence in Home Assistant.
type Link struct {
	supervisor *supervise.Supervisor
	robot      string
	tasks      []string // those that have a button
	client     *broker.Client
	forgotten  atomic.Bool // Home Assistant or the broker has started anew
	presses    atomic.Int64
	lastPress  atomic.Pointer[string]

	// The sender's own.
	facts     facts
	press     *string
	published map[string][]byte // by topic

	cancel context.CancelFunc
	ended  chan struct{}
}

// Connect connects in the background, and fails only on a bad config. Each of tasks gets a button that starts it.
// The STOP button needs an uplink, since it publishes on the robot's stop topic.
func Connect(config broker.Config, supervisor *supervise.Supervisor, tasks []string) (*Link, error) {
	return connect(config, supervisor, tasks, period)
}

func connect(config broker.Config, supervisor *supervise.Supervisor, tasks []string, period time.Duration) (*Link, error) {
	status, _ := supervisor.Status()
	l := &Link{supervisor: supervisor, robot: status.Robot, facts: facts{}, published: map[string][]byte{}, ended: make(chan struct{})}
	if status.Serving {
		l.tasks = tasks
	}
	var err error
	l.client, err = broker.Connect(config, broker.Session{
		Role: "home-assistant", Will: new(l.availability("offline")),
		Changed:       func(error) { l.forgotten.Store(true) },
		Subscriptions: map[string]func(broker.Message){birthTopic: l.handleBirth, pressChannel.Of(l.robot): l.handlePress},
		Optional:      []string{birthTopic, pressChannel.Of(l.robot)},
	})
	if err != nil {
		return nil, err
	}
	var ctx context.Context
	ctx, l.cancel = context.WithCancel(context.Background())
	go l.send(ctx, period)
	return l, nil
}

// Close says how the robot ended, and makes its entities unavailable.
func (l *Link) Close() {
	l.cancel()
	<-l.ended
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	status, _ := l.supervisor.Status()
	l.publishChanged(ctx, stateChannel.Of(l.robot), l.state(status))
	_ = l.client.Publish(ctx, l.availability("offline")) // if the connection is lost, the will says so
	l.client.Close()
}

func (l *Link) handleBirth(m broker.Message) {
	if string(m.Payload) == "online" {
		l.forgotten.Store(true)
	}
}

// availability is all that is retained, so neither a device nor its state outlives the robot on the broker.
func (l *Link) availability(word string) broker.Message {
	return broker.Message{Topic: availabilityChannel.Of(l.robot), Payload: []byte(word), Retained: true}
}

func (l *Link) send(ctx context.Context, period time.Duration) {
	defer close(l.ended)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	pace := rate.NewLimiter(10, 10)
	// A stream of discovery messages, as over a link that keeps dropping, would hold up Home Assistant's start.
	rediscovery := rate.NewLimiter(rate.Every(10*time.Second), 5)
	for ticked, untilRepeat := true, 0; l.client.Await(ctx) == nil && pace.Wait(ctx) == nil; {
		repeat := false
		if ticked {
			if l.forgotten.Load() && rediscovery.Allow() {
				l.forgotten.Store(false)
				clear(l.published)
			}
			l.facts.update(l.supervisor.Readings().Facts, time.Now())
			l.press = l.lastPress.Load()
			if untilRepeat--; untilRepeat <= 0 {
				repeat, untilRepeat = true, periodsPerRepeat
			}
		}
		status, changed := l.supervisor.Status()
		if ticked && l.publishChanged(ctx, discoveryTopic(l.robot), l.describe(status)) {
			repeat, untilRepeat = true, 2 // again soon, since new entities take a moment to subscribe
		}
		if repeat {
			delete(l.published, stateChannel.Of(l.robot))
		}
		l.publishChanged(ctx, stateChannel.Of(l.robot), l.state(status))
		if repeat { // after the state, so that an old one is never shown; and often, since an earlier process's will can come late
			_ = l.client.Publish(ctx, l.availability("online"))
		}
		select {
		case <-ticker.C:
			ticked = true
		case <-changed:
			ticked = false
		case <-ctx.Done():
		}
	}
}

// publishChanged reports whether the message was news, and went out.
func (l *Link) publishChanged(ctx context.Context, topic string, payload []byte) bool {
	if bytes.Equal(payload, l.published[topic]) || l.client.Publish(ctx, broker.Message{Topic: topic, Payload: payload}) != nil {
		return false
	}
	l.published[topic] = payload
	return true
}
