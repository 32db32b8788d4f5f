package uplink

import (
	"golang.org/x/time/rate"

	"s1edge/runtime/supervise"
)

const (
	// maxEvents is a minute of a busy run, and a few megabytes.
	maxEvents = 256
	// maxStopAcks is well above the number of stops that can await confirmation together.
	maxStopAcks = 1024
	// maxAcks is far more than a supervisor that awaits its acks can fill.
	maxAcks = 64
	// Refusals past this pace get no ack, or a flood of commands would become a
	// flood of acks, ahead of the stop's on its way back.
	refusalsPerSecond, refusalBurst = 100, 1000
)

// An outbox holds what is to be sent. Adding to it never blocks.
type outbox struct {
	events   queue[[]byte]
	stopAcks queue[supervise.Ack] // apart, so that no flood of other commands crowds them out
	acks     queue[supervise.Ack]
	refusals *rate.Limiter
	woken    chan struct{}
}

func newOutbox() *outbox {
	return &outbox{
		events: make(queue[[]byte], maxEvents), stopAcks: make(queue[supervise.Ack], maxStopAcks),
		acks: make(queue[supervise.Ack], maxAcks), woken: make(chan struct{}, 1),
		refusals: rate.NewLimiter(refusalsPerSecond, refusalBurst),
	}
}

func (o *outbox) addEvent(line []byte) {
	o.events.add(line)
	o.wake()
}

func (o *outbox) addAck(ack supervise.Ack) (queued bool) {
	switch {
	case ack.Command == supervise.Stop:
		o.stopAcks.add(ack)
	case ack.OK || o.refusals.Allow():
		o.acks.add(ack)
	default:
		return false
	}
	return true
}

// takeAcks returns all that there are, those of stops first.
func (o *outbox) takeAcks() []supervise.Ack {
	return append(o.stopAcks.take(maxStopAcks), o.acks.take(maxAcks)...)
}

func (o *outbox) empty() bool { return len(o.events)+len(o.stopAcks)+len(o.acks) == 0 }

// wake has the sender look again.
func (o *outbox) wake() {
	select {
	case o.woken <- struct{}{}:
	default:
	}
}

// A queue that is full loses its oldest, since how a run ended matters most.
type queue[T any] chan T

func (q queue[T]) add(item T) {
	for {
		select {
		case q <- item:
			return
		default:
			q.take(1)
		}
	}
}

func (q queue[T]) take(most int) (items []T) {
	for range most {
		select {
		case item := <-q:
			items = append(items, item)
		default:
			return items
		}
	}
	return items
}
