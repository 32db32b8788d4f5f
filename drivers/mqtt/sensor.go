package mqtt

import (
	"context"
	"fmt"
	"sync"
	"time"

	"s1edge/drivers/driver"
)

// patience is how long Connect waits for the first messages.
const patience = 5 * time.Second

// A sensor turns messages into readings.
type sensor struct {
	host     driver.Host
	readings []reading

	mu      sync.Mutex
	heardAt map[string]time.Time // by topic
	heard   chan struct{}        // closed and replaced at each message
}

func newSensor(readings []reading, host driver.Host) *sensor {
	return &sensor{host: host, readings: readings, heardAt: map[string]time.Time{}, heard: make(chan struct{})}
}

// Connect subscribes, and waits for a message on each topic.
func (s *sensor) Connect(ctx context.Context) error {
	if err := s.host.Subscribe(ctx, s.hear); err != nil {
		return err
	}
	deadline := time.Now().Add(patience)
	for _, r := range s.readings {
		heard, err := s.await(ctx, r.topic, time.Time{}, deadline)
		if err != nil {
			return err
		}
		if !heard && !r.slow() {
			return fmt.Errorf("nothing came on %s within %s, and a retained message does not count; check that the sensor "+
				"keeps publishing there and that the broker's ACL lets this robot read it, or for --sim, list the topic under `sim:`", r.topic, patience)
		}
	}
	return nil
}

// Refresh waits for values that were measured after the call began. If none
// comes within max_age, whatever came before is stale by then.
func (s *sensor) Refresh(ctx context.Context) error {
	began := time.Now()
	for _, r := range s.readings {
		if !r.waits {
			continue
		}
		if _, err := s.await(ctx, r.topic, began.Add(r.lag), began.Add(r.MaxAge)); err != nil {
			return err
		}
	}
	return nil
}

// await reports whether a message arrives on a topic between after and deadline.
func (s *sensor) await(ctx context.Context, topic string, after, deadline time.Time) (bool, error) {
	timeUp := time.After(time.Until(deadline))
	for {
		s.mu.Lock()
		at, heard := s.heardAt[topic], s.heard
		s.mu.Unlock()
		if at.After(after) {
			return true, nil
		}
		select {
		case <-heard:
		case <-timeUp:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// hear reports all of a message's readings together, so that no decision mixes
// two frames, and only then wakes those who wait for them.
func (s *sensor) hear(message driver.Message) {
	if message.Retained {
		return
	}
	arrived := time.Now()
	var samples []driver.Sample
	for _, r := range s.readings {
		if r.topic != message.Topic {
			continue
		}
		value, err := r.parse(message.Payload)
		sample := driver.Sample{Name: r.Name, Value: value, Age: r.lag}
		if err != nil {
			sample.Unknown = fmt.Sprintf("the last message on %s %v", r.topic, err)
		}
		samples = append(samples, sample)
	}
	for i := range samples {
		samples[i].Age += time.Since(arrived)
	}
	s.host.Report(samples...)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.heardAt[message.Topic] = arrived
	close(s.heard)
	s.heard = make(chan struct{})
}

// Watch never finds the device lost: silence only lets its readings go stale.
func (*sensor) Watch(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

// Enable has nothing to make live.
func (*sensor) Enable(context.Context) error { return nil }

// Do refuses, since a sensor has no operations.
func (*sensor) Do(_ context.Context, operation string, _ driver.Args) error {
	return fmt.Errorf("it only listens, and cannot %s", operation)
}

// Stop is confirmed at once, since there is no actuator.
func (*sensor) Stop(context.Context) error { return nil }
