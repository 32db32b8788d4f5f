package uplink

import (
	"encoding/json"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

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
