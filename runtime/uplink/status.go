package uplink

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"s1edge/runtime/broker"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

// ConnectionLost is the reason in a robot's will. It tells a robot that vanished
// from one that ended in good order.
const ConnectionLost ending.Reason = "connection_lost"

// A burst of changes goes out as it happens, and a flood is coalesced.
const statusesPerSecond, statusBurst = 10, 10

// A statusTopic keeps the robot's retained status true, whoever else writes there.
type statusTopic struct {
	supervisor *supervise.Supervisor
	instance   string
	notify     func(news string)
	wake       func()

	pace       *rate.Limiter
	published  []byte      // the sender's own
	stale      atomic.Bool // the broker no longer holds what was published
	lastEchoed chan struct{}

	mu            sync.Mutex
	duplicate     string // the instance of another robot under this name
	duplicateSeen time.Time
}

func newStatusTopic(supervisor *supervise.Supervisor, notify func(string), wake func()) *statusTopic {
	status, _ := supervisor.Status()
	return &statusTopic{
		supervisor: supervisor, instance: status.Instance, notify: notify, wake: wake,
		pace: rate.NewLimiter(statusesPerSecond, statusBurst), lastEchoed: make(chan struct{}, 1),
	}
}

func retained(status supervise.Status) broker.Message {
	payload, _ := json.Marshal(status) // its numbers have all been checked, so it encodes
	return broker.Message{Topic: broker.Status.Of(status.Robot), Payload: payload, Retained: true}
}

// will is fixed for the life of the process, so it leaves out all that can change.
func will(status supervise.Status) *broker.Message {
	return new(retained(supervise.Status{
		Robot: status.Robot, Instance: status.Instance, Simulated: status.Simulated, Version: status.Version, FileSHA256: status.FileSHA256,
		Gate: status.Gate, Tasks: status.Tasks, Goals: status.Goals, HeartbeatMS: status.HeartbeatMS,
		State: supervise.Offline, Reason: ConnectionLost, Detail: "the broker lost the robot, which may still be running",
	}))
}

func (t *statusTopic) invalidate() { t.stale.Store(true) }

// publish sends the status as it is now, unless the broker has that already.
func (t *statusTopic) publish(ctx context.Context, client *broker.Client) {
	time.Sleep(2 * time.Millisecond) // changes come in bursts, as at a stop, which needs the processor more
	status, _ := t.supervisor.Status()
	if !t.stale.Swap(false) && bytes.Equal(retained(status).Payload, t.published) || t.pace.Wait(ctx) != nil {
		return
	}
	status, _ = t.supervisor.Status()
	message := retained(status)
	if t.published = message.Payload; client.Publish(ctx, message) != nil {
		t.published = nil
	}
}

// publishLast sends a status with no token, and waits to hear it back: a broker
// that finds the socket closed drops what it has not read, and publishes the will.
func (t *statusTopic) publishLast(ctx context.Context, client *broker.Client) {
	status, _ := t.supervisor.Status()
	status.State, status.Token, status.Handoff, status.Pausing = supervise.Offline, "", nil, false
	select {
	case <-t.lastEchoed: // our own will, from some time ago
	default:
	}
	if client.Publish(ctx, retained(status)) == nil {
		select {
		case <-t.lastEchoed:
		case <-ctx.Done():
		}
	}
}

// handle answers only a status that is not live, and only with one that is, so two
// robots under one name cannot keep each other publishing.
func (t *statusTopic) handle(m broker.Message) {
	if m.Retained { // from before this connection, and about to be replaced
		return
	}
	var heard struct {
		Instance, Token string
		State           supervise.State
	}
	if json.Unmarshal(m.Payload, &heard) == nil && heard.Instance != "" && heard.State != supervise.Offline {
		if heard.Instance != t.instance {
			t.noteDuplicate(heard.Instance)
		}
		return
	}
	if heard.Instance == t.instance && heard.Token == "" {
		select {
		case t.lastEchoed <- struct{}{}:
		default:
		}
	}
	t.forgetDuplicate(func() bool { return t.duplicate == heard.Instance })
	if own, _ := t.supervisor.Status(); own.State != supervise.Offline {
		t.invalidate()
		t.wake()
	}
}

func (t *statusTopic) noteDuplicate(instance string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.duplicate == "" {
		own, _ := t.supervisor.Status()
		warning := fmt.Sprintf("another robot on this broker is also named %q, and both hear every command; give each its own `name:`", own.Robot)
		t.supervisor.Warn(warning)
		t.notify(warning)
	}
	t.duplicate, t.duplicateSeen = instance, time.Now()
}

// forgetSilentDuplicate relies on a live robot's publishing each new token.
func (t *statusTopic) forgetSilentDuplicate() {
	t.forgetDuplicate(func() bool { return time.Since(t.duplicateSeen) > supervise.TokenLife })
}

func (t *statusTopic) forgetDuplicate(gone func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.duplicate != "" && gone() {
		t.duplicate = ""
		t.supervisor.Warn("")
		t.notify("the other robot under this name is no longer heard")
	}
}
