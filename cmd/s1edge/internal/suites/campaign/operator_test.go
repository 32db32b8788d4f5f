package campaign

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/supervise"
)

const (
	servedName = "robot" // after its file
	// resendPeriod is how often a heartbeat is sent, and a command that has had no effect.
	resendPeriod = 200 * time.Millisecond
)

// An operator commands a served robot over a broker that may lose any message.
type operator struct {
	t       *testing.T
	url     string
	client  atomic.Pointer[broker.Client]
	changed chan struct{}
	stale   []supervise.Command // made for states that have passed

	mu     sync.Mutex
	latest supervise.Status
	acks   map[string][]supervise.Ack // by id
}

func newOperator(t *testing.T, url string) *operator {
	o := &operator{t: t, url: url, changed: make(chan struct{}, 1), acks: map[string][]supervise.Ack{}}
	o.connect()
	go o.beat(t.Context())
	return o
}

// connect does not wait out a client's pause between retries, so it is usually
// back before the robot, and can leave a retained command for it.
func (o *operator) connect() {
	if old := o.client.Load(); old != nil {
		old.Close()
	}
	o.note(func() { o.latest = supervise.Status{} })
	client, err := broker.Connect(broker.Config{URL: o.url}, broker.Session{Role: "test", Subscriptions: map[string]func(broker.Message){
		broker.Status.Of(servedName): func(m broker.Message) {
			var status supervise.Status
			o.decode(m, &status)
			o.note(func() { o.latest = status })
		},
		broker.Ack.Of(servedName): func(m broker.Message) {
			var ack supervise.Ack
			o.decode(m, &ack)
			o.note(func() { o.acks[ack.ID] = append(o.acks[ack.ID], ack) })
		},
	}})
	rig.Check(o.t, err)
	o.t.Cleanup(client.Close)
	o.client.Store(client)
	ctx, cancel := context.WithTimeout(o.t.Context(), brokertest.Patience)
	defer cancel()
	rig.Check(o.t, client.Await(ctx))
}

func (o *operator) decode(m broker.Message, into any) {
	if err := json.Unmarshal(m.Payload, into); err != nil {
		o.t.Errorf("%s: %v", m.Payload, err)
	}
}

func (o *operator) note(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.wake()
}

func (o *operator) wake() {
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

func (o *operator) status() supervise.Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.latest
}

func (o *operator) acksOf(id string) []supervise.Ack {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.acks[id]
}

func (o *operator) beat(ctx context.Context) {
	for ticks := time.Tick(resendPeriod); ctx.Err() == nil; <-ticks {
		_ = o.client.Load().Publish(ctx, broker.Message{Topic: broker.Heartbeat.Of(servedName), Payload: []byte("here")}) // the broker may be away
	}
}

func (o *operator) send(command supervise.Command, retained bool) {
	payload, _ := json.Marshal(command) // a command always encodes
	// Only an ack shows that it arrived.
	_ = o.client.Load().Publish(o.t.Context(), broker.Message{Topic: broker.Command.Of(servedName), Payload: payload, Retained: retained})
}

// retryUntil calls try now and at every resendPeriod, until done.
func (o *operator) retryUntil(what string, try func(), done func() bool) {
	o.t.Helper()
	ticks, timeout := time.Tick(resendPeriod), time.After(brokertest.Patience)
	for try(); !done(); {
		select {
		case <-o.changed:
		case <-ticks:
			try()
		case <-timeout:
			o.t.Fatalf("gave up waiting for %s; the status is %+v", what, o.status())
		}
	}
}

func (o *operator) await(what string, done func(supervise.Status) bool) {
	o.t.Helper()
	o.retryUntil(what, func() {}, func() bool { return done(o.status()) })
}

// withToken makes a command for the robot as it was last seen.
func withToken(command supervise.Command, seen supervise.Status) supervise.Command {
	command.ID, command.Token = rand.Text(), seen.Token
	return command
}

// sendUntilStateChanges sends a command until the robot has left the state and step that it is
// for. Every try is then stale.
func (o *operator) sendUntilStateChanges(command supervise.Command, from supervise.Status) {
	o.t.Helper()
	still := func(now supervise.Status) bool {
		return now.State == from.State && now.Step == from.Step && now.Run == from.Run
	}
	o.retryUntil(string(command.Command), func() {
		if now := o.status(); still(now) {
			o.stale = append(o.stale, withToken(command, now))
			o.send(o.stale[len(o.stale)-1], false)
		}
	}, func() bool { now := o.status(); return !still(now) && now.State != supervise.Offline })
}

// sendUntilTaken sends a command that may be repeated, until the robot has taken it.
func (o *operator) sendUntilTaken(verb supervise.Verb) {
	o.t.Helper()
	var ids []string
	o.retryUntil(string(verb), func() {
		command := withToken(supervise.Command{Command: verb}, o.status())
		ids = append(ids, command.ID)
		o.send(command, false)
	}, func() bool { return slices.ContainsFunc(ids, func(id string) bool { return o.taken(id) > 0 }) })
}

// sendUntilAcked sends a command as it is, until the robot has answered once more.
func (o *operator) sendUntilAcked(command supervise.Command, retained bool) {
	o.t.Helper()
	before := len(o.acksOf(command.ID))
	o.retryUntil("the ack of a replay", func() { o.send(command, retained) }, func() bool { return len(o.acksOf(command.ID)) > before })
}

// taken counts the times that the robot has accepted an id.
func (o *operator) taken(id string) (times int) {
	for _, ack := range o.acksOf(id) {
		if ack.OK {
			times++
		}
	}
	return times
}
