// Package mqtt is a device on a broker: its readings are fields of the JSON messages that
// a camera process or a microcontroller publishes, and its operations, if any, are messages to it.
//
// It has no MQTT client of its own. It declares its topics, and the runtime
// subscribes to them. docs/mqtt-driver.md describes its keys and the messages.
package mqtt

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/frame"
	"s1edge/drivers/mqtt/mqttsim"
)

// Driver returns the driver named "mqtt".
func Driver() driver.Driver { return driver.Driver{Name: "mqtt", Configure: configure} }

// A reading is one value of the messages on a topic.
type reading struct {
	driver.Reading
	topic string
	field path          // empty for the whole payload
	lag   time.Duration // the longest from its measurement to its arrival
	waits bool          // Refresh waits for it

	partial   bool            // a message may leave it out
	retained  bool            // it is published on change, and stands while its sensor is online
	ask       *driver.Message // has the device publish it; it then stands, like a retained one
	available []string        // topics that must all say that its sensor is online

	resolution float64 // how far an object moves before its value does
}

var kinds = map[string]driver.Kind{"number": driver.KindNumber, "text": driver.KindText, "flag": driver.KindFlag, "list": driver.KindList, "objects": driver.KindObjects}

func configure(section conf.Node) driver.Spec {
	section.Only("driver", "broker", "readings", "operations", "stop", "optimistic")
	spec := driver.Spec{
		Feed: &driver.Feed{Broker: section.Get("broker").Text()},
		Stop: "Sends nothing, since it only listens.",
	}
	const example = "{range: {topic: sensors/cart/range, max_age: 1s}}"
	listed := section.Need("readings", example)
	var readings []reading
	for _, entry := range listed.Entries() {
		r := readReading(entry)
		if r.ask != nil && !section.Get("stop").Exists() {
			entry.Value.Get("ask").Errorf("a device with no `stop` only listens; remove `ask`, and have it publish steadily or retain its state")
		}
		readings, spec.Readings = append(readings, r), append(spec.Readings, r.Reading)
		for _, topic := range append([]string{r.topic}, r.available...) {
			if !slices.Contains(spec.Feed.Topics, topic) {
				spec.Feed.Topics = append(spec.Feed.Topics, topic)
			}
		}
	}
	if len(readings) == 0 && listed.IsMap() {
		listed.Errorf("there are no readings, so this device would do nothing; add one, as in %s", example)
	}
	spec.New = func(host driver.Host) driver.Device { return newSensor(readings, host) }
	spec.Emulate = func(section conf.Node) driver.Emulator { return emulate(readings, spec.Feed.Topics, section) }
	if section.Get("operations").Exists() || section.Get("stop").Exists() {
		readCommands(section, readings, &spec)
	}
	return spec
}

