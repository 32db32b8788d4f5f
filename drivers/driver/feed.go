package driver

// A Feed is the MQTT topics that a device listens to. The runtime owns the
// connection. In a simulation there is no broker, and the device's Emulator
// writes each Message to its wire as JSON.
type Feed struct {
	Broker string // the URL in the section's `broker` key; empty for the supervisors' broker
	Topics []string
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
