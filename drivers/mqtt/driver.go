package mqtt

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// Driver returns the driver named "mqtt".
func Driver() driver.Driver { return driver.Driver{Name: "mqtt", Configure: configure} }

// A reading is one value of the messages on a topic.
type reading struct {
	driver.Reading
	topic string
	field []string      // the way to it; empty for the whole payload
	lag   time.Duration // the longest from its measurement to its arrival
	waits bool          // Refresh waits for it
}

var kinds = map[string]driver.Kind{"number": driver.KindNumber, "text": driver.KindText, "flag": driver.KindFlag, "list": driver.KindList}

func configure(section conf.Node) driver.Spec {
	section.Only("driver", "broker", "readings")
	spec := driver.Spec{
		Feed: &driver.Feed{Broker: section.Get("broker").Text()},
		Stop: "Sends nothing, since it only listens.",
	}
	const example = "{range: {topic: sensors/cart/range, max_age: 1s}}"
	listed := section.Need("readings", example)
	var readings []reading
	for _, entry := range listed.Entries() {
		r := readReading(entry)
		readings, spec.Readings = append(readings, r), append(spec.Readings, r.Reading)
		if !slices.Contains(spec.Feed.Topics, r.topic) {
			spec.Feed.Topics = append(spec.Feed.Topics, r.topic)
		}
	}
	if len(readings) == 0 && listed.IsMap() {
		listed.Errorf("there are no readings, so this device would do nothing; add one, as in %s", example)
	}
	spec.New = func(host driver.Host) driver.Device { return newSensor(readings, host) }
	spec.Emulate = func(section conf.Node) driver.Emulator { return emulate(readings, spec.Feed.Topics, section) }
	return spec
}

func readReading(entry conf.Entry) reading {
	node := entry.Value
	node.Only("topic", "field", "type", "unit", "max_age", "lag", "wait")
	maxAge, lag, wait := node.Need("max_age", "1s"), node.Get("lag"), node.Get("wait")
	r := reading{
		Reading: driver.Reading{
			Name: entry.Key.Identifier("a reading"), Kind: kinds[node.Get("type").OneOf("number", "text", "flag", "list")],
			Unit: node.Get("unit").Text(), MaxAge: maxAge.Duration(0),
		},
		topic: readTopic(node.Need("topic", "sensors/cart/range")),
		field: readField(node.Get("field")),
		lag:   lag.Duration(0),
		waits: !wait.Exists() || wait.Flag(),
	}
	if r.MaxAge > 0 && r.lag >= r.MaxAge {
		lag.Errorf("%s would be stale when it arrives; make max_age longer than lag plus the time between messages", r.Name)
	}
	if r.slow() && !wait.Exists() {
		maxAge.Errorf("each step could wait %s for a new %s; add `wait: false` to use the last message, or `wait: true`", r.MaxAge, r.Name)
	}
	return r
}

// slow reports whether a sensor that works may still be silent all through Connect.
func (r reading) slow() bool { return r.MaxAge > patience }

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

func readField(node conf.Node) []string {
	path := node.Text()
	if path == "" {
		return nil
	}
	field := strings.Split(path, ".")
	if slices.Contains(field, "") || field[0] == "$" || strings.ContainsAny(path, "[]") {
		node.Errorf("%q is no field path; join keys and list positions with dots, as in blocks.0.pad", path)
	}
	return field
}
