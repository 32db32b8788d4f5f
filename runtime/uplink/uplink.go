// Package uplink puts a robot's supervisor on an MQTT broker. Whatever the robot
// has to say waits in a bounded queue, so a slow, frozen or absent broker costs
// messages and never time.
package uplink

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

// An Uplink is one robot's connection.
type Uplink struct {
	supervisor *supervise.Supervisor
	robot      string
	notify     func(news string)
	outbox     *outbox
	status     *statusTopic
	unanswered atomic.Int64 // commands whose acks are still to be queued
	stops      *broker.Client
	lastStop   atomic.Pointer[ackedStop]

	readings    readingsTopic // the sender's own
	reconnected atomic.Bool   // the last readings may not have arrived

	mu     sync.Mutex
	client *broker.Client
	link   linkState

	grace   time.Duration // the longest that a broker can hold up the robot's exit
	closing context.Context
	close   context.CancelFunc
	giveUp  context.CancelFunc
	ended   chan struct{}
}

type linkState int

const (
	dialling linkState = iota // for the first time
	up
	down
)

// Connect connects in the background, and fails only on a bad config. Call it
// before the supervisor's Serve or RunOnce. notify, which must not block, hears of
// each change in the connection, and of another robot under this one's name.
func Connect(config broker.Config, supervisor *supervise.Supervisor, notify func(news string)) (*Uplink, error) {
	status, _ := supervisor.Status()
	u := &Uplink{supervisor: supervisor, robot: status.Robot, notify: notify, outbox: newOutbox(), grace: time.Second, ended: make(chan struct{})}
	u.closing, u.close = context.WithCancel(context.Background())
	u.status = newStatusTopic(supervisor, notify, u.outbox.wake)

	u.mu.Lock() // until there is a client for linkChanged to name
	defer u.mu.Unlock()
	var err error
	u.client, err = broker.Connect(config, broker.Session{
		Role: "robot", Will: will(status), Changed: u.linkChanged,
		Subscriptions: map[string]func(broker.Message){
			broker.Command.Of(u.robot):   u.handleCommand,
			broker.Heartbeat.Of(u.robot): u.handleHeartbeat,
			broker.Status.Of(u.robot):    u.status.handle,
		},
	})
	if err != nil {
		return nil, err
	}
	if u.stops, err = u.listenForStops(config); err != nil {
		go u.client.Close() // it waits for linkChanged, which waits for the lock
		return nil, err
	}
	supervisor.Listen(func(_ trace.Record, line []byte) { u.outbox.addEvent(bytes.TrimSuffix(line, []byte("\n"))) })
	var sending context.Context
	sending, u.giveUp = context.WithCancel(context.Background())
	go u.send(sending)
	return u, nil
}

// Close sends what is queued and a last status, which says offline. It takes
// about a second at most, and no time if the broker is known to be absent.
func (u *Uplink) Close() {
	u.close()
	defer u.giveUp()
	defer time.AfterFunc(u.grace, u.giveUp).Stop()
	<-u.ended
	u.stops.Close()
	u.client.Close()
}

func (u *Uplink) handleCommand(m broker.Message) {
	u.supervisor.Receive(m.Payload, m.Retained, u.expectAck())
}

// expectAck returns what queues an ack. Close waits for it to be called.
func (u *Uplink) expectAck() func(supervise.Ack) {
	u.unanswered.Add(1)
	return func(ack supervise.Ack) {
		u.noteStop(ack)
		queued := u.outbox.addAck(ack)
		if u.unanswered.Add(-1); queued || u.closing.Err() != nil {
			u.outbox.wake()
		}
	}
}

func (u *Uplink) handleHeartbeat(m broker.Message) {
	if !m.Retained { // a stored one says nothing of who is there now
		var sender struct{ From string }
		if len(m.Payload) <= supervise.MaxCommand {
			_ = json.Unmarshal(m.Payload, &sender) // any payload will do
		}
		u.supervisor.HeartbeatFrom(sender.From)
	}
}

func (u *Uplink) linkChanged(why error) {
	u.status.invalidate() // the broker has our will by now, or nothing at all
	u.reconnected.Store(true)
	u.mu.Lock()
	news := "connected to " + u.client.Address()
	if u.link = up; why != nil {
		u.link, news = down, why.Error()
	}
	u.mu.Unlock()
	u.outbox.wake()
	u.notify(news)
}

func (u *Uplink) linkIs(state linkState) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.link == state
}

// lateCopy is how long after a stop's ack its id, on the stop topic, is that same stop.
const lateCopy = 2 * time.Second

type ackedStop struct {
	id string
	at time.Time
}

// listenForStops gives the stop topic a connection of its own. A broker sends each
// connection its messages in order, so on the other a stop waits behind every
// command. Here all that can be ahead of a stop is another.
func (u *Uplink) listenForStops(config broker.Config) (*broker.Client, error) {
	return broker.Connect(config, broker.Session{Role: "stop", Subscriptions: map[string]func(broker.Message){broker.Stop.Of(u.robot): u.handleStop}})
}

// handleStop takes any message for a stop.
func (u *Uplink) handleStop(m broker.Message) {
	var said struct{ ID string }
	if len(m.Payload) <= supervise.MaxCommand/8 { // short enough to be a command however it is escaped
		_ = json.Unmarshal(m.Payload, &said) // it needs no id
	}
	if last := u.lastStop.Load(); last != nil && last.id == said.ID && time.Since(last.at) < lateCopy {
		return // or it would undo a reset that followed the ack
	}
	m.Payload, _ = json.Marshal(supervise.Command{ID: said.ID, Command: supervise.Stop}) // text always encodes
	if status, _ := u.supervisor.Status(); !status.Serving {
		u.supervisor.ReceiveUrgent(m.Payload, m.Retained, u.expectAck()) // the stop ends the program, which may never read the same stop as a command
		return
	}
	// The ack is left to that command, which would void the token of a reset sent before it came.
	u.supervisor.ReceiveUrgent(m.Payload, m.Retained, func(supervise.Ack) {})
}

func (u *Uplink) noteStop(ack supervise.Ack) {
	if ack.Command == supervise.Stop && ack.OK && ack.ID != "" {
		u.lastStop.Store(&ackedStop{ack.ID, time.Now()})
	}
}
