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

func (s *sensor) hear(message driver.Message) {
	arrived := time.Now()
	s.update(func(g *gauge) bool {
		tellsAvailability := slices.Contains(g.available, message.Topic)
		if tellsAvailability {
			if s.absences[message.Topic] = absence(message); s.absences[message.Topic] != "" && !g.retained {
				g.forget() // it may change while the sensor is away
			}
		}
		if g.topic != message.Topic {
			return tellsAvailability
		}
		return g.take(message, arrived) || tellsAvailability || s.connected && g.arrived.IsZero() // to say what was passed over
	})
}

// take reports whether a message on the reading's topic is news of it.
func (g *gauge) take(message driver.Message, arrived time.Time) bool {
	if message.Retained && !g.retained {
		g.passed = ignoredRetained
		return false
	}
	value, err := g.parse(message.Payload)
	if g.partial && errors.Is(err, errLeftOut) {
		g.passed = fmt.Sprintf(ignoredPartial, g.field)
		return false
	}
	g.last, g.arrived = driver.Sample{Name: g.Name, Value: value}, arrived
	if err != nil {
		g.last.Unknown = fmt.Sprintf("the last message on %s %v", g.topic, err)
	}
	return true
}

func (g *gauge) forget() { g.arrived, g.passed = time.Time{}, "" }

// LinkChanged implements driver.Listener. Nothing from before a loss counts
// after it. The broker sends what is retained again.
func (s *sensor) LinkChanged(lost error) {
	s.update(func(g *gauge) bool {
		if s.lost = lost; lost != nil {
			g.forget()
			clear(s.absences)
		}
		return true
	})
}

// update visits each gauge, under the mutex. Those for which visit is true are
// reported together, so that no decision mixes two frames. Only then does it
// wake the calls that wait.
func (s *sensor) update(visit func(*gauge) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var samples []driver.Sample
	for _, g := range s.gauges {
		if visit(g) {
			samples = append(samples, s.sample(g))
		}
	}
	if len(samples) > 0 {
		s.host.Report(samples...)
	}
	close(s.heard)
	s.heard = make(chan struct{})
}

// sample says how a reading stands. It and all below run under the mutex.
func (s *sensor) sample(g *gauge) driver.Sample {
	if s.lost != nil {
		return driver.Sample{Name: g.Name, Unknown: s.lost.Error()}
	}
	if why := s.absent(g); why != "" {
		return driver.Sample{Name: g.Name, Unknown: why}
	}
	if topic, passed := s.awaited(g); topic != "" {
		return driver.Sample{Name: g.Name, Unknown: fmt.Sprintf("nothing has come on %s yet%s", topic, passed), Awaited: true}
	}
	sample := g.last
	if sample.Age = g.lag; !g.retained {
		sample.Age += time.Since(g.arrived)
	}
	return sample
}

// absent says why a reading's sensor is not online, if one of its topics has said that it is not.
func (s *sensor) absent(g *gauge) string {
	for _, topic := range g.available {
		if why := s.absences[topic]; why != "" {
			return why
		}
	}
	return ""
}

// awaited returns a topic that has yet to tell of a reading, if any, and what has been passed over there.
func (s *sensor) awaited(g *gauge) (topic, passed string) {
	if s.absent(g) != "" {
		return "", ""
	}
	if g.arrived.IsZero() {
		return g.topic, g.passed
	}
	for _, topic := range g.available {
		if _, told := s.absences[topic]; !told {
			return topic, ""
		}
	}
	return "", ""
}
