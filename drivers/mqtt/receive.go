package mqtt

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"s1edge/drivers/driver"
)

const (
	ignoredRetained = ", and a retained message does not count: one was ignored; " +
		"if the sensor publishes only on change, add `retained: true` and `available: TOPIC`"
	ignoredPartial = ", other than messages without the field %s; check `field`"
)

func (s *sensor) receive(message driver.Message) {
	arrived := time.Now()
	s.update(func(r *readingState) bool {
		tellsAvailability := slices.Contains(r.available, message.Topic)
		if tellsAvailability {
			if s.offline[message.Topic] = whyOffline(message); s.offline[message.Topic] != "" && !r.retained {
				r.forget() // it may change while the sensor is away
			}
		}
		if r.topic != message.Topic {
			return tellsAvailability
		}
		return r.take(message, arrived) || tellsAvailability || s.connected && r.arrived.IsZero() // to say what was passed over
	})
}

// take reports whether a message on the reading's topic is news of it.
func (r *readingState) take(message driver.Message, arrived time.Time) bool {
	if message.Retained && !r.retained {
		r.ignored = ignoredRetained
		return false
	}
	value, err := r.read(message.Payload)
	if r.partial && errors.Is(err, errLeftOut) {
		r.ignored = fmt.Sprintf(ignoredPartial, r.field)
		return false
	}
	r.last, r.arrived = driver.Sample{Name: r.Name, Value: value}, arrived
	if r.stored = message.Retained; err != nil {
		r.last.Unknown = fmt.Sprintf("the last message on %s %v", r.topic, err)
	}
	return true
}

func (r *readingState) read(payload []byte) (driver.Value, error) {
	if r.Kind != driver.KindObjects {
		return r.parse(payload)
	}
	raw, err := r.find(payload)
	if err != nil {
		return driver.Value{}, err
	}
	seen, err := parseObjects(raw, r.Frame != nil)
	if err != nil {
		return driver.Value{}, err
	}
	if r.Frame != nil {
		for i := range seen {
			seen[i].object = r.Frame.Homography.Object(seen[i].object)
		}
	}
	return driver.Value{Kind: driver.KindObjects, Objects: r.tracker.update(seen)}, nil
}

func (r *readingState) forget() { r.arrived, r.ignored = time.Time{}, "" }

// LinkChanged implements driver.Listener. Nothing from before a loss counts
// after it. The broker sends what is retained again.
func (s *sensor) LinkChanged(lost error) {
	s.update(func(r *readingState) bool {
		if s.lost = lost; lost != nil {
			r.forget()
			clear(s.offline)
		}
		return true
	})
}

// update visits each reading, under the mutex. Those for which visit is true are
// reported together, so that no decision mixes two frames. Only then does it
// wake the calls that wait.
func (s *sensor) update(visit func(*readingState) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var samples []driver.Sample
	for _, r := range s.states {
		if visit(r) {
			samples = append(samples, s.sample(r))
		}
	}
	if len(samples) > 0 {
		s.host.Report(samples...)
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// sample says how a reading stands. It and all below run under the mutex.
func (s *sensor) sample(r *readingState) driver.Sample {
	if s.lost != nil {
		return driver.Sample{Name: r.Name, Unknown: s.lost.Error()}
	}
	if why := s.offlineReason(r); why != "" {
		return driver.Sample{Name: r.Name, Unknown: why}
	}
	if topic, ignored := s.awaited(r); topic != "" {
		return driver.Sample{Name: r.Name, Unknown: fmt.Sprintf("nothing has come on %s yet%s", topic, ignored), Awaited: true}
	}
	sample := r.last
	if sample.Age = r.lag; !r.stands() {
		sample.Age += time.Since(r.arrived)
	}
	return sample
}

// offlineReason says why a reading's sensor is not online, if one of its topics has said that it is not.
func (s *sensor) offlineReason(r *readingState) string {
	for _, topic := range r.available {
		if why := s.offline[topic]; why != "" {
			return why
		}
	}
	return ""
}

// awaited returns a topic that has yet to tell of a reading, if any, and what has been passed over there.
func (s *sensor) awaited(r *readingState) (topic, ignored string) {
	if s.offlineReason(r) != "" {
		return "", ""
	}
	if r.arrived.IsZero() {
		return r.topic, r.ignored
	}
	for _, topic := range r.available {
		if _, told := s.offline[topic]; !told {
			return topic, ""
		}
	}
	return "", ""
}
