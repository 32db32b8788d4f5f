package mqttsim

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"s1edge/drivers/driver"
)

// A Firmware is how an Actuator behaves. It gets one call at a time.
type Firmware interface {
	// Take carries out a message, if it is a command.
	Take(message driver.Message)
	// State returns what it would publish, by topic.
	State() map[string][]byte
	// Describe says how its readings stand, but for those on some topics.
	Describe(without []string) string
}

// An Actuator is a Publisher that takes commands. The Publisher's topics go over its Firmware's.
type Actuator struct {
	*Publisher
	Firmware Firmware

	mu sync.Mutex
}

// Serve reads each driver.Message that is sent, and publishes its state again and again, until the wire fails.
func (a *Actuator) Serve(wire io.ReadWriter) error {
	failed := make(chan error, 1)
	go func() {
		for in := json.NewDecoder(wire); ; {
			var message driver.Message
			if err := in.Decode(&message); err != nil {
				failed <- err
				return
			}
			a.mu.Lock()
			a.Firmware.Take(message)
			a.mu.Unlock()
		}
	}()
	for out := json.NewEncoder(wire); ; {
		a.mu.Lock()
		state := a.Firmware.State()
		a.mu.Unlock()
		for _, s := range a.sources {
			state[s.topic] = s.payload()
		}
		for _, topic := range slices.Sorted(maps.Keys(state)) {
			if err := out.Encode(driver.Message{Topic: topic, Payload: state[topic]}); err != nil {
				return err
			}
		}
		select {
		case err := <-failed:
			return err
		case <-time.After(a.every):
		}
	}
}

// World says how its readings stand.
func (a *Actuator) World() string {
	var fixed []string
	for _, s := range a.sources {
		fixed = append(fixed, s.topic)
	}
	a.mu.Lock()
	world := a.Firmware.Describe(fixed)
	a.mu.Unlock()
	if len(fixed) > 0 {
		world = strings.TrimPrefix(world+", "+a.Publisher.World(), ", ")
	}
	return world
}
