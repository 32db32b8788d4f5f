// Package mqttsim emulates whatever publishes to an mqtt device: an actuator, a sensor with a
// fixed payload, or a camera that looks at another emulator's world.
package mqttsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
)

// A Publisher is a driver.Emulator and a driver.Onlooker.
type Publisher struct {
	every   time.Duration
	sources []source
}

// A source is what is published on one topic.
type source struct {
	topic    string
	fixed    string
	looksAt  conf.Node
	scene    driver.Scene      // nil for a fixed payload
	toPixels *frame.Homography // nil if it publishes millimetres
}

// New reads a device's section of `sim:`, whose keys are among its topics.
// A topic that is left out stays silent.
func New(section conf.Node, topics []string, every time.Duration) *Publisher {
	section.Only(topics...)
	p := &Publisher{every: every}
	for _, entry := range section.Entries() {
		entry.Value.Only("payload", "looks_at")
		payload, looksAt := entry.Value.Get("payload"), entry.Value.Get("looks_at")
		if payload.Exists() == looksAt.Exists() {
			payload.Errorf(`%s needs one source; give either payload: '{"range": 20}' or looks_at: DEVICE`, entry.Name)
		}
		p.sources = append(p.sources, source{topic: entry.Name, fixed: payload.Text(), looksAt: looksAt})
	}
	return p
}

// InPixels has the camera on a topic publish the pixels that a homography maps onto its objects.
func (p *Publisher) InPixels(topic string, toTable frame.Homography) {
	toPixels, _ := toTable.Inverse() // a frame that was read has one
	for i, s := range p.sources {
		if s.topic == topic {
			p.sources[i].toPixels = &toPixels
		}
	}
}

// LookAt points each camera at its scene.
func (p *Publisher) LookAt(scenes map[string]driver.Scene) {
	for i, s := range p.sources {
		if !s.looksAt.Exists() {
			continue
		}
		name, fix := s.looksAt.Text(), "add an arm, or give a fixed `payload`"
		if len(scenes) > 0 {
			fix = conf.Suggest(name, slices.Sorted(maps.Keys(scenes)))
		}
		if p.sources[i].scene = scenes[name]; scenes[name] == nil {
			s.looksAt.Errorf("%q is no device with objects to look at; %s", name, fix)
		}
	}
}

// Serve writes a driver.Message for each topic, again and again, until the wire fails.
func (p *Publisher) Serve(wire io.ReadWriter) error {
	if len(p.sources) == 0 {
		_, err := io.Copy(io.Discard, wire)
		return cmp.Or(err, io.EOF)
	}
	for out := json.NewEncoder(wire); ; time.Sleep(p.every) {
		for _, s := range p.sources {
			if err := out.Encode(driver.Message{Topic: s.topic, Payload: s.payload()}); err != nil {
				return err
			}
		}
	}
}

// World says what would be published now.
func (p *Publisher) World() string {
	parts := make([]string, len(p.sources))
	for i, s := range p.sources {
		parts[i] = fmt.Sprintf("%s %s", s.topic, s.payload())
	}
	return cmp.Or(strings.Join(strings.Fields(strings.Join(parts, ", ")), " "), "silent")
}

func (s source) payload() []byte {
	if s.scene == nil {
		return []byte(s.fixed)
	}
	return photograph(s.scene, s.toPixels)
}

const nothing = "nothing"

// A picture is what the camera makes of a scene.
type picture struct {
	At       map[string]string `json:"at"`
	Held     string            `json:"held"`
	Occupied []string          `json:"occupied"`
	Free     []string          `json:"free"`
}

func photograph(scene driver.Scene, toPixels *frame.Homography) []byte {
	if table, is := scene.(driver.Table); is {
		if objects := table.Located(); objects != nil {
			if toPixels != nil {
				objects = maps.Clone(objects)
				for name, object := range objects {
					objects[name] = toPixels.Object(object)
				}
			}
			payload, _ := json.Marshal(map[string]map[string]driver.Object{"objects": objects}) // their numbers are finite
			return payload
		}
	}
	lying, held := scene.Objects()
	seen := picture{At: map[string]string{}, Held: cmp.Or(held, nothing), Occupied: []string{}, Free: []string{}}
	for _, place := range slices.Sorted(maps.Keys(lying)) {
		if seen.At[place] = cmp.Or(lying[place], nothing); lying[place] == "" {
			seen.Free = append(seen.Free, place)
		} else {
			seen.Occupied = append(seen.Occupied, place)
		}
	}
	payload, _ := json.Marshal(seen) // strings always encode
	return payload
}
