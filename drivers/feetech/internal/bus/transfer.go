package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/feetech/internal/sts"
)

const (
	// writeTimeout is reached only by a hung adapter: a packet takes under 1 ms.
	writeTimeout = 400 * time.Millisecond
	// drainTime is how long past their time on the wire an interrupted read
	// waits for its replies, so that the next request does not talk over them.
	drainTime = 2 * time.Millisecond
	// paddings is how many sizes a read cycles through. The table has room for
	// them after every span.
	paddings = 4
)

// A Reply is one servo's answer to a read.
type Reply struct {
	Alarms byte
	Data   []byte
}

// Write sets one register in several servos. Nothing acknowledges it, so
// whatever matters must be read back.
func (t *Transaction) Write(register sts.Register, settings []sts.Setting) error {
	if len(settings) == 0 {
		return nil
	}
	return t.send(sts.WriteAll(register, settings))
}

// Read asks servos for a span, once for each timeout given, until all have
// answered. Silence is no error: the silent are missing from the result.
func (t *Transaction) Read(span sts.Span, ids []sts.ID, timeouts ...time.Duration) (map[sts.ID]Reply, error) {
	replies := make(map[sts.ID]Reply, len(ids))
	pending := slices.Clone(ids)
	for _, wait := range timeouts {
		err := t.ask(span, pending, wait, replies)
		pending = slices.DeleteFunc(pending, func(id sts.ID) bool { _, answered := replies[id]; return answered })
		if len(pending) > 0 {
			t.bus.padding = (t.bus.padding + 1) % paddings
		}
		if err != nil || len(pending) == 0 {
			return replies, err
		}
		// Each servo waits for the one listed before it, so the first that is
		// silent may have silenced the rest. It goes last.
		pending = append(pending[1:], pending[0])
	}
	return replies, nil
}

func (t *Transaction) ask(span sts.Span, ids []sts.ID, timeout time.Duration, replies map[sts.ID]Reply) error {
	padded := sts.Span{Start: span.Start, Count: span.Count + t.bus.padding}
	t.bus.port.DiscardInput()
	if err := t.send(sts.ReadAll(padded, ids)); err != nil {
		return err
	}
	var scanner sts.Scanner
	// collect reports whether the last servo has answered, after which no other will.
	collect := func(data []byte) bool {
		for _, frame := range scanner.Scan(data) {
			if len(frame.Params) == int(padded.Count) && slices.Contains(ids, frame.ID) {
				replies[frame.ID] = Reply{Alarms: frame.Code, Data: frame.Params[:span.Count]}
			}
		}
		_, last := replies[ids[len(ids)-1]]
		return last
	}
	onWire := t.bus.wireTime(len(ids) * (sts.Overhead + int(padded.Count)))
	err := t.listen(t.ctx, onWire+timeout, collect)
	if err == nil && t.Interrupted() && !collect(nil) {
		err = t.listen(context.WithoutCancel(t.ctx), onWire+drainTime, collect)
	}
	if err != nil {
		return err
	}
	return t.interruption()
}

// listen hands what arrives to collect, until that has enough or time is up.
func (t *Transaction) listen(ctx context.Context, limit time.Duration, collect func([]byte) bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var buffer [512]byte
	for {
		n, err := t.bus.port.Read(ctx, buffer[:])
		if collect(buffer[:n]) || (err != nil && errors.Is(err, ctx.Err())) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (t *Transaction) send(frame sts.Frame) error {
	ctx, cancel := context.WithTimeout(t.ctx, writeTimeout)
	defer cancel()
	_, err := t.bus.port.Write(ctx, frame.Bytes())
	switch {
	case err == nil || !errors.Is(err, ctx.Err()):
		return err
	case t.Interrupted():
		return t.interruption()
	default:
		return fmt.Errorf("%s takes no more data; the adapter may have hung, so unplug it and plug it in again", t.bus.port.Path())
	}
}

// wireTime is how long bytes take to send, at ten bits each.
func (b *Bus) wireTime(bytes int) time.Duration {
	return time.Duration(bytes) * 10 * time.Second / time.Duration(b.baud)
}