func readReading(entry conf.Entry) reading {
	node := entry.Value
	node.Only("topic", "field", "type", "unit", "max_age", "lag", "wait", "partial", "retained", "ask", "available", "resolution", "frame")
	maxAge, lag, wait, retained := node.Get("max_age"), node.Get("lag"), node.Get("wait"), node.Get("retained").Flag()
	stands := retained || node.Get("ask").Exists()
	if !stands {
		maxAge = node.Need("max_age", "1s")
	}
	r := reading{
		Reading: driver.Reading{
			Name: entry.Key.Identifier("a reading"), Kind: kinds[node.Get("type").OneOf("number", "text", "flag", "list", "objects")],
			Unit: node.Get("unit").Text(), MaxAge: maxAge.Duration(connectTimeout),
		},
		topic: readTopic(node.Need("topic", "sensors/cart/range")),
		field: readField(node.Get("field")),
		lag:   lag.Duration(0),
		waits: wait.Flag() || !wait.Exists() && !stands,

		partial: node.Get("partial").Flag(), retained: retained, available: readTopics(node.Get("available")),
	}
	if r.resolution = node.Get("resolution").NumberIn(0, 1000, 5); node.Get("resolution").Exists() && r.Kind != driver.KindObjects {
		node.Get("resolution").Errorf("only objects have a resolution; add `type: objects`, or remove it")
	}
	if named := node.Get("frame"); named.Exists() && r.Kind != driver.KindObjects {
		named.Errorf("only objects have a frame; add `type: objects`, or remove it")
	} else if named.Exists() {
		r.Frame = frame.Read(named)
	}
	if r.partial && len(r.field) == 0 {
		node.Get("partial").Errorf("%s is the whole payload, which a message cannot leave out; add `field`, or remove `partial`", r.Name)
	}
	if retained && len(r.available) == 0 {
		node.Get("retained").Errorf("a retained %s would outlive its sensor; add `available: TOPIC`, where the sensor's last will says that it is offline", r.Name)
	}
	if ask := node.Get("ask"); ask.Exists() {
		ask.Only("topic", "payload")
		r.ask = &driver.Message{Topic: readTopic(ask.Need("topic", "cmnd/lamp/POWER")), Payload: []byte(ask.Get("payload").Text())}
		if !retained && len(r.available) == 0 {
			ask.Errorf("%s would outlive its device; add `available: TOPIC`, where the device's last will says that it is offline", r.Name)
		}
	}
	if stands && r.waits {
		wait.Errorf("%s comes only when it changes, so each step would wait in vain; remove `wait`", r.Name)
	}
	if r.MaxAge > 0 && r.lag >= r.MaxAge {
		lag.Errorf("%s would be stale when it arrives; make max_age longer than lag plus the time between messages", r.Name)
	}
	if r.slow() && r.waits && !wait.Exists() {
		maxAge.Errorf("each step could wait %s for a new %s; add `wait: false` to use the last message, or `wait: true`", r.MaxAge, r.Name)
	}
	return r
}

// stands reports whether it is published on change, so that silence does not age it.
func (r reading) stands() bool { return r.retained || r.ask != nil }

// slow reports whether a sensor that works may still be silent all through Connect.
func (r reading) slow() bool { return r.MaxAge > connectTimeout }

// readTopics reads one topic, or a list of them.
func readTopics(node conf.Node) (topics []string) {
	if node.Exists() && !node.IsList() {
		return []string{readTopic(node)}
	}
	for _, item := range node.Items() {
		if !item.Exists() {
			item.Errorf("this item is empty; write a topic, or remove it")
		}
		topics = append(topics, readTopic(item))
	}
	return topics
}

func readTopic(node conf.Node) string {
	const longest = 200
	topic := node.Text()
	switch {
	case !node.Exists() || node.IsMap() || node.IsList(): // noted already
	case strings.ContainsAny(topic, "+#"):
		node.Errorf("the topic %q has a wildcard, so one sensor could pass for another; name a single topic, without + or #", topic)
	case strings.HasPrefix(topic, "$share/"):
		node.Errorf("a shared subscription gets only some of the messages; remove $share/ and the group's name")
	case topic == "" || len(topic) > longest || strings.ContainsFunc(topic, unicode.IsControl):
		node.Errorf("%.40q is no topic; write 1 to %d bytes on one line, as in sensors/cart/range", topic, longest)
	}
	return topic
}

func readField(node conf.Node) (field path) {
	if node.IsList() {
		for _, item := range node.Items() {
			field = append(field, item.Text())
		}
		return field
	}
	text := node.Text()
	if text == "" {
		return nil
	}
	field = strings.Split(text, ".")
	if slices.Contains(field, "") || field[0] == "$" || strings.ContainsAny(text, "[]") {
		node.Errorf("%q is no field path; join keys and list positions with dots, as in blocks.0.pad, or list them, as in [air, 'T [C]']", text)
	}
	return field
}

// emulate builds the publisher that the device's section of `sim:` describes.
// It is quick enough that no reading goes stale.
func emulate(readings []reading, topics []string, section conf.Node) *mqttsim.Publisher {
	every := 50 * time.Millisecond
	for _, r := range readings {
		every = min(every, (r.MaxAge-r.lag)/4)
	}
	publisher := mqttsim.New(section, topics, max(every, time.Millisecond))
	for _, r := range readings {
		if r.Frame != nil {
			publisher.InPixels(r.topic, r.Frame.Homography)
		}
	}
	return publisher
}
