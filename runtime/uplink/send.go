package uplink

import (
	"context"
	"encoding/json"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

const (
	readingsPeriod = 200 * time.Millisecond
	// eventsAtOnce is the most of a backlog that an ack or a new state waits behind.
	eventsAtOnce = 8
)

// send is the one goroutine that publishes, which keeps the messages in order.
func (u *Uplink) send(ctx context.Context) {
	defer close(u.ended)
	ticker := time.NewTicker(readingsPeriod)
	defer ticker.Stop()
	for u.closing.Err() == nil {
		_, changed := u.supervisor.Status()
		u.sendRound(ctx)
		select {
		case <-changed:
		case <-u.outbox.woken:
		case <-u.closing.Done():
		case <-ticker.C:
			u.status.forgetSilentDuplicate()
			u.sendReadings(ctx)
		}
	}
	u.sendLast(ctx)
}

// sendRound gives everything a turn, so that a flood of one kind starves no other.
// While the link is down, all stays queued.
func (u *Uplink) sendRound(ctx context.Context) {
	if !u.linkIs(up) {
		return
	}
	for _, line := range u.outbox.events.take(eventsAtOnce) {
		u.publish(ctx, broker.Events, line)
	}
	// The acks are taken before the status is read, so that whoever has an ack
	// already has the status and the token that its command led to.
	acks := u.outbox.takeAcks()
	u.status.publish(ctx, u.client)
	for _, ack := range acks {
		payload, _ := json.Marshal(ack) // text and a flag always encode
		u.publish(ctx, broker.Ack, payload)
	}
	if !u.outbox.empty() {
		u.outbox.wake()
	}
}

func (u *Uplink) sendReadings(ctx context.Context) {
	if !u.linkIs(up) {
		return
	}
	status, _ := u.supervisor.Status()
	atRest := (status.State == supervise.Idle || status.State == supervise.Stopped) && !status.Unconfirmed && !status.Stopping
	reconnected := u.reconnected.Swap(false)
	if channel, payload := u.readings.next(u.supervisor.Readings(), atRest && !reconnected); payload != nil {
		u.publish(ctx, channel, payload)
	}
}

// sendLast waits for a first connection, since a run can be over before there is
// one, and for the ack of the very stop that ended the run.
func (u *Uplink) sendLast(ctx context.Context) {
	for ctx.Err() == nil && !u.linkIs(down) {
		u.sendRound(ctx)
		if u.linkIs(up) && u.unanswered.Load() == 0 && u.outbox.empty() {
			u.status.publishLast(ctx, u.client)
			return
		}
		select {
		case <-u.outbox.woken:
		case <-ctx.Done():
		}
	}
}

// publish does not try again: a message that is too big for the broker would
// cost the connection every time.
func (u *Uplink) publish(ctx context.Context, channel broker.Channel, payload []byte) {
	_ = u.client.Publish(ctx, broker.Message{Topic: channel.Of(u.robot), Payload: payload})
}
