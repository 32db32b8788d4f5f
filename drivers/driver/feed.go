package driver

import (
	"context"
	"encoding/json"
	"io"
	"sync"
)

// A Feed is the MQTT topics that a device listens to. The runtime owns the
// connection. In a simulation there is no broker, and the device's Emulator
// writes each Message to its wire as JSON.
type Feed struct {
	Broker string // the URL in the section's `broker` key; empty for the supervisors' broker
	Topics []string
	// Stop is set if the device takes commands. It then uses its Host's Link, whose last will this is.
	Stop *Message
}

// A Link is the connection of a device that takes commands. It comes back by itself when it is lost.
type Link interface {
	// Await returns nil once the link is up, or why it is not when ctx is done.
	Await(ctx context.Context) error
	// Publish sends a message now or never. Once ctx is done, no later message can get ahead of it.
	Publish(ctx context.Context, message Message) error
}

// WireLink returns a Link to the Emulator at the far end of a wire. It lasts until the wire is closed.
func WireLink(wire io.ReadWriter, receive func(Message), changed func(lost error)) Link {
	go func() {
		for messages := json.NewDecoder(wire); ; {
			var message Message
			if err := messages.Decode(&message); err != nil {
				changed(err)
				return
			}
			receive(message)
		}
	}()
	return &wireLink{out: json.NewEncoder(wire)}
}

type wireLink struct {
	mu  sync.Mutex
	out *json.Encoder
}

func (*wireLink) Await(context.Context) error { return nil }

func (l *wireLink) Publish(ctx context.Context, message Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.out.Encode(message)
}

// A Message is one publication on a topic of a Feed.
type Message struct {
	Topic    string
	Payload  []byte
	Retained bool // the broker had stored it, for who knows how long
}

// A Listener is a Device with a Feed that is told how its link to the broker
// stands. Any other has all of its readings made unknown when the link is lost.
type Listener interface {
	// LinkChanged is given why the link is down, or nil once it is up. It must not block.
	LinkChanged(lost error)
}

// A Scene is an Emulator whose world has objects in it.
type Scene interface {
	// Objects returns what lies at each place, and what the device holds. "" is nothing.
	Objects() (lying map[string]string, held string)
}

// An Onlooker is an Emulator that sees the worlds of others, as a camera does.
type Onlooker interface {
	// LookAt comes before Serve, with the scenes by their devices' names. It
	// notes in its section of `sim:` any that it needs and does not find.
	LookAt(scenes map[string]Scene)
}
