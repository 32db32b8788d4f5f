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
	StateTopic   string               `json:"state_topic"`
	Components   map[string]component `json:"components"`
}

type device struct {
	Identifiers string `json:"identifiers"`
	Name        string `json:"name"`
	Model       string `json:"model"`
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

	CommandTopic       string `json:"command_topic,omitempty"`
	CommandTemplate    string `json:"command_template,omitempty"`
	Press              string `json:"payload_press,omitempty"`
	AttributesTopic    string `json:"json_attributes_topic,omitempty"`
	AttributesTemplate string `json:"json_attributes_template,omitempty"`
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

func discoveryTopic(robot string) string { return "homeassistant/device/" + idOf(robot) + "/config" }

func (d discovery) add(key string, c component) {
	c.UniqueID = d.Device.Identifiers + "/" + key
	d.Components[key] = c
}

func sensor(name, field string) component {
	return component{Platform: "sensor", Name: name, Template: "{{ value_json." + field + " }}", ExpireAfter: expirySeconds}
}

func problem(name, field string) component {
	c := sensor(name, field+" | iif('ON', 'OFF')")
	c.Platform, c.DeviceClass = "binary_sensor", "problem"
	return c
}

func (l *Link) describe(status supervise.Status) []byte {
	d := discovery{
		Device: device{Identifiers: "s1edge/" + idOf(l.robot), Name: l.robot, Model: "Robot", Version: status.Version}, Origin: origin{"s1edge"},
		Availability: availabilityChannel.Of(l.robot), StateTopic: stateChannel.Of(l.robot), Components: map[string]component{},
	}
	if status.Simulated {
		d.Device.Model = "Simulated robot"
	}
	d.add("stop", component{Platform: "button", Name: "STOP", Icon: "mdi:stop-circle", CommandTopic: broker.Stop.Of(l.robot)})
	d.add("state", sensor("State", "state"))
	d.add("reason", sensor("Reason", "reason"))
	d.add("detail", sensor("Detail", "detail"))
	d.add("task", sensor("Task", "task"))
	d.add("needs_person", problem("Needs a person", "needs_person"))
	d.add("unconfirmed", problem("Stop unconfirmed", "unconfirmed"))
	if len(l.tasks) > 0 {
		d.add("last_press", sensor("Last press", "last_press"))
	}
	for _, task := range l.tasks {
		d.add("start_"+idOf(task), l.startButton(task))
	}
	for id, f := range l.facts {
		d.add("fact_"+id, sensor(f.name, "facts.get('"+id+"')"))
	}
	payload, _ := json.Marshal(d) // text and whole numbers always encode
	return payload
}
