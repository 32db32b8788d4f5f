package guard

import (
	"fmt"

	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/broker"
)

// topicKeys returns the key of a device that takes commands over MQTT, which is known by where its stop goes.
func topicKeys(file *robotfile.File, d *robotfile.Device) []string {
	if !d.OverMQTT() {
		return nil
	}
	return []string{"topic " + file.Broker.For(d.Feed.Broker).Address() + " " + d.Feed.Stop.Topic}
}

// topic claims a device that takes commands over MQTT.
func (c *claims) topic(file *robotfile.File, d *robotfile.Device) error {
	for _, key := range topicKeys(file, d) {
		if err := c.set(key, key); err != nil {
			return explainClaim(d.Feed.Stop.Topic, err)
		}
	}
	return nil
}

// accessForSentinel reads the way to each broker that a stop needs, since the sentinel has
// neither our flags nor our environment.
func accessForSentinel(file *robotfile.File, options Options) (map[string]broker.Access, error) {
	all := map[string]broker.Access{}
	for _, d := range file.Devices {
		if d.OverMQTT() && !options.Simulated && !options.ReadOnly {
			access, err := file.AccessOf(d)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", d.Name, err)
			}
			all[d.Name] = access
		}
	}
	return all, nil
}
