package homeassistant

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"

	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

const (
	stateChannel        broker.Channel = "home_assistant/state"
	availabilityChannel broker.Channel = "home_assistant/availability"
	pressChannel        broker.Channel = "home_assistant/press"
)

type discovery struct {
	Device       device               `json:"device"`
	Origin       origin               `json:"origin"`
	Availability string               `json:"availability_topic"`
	StateTopic   string               `json:"state_topic,omitempty"`
	CommandTopic string               `json:"command_topic"`
	Components   map[string]component `json:"components"`
}

type device struct {
	Identifiers string `json:"identifiers"`
	Name        string `json:"name"`
	Model       string `json:"model,omitempty"`
	Version     string `json:"sw_version,omitempty"`
}

type origin struct {
	Name string `json:"name"`
}

type component struct {
	Platform    string `json:"platform"`
	UniqueID    string `json:"unique_id"`
	Name        string `json:"name"`
	Icon        string `json:"icon,omitempty"`
	DeviceClass string `json:"device_class,omitempty"`
	Template    string `json:"value_template,omitempty"`
	ExpireAfter int    `json:"expire_after,omitempty"`
	Press       string `json:"payload_press,omitempty"`
}

var plainName = regexp.MustCompile(`^\w[\w-]{0,63}$`)

// idOf makes a name fit for a discovery topic and for a template. A plain name stays
// as it is, so that an ACL can match it to a user, and never starts as a digest does.
func idOf(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return fmt.Sprintf("-%.12x", sha256.Sum256([]byte(name)))
}

func (l *Link) discoveryTopic(object string) string {
	return "homeassistant/device/" + idOf(l.robot) + "/" + object + "/config"
}

func (l *Link) newDiscovery(commands broker.Channel) discovery {
	return discovery{
		Device: device{Identifiers: "s1edge/" + idOf(l.robot), Name: l.robot}, Origin: origin{"s1edge"},
		Availability: availabilityChannel.Of(l.robot), CommandTopic: commands.Of(l.robot), Components: map[string]component{},
	}
}

func (d discovery) add(key string, c component) {
	c.UniqueID = d.Device.Identifiers + "/" + key
	d.Components[key] = c
}

func (d discovery) encode() []byte {
	payload, _ := json.Marshal(d) // text and whole numbers always encode
	return payload
}

func sensor(name, field string) component {
	return component{Platform: "sensor", Name: name, Template: "{{ value_json." + field + " }}", ExpireAfter: expirySeconds}
}

func problem(name, field string) component {
	c := sensor(name, field+" | iif('ON', 'OFF')")
	c.Platform, c.DeviceClass = "binary_sensor", "problem"
	return c
}

// describe has every entity but the tasks' buttons.
func (l *Link) describe(status supervise.Status) []byte {
	d := l.newDiscovery(broker.Stop)
	d.StateTopic, d.Device.Model, d.Device.Version = stateChannel.Of(l.robot), "Robot", status.Version
	if status.Simulated {
		d.Device.Model = "Simulated robot"
	}
	d.add("stop", component{Platform: "button", Name: "STOP", Icon: "mdi:stop-circle"})
	d.add("state", sensor("State", "state"))
	d.add("reason", sensor("Reason", "reason"))
	d.add("detail", sensor("Detail", "detail"))
	d.add("task", sensor("Task", "task"))
	d.add("needs_person", problem("Needs a person", "needs_person"))
	d.add("unconfirmed", problem("Stop unconfirmed", "unconfirmed"))
	if len(l.tasks) > 0 {
		d.add("last_press", sensor("Last press", "last_press"))
	}
	for id, f := range l.facts {
		d.add("fact_"+id, sensor(f.name, "facts.get('"+id+"')"))
	}
	return d.encode()
}
