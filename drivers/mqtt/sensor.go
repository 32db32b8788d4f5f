package mqtt

import (
	"context"
	"fmt"
	"sync"
	"time"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/poll"
)

// connectTimeout is how long Connect waits for the first messages.
const connectTimeout = 5 * time.Second

// A sensor turns messages into readings.
type sensor struct {
	host   driver.Host
	states []*readingState

	mu        sync.Mutex // held while reporting too, so that older news never follows newer
	connected bool
	lost      error             // why the broker is away, if it is
	offline   map[string]string // by availability topic: why the sensor is not online, or "" if it is
	changed   chan struct{}     // closed and replaced at each change
}

// A readingState is how one reading stands.
type readingState struct {
	reading
	last    driver.Sample
	arrived time.Time // zero if there is no last
	stored  bool      // last was a retained message
	ignored string    // what has come in place of a message that counts
	tracker tracker
}

func newSensor(readings []reading, host driver.Host) *sensor {
	s := &sensor{host: host, offline: map[string]string{}, changed: make(chan struct{})}
	for _, r := range readings {
		s.states = append(s.states, &readingState{reading: r, tracker: tracker{r.resolution, map[string]track{}}})
	}
	return s
}

// Connect subscribes, and waits for the first news of each reading.
func (s *sensor) Connect(ctx context.Context) error {
	if err := s.host.Subscribe(ctx, s.receive); err != nil {
		return err
	}
	return s.awaitFirst(ctx)
}

func (s *sensor) awaitFirst(ctx context.Context) error {
	deadline := time.Now().Add(connectTimeout)
	for _, r := range s.states {
		var missing error
		if err := s.await(ctx, deadline, func() bool { missing = s.missing(r); return missing == nil }); err != nil {
			return err
		}
		if missing != nil && !r.slow() {
			return missing
		}
	}
	s.update(func(r *readingState) bool {
		s.connected = true
		return s.missing(r) != nil
	})
	return nil
}

// missing says why a reading has had no news at the end of Connect, if it has had none.
func (s *sensor) missing(r *readingState) error {
	switch topic, ignored := s.awaited(r); {
	case s.lost != nil:
		return s.lost
	case topic == "":
		return nil
	case ignored != "":
		return fmt.Errorf("nothing came on %s within %s%s", topic, connectTimeout, ignored)
	default:
		return fmt.Errorf("nothing came on %s within %s; check that the sensor publishes there "+
			"and that the broker's ACL lets this robot read it, or for --sim, list the topic under `sim:`", topic, connectTimeout)
	}
}

// Refresh waits for values that were measured after the call began. If none
// comes within max_age, whatever came before is stale by then.
func (s *sensor) Refresh(ctx context.Context) error {
	began := time.Now()
	for _, r := range s.states {
		if !r.waits {
			continue
		}
		if err := s.await(ctx, began.Add(r.MaxAge), func() bool { return r.arrived.After(began.Add(r.lag)) }); err != nil {
			return err
		}
	}
	return nil
}

// await returns when holds, which runs under the mutex, is true or the deadline has come.
func (s *sensor) await(ctx context.Context, deadline time.Time, holds func() bool) error {
	timeUp := time.After(time.Until(deadline))
	for {
		s.mu.Lock()
		held, changed := holds(), s.changed
		s.mu.Unlock()
		if held {
			return nil
		}
		select {
		case <-changed:
		case <-timeUp:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Watch renews the values that stand, which do not age while their sensor is online.
// It never finds the device lost: silence only lets its readings go stale.
func (s *sensor) Watch(ctx context.Context) error {
	every := time.Hour
	for _, r := range s.states {
		if r.stands() {
			every = min(every, time.Second, max((r.MaxAge-r.lag)/4, time.Millisecond))
		}
	}
	for poll.Sleep(ctx, every) == nil {
		s.update(func(r *readingState) bool { return r.stands() })
	}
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
