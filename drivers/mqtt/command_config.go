package mqtt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/mqtt/mqttsim"
)

// usualTimeout is how long a device has to confirm: enough for Wi-Fi that dozes, or a few hops of Zigbee.
const usualTimeout = 2 * time.Second

// longestLag leaves time for a confirmation within one attempt at a stop.
const longestLag = 300 * time.Millisecond

// commands are all that a device can be told.
type commands struct {
	operations []*command
	stop       *command
}

// readCommands makes the Spec of a sensor into that of a device that acts.
func readCommands(section conf.Node, readings []reading, spec *driver.Spec) {
	stop := section.Need("stop", "{topic: cmnd/lamp/POWER, payload: OFF, confirm: {lit: false}}")
	if !stop.Exists() {
		return
	}
	stop.Only("topic", "payload", "confirm")
	heard := spec.Feed.Topics
	all := commands{stop: readCommand("the stop", stop, readings, heard)}
	for _, entry := range section.Get("operations").Entries() {
		c := readOperation(entry, readings, heard)
		all.operations, spec.Operations = append(all.operations, c), append(spec.Operations, c.Operation)
	}
	all.checkAsks(section.Get("readings"), readings, heard)
	all.checkOptimism(section, heard)

	spec.Feed.Stop = new(all.stop.message(nil))
	spec.Stop = fmt.Sprintf("Publishes %#q on %s, and waits for the device to report that it has stopped.", all.stop.payload, all.stop.topic)
	spec.Braking = usualTimeout
	spec.New = func(host driver.Host) driver.Device {
		return &actuator{sensor: newSensor(readings, host), commands: all}
	}
	spec.Emulate = func(section conf.Node) driver.Emulator {
		return &mqttsim.Actuator{Publisher: emulate(readings, heard, section), Firmware: newFirmware(readings, all)}
	}
}

func readOperation(entry conf.Entry, readings []reading, heard []string) *command {
	node := entry.Value
	node.Only("topic", "payload", "args", "confirm", "effect", "lasts", "timeout")
	c := readCommand(entry.Key.Identifier("an operation"), node, readings, heard)
	c.Effect = map[string]driver.Effect{"observes": driver.Observes, "switches": driver.Switches}[node.Get("effect").OneOf("observes", "switches", "moves")]
	c.Lasts, c.timeout = node.Get("lasts").Duration(0), node.Get("timeout").Duration(usualTimeout)
	c.Timeout, c.Instant = c.timeout+time.Second, c.Lasts == 0 && c.Effect != driver.Moves
	if c.Effect == driver.Moves && !node.Get("lasts").Exists() && !node.Get("timeout").Exists() {
		node.Errorf("%s moves and has no end; add `lasts: 3s` if it goes on until it is stopped, "+
			"or a `timeout` if its `confirm` says that it is over, or `effect: switches` if nothing moves", c.Name)
	}
	return c
}

func readCommand(name string, node conf.Node, readings []reading, heard []string) *command {
	c := &command{
		Operation: driver.Operation{Name: name}, whole: map[string]bool{}, longest: map[string]int{},
		topic: template(readTopic(node.Need("topic", "cmnd/lamp/POWER"))), payload: template(node.Need("payload", "ON").Text()),
	}
	c.Check = func(args driver.Args) error { return c.check(args, heard) }
	used := append(c.topic.names(), c.payload.names()...)
	var declared []string
	for _, entry := range node.Get("args").Entries() {
		if declared = append(declared, entry.Name); !slices.Contains(used, entry.Name) {
			entry.Key.Errorf("%s is never sent; put ${%[1]s} in `payload`, or remove it", entry.Name)
		}
		c.Args = append(c.Args, c.readArg(entry))
	}
	c.confirm = readConfirm(node.Need("confirm", "{READING: VALUE}"), readings)
	for _, condition := range c.confirm {
		used = append(used, condition.value.names()...)
	}
	if at := slices.IndexFunc(used, func(name string) bool { return !slices.Contains(declared, name) }); at >= 0 {
		node.Errorf("%s has no argument %q; remove it, or for an operation, declare it under `args`", name, used[at])
	} else if len(used) == 0 {
		if err := c.Check(nil); err != nil {
			node.Errorf("%v", err)
		}
	}
	return c
}

func (c *command) readArg(entry conf.Entry) driver.Arg {
	node, arg := entry.Value, driver.Arg{Name: entry.Key.Identifier("an argument"), Kind: driver.KindText}
	node.Only("min", "max", "whole", "choices", "max_length")
	switch choices := node.Get("choices"); {
	case choices.Exists():
		for _, choice := range choices.Items() {
			if arg.OneOf = append(arg.OneOf, choice.Text()); !plainValue.MatchString(choice.Text()) {
				choice.Errorf("%.40q could be taken for more than a value; use only ASCII letters, digits and _.-", choice.Text())
			}
		}
		if choices.IsList() && len(arg.OneOf) == 0 {
			choices.Errorf("%s has no choices; list at least one", arg.Name)
		}
	case node.Get("max_length").Exists():
		if c.longest[arg.Name] = node.Get("max_length").IntIn(1, maxText, maxText); slices.Contains(c.topic.names(), arg.Name) {
			node.Errorf("%s is part of the topic, so it could name any device or command; list its `choices`", arg.Name)
		}
	default:
		const largest = 1e10
		arg.Kind, c.whole[arg.Name] = driver.KindNumber, node.Get("whole").Flag()
		arg.Min, arg.Max = node.Need("min", "0").NumberIn(-largest, largest, -largest), node.Need("max", "100").NumberIn(-largest, largest, largest)
		if arg.Min > arg.Max {
			node.Errorf("the min of %s is above its max; swap them", arg.Name)
		}
	}
	return arg
}

func readConfirm(node conf.Node, readings []reading) (confirm []condition) {
	if node.Exists() && (!node.IsMap() || len(node.Entries()) == 0) {
		node.Errorf("confirm is the values that readings must arrive with; write it like `confirm: {lit: true}`")
		return nil
	}
	var names []string
	for _, r := range readings {
		names = append(names, r.Name)
	}
	for _, entry := range node.Entries() {
		switch at := slices.Index(names, entry.Name); {
		case at < 0:
			entry.Key.Errorf("this device has no reading %q; %s", entry.Name, conf.Suggest(entry.Name, names))
		case readings[at].Kind >= driver.KindList:
			entry.Key.Errorf("%s is %s, which confirms nothing; use a number, a text or a flag", entry.Name, readings[at].Kind)
		case readings[at].lag > longestLag || readings[at].lag > 0 && readings[at].stands():
			entry.Key.Errorf("with its lag, %s could not show in time that it was measured after the command; "+
				"confirm by the device's own state, or by a steady reading with a lag of %s at most", entry.Name, longestLag)
		default:
			confirm = append(confirm, condition{at, readings[at].Kind, template(entry.Value.Text())})
		}
	}
	return confirm
}

// checkAsks refuses a question that is a command, since even `doctor` asks them.
func (all commands) checkAsks(listed conf.Node, readings []reading, heard []string) {
	for _, r := range readings {
		if r.ask == nil {
			continue
		}
		if c, _ := all.find(*r.ask); c != nil && c.Effect != driver.Observes || slices.Contains(heard, r.ask.Topic) {
			listed.Get(r.Name).Get("ask").Errorf("this would command the device, or pass for its answer; give the message that only has it publish %s", r.Name)
		}
	}
}

// checkOptimism knows Zigbee2MQTT by the form of its topics, since their first level can be changed.
func (all commands) checkOptimism(section conf.Node, heard []string) {
	said := section.Get("optimistic")
	suspect := slices.ContainsFunc(append([]*command{all.stop}, all.operations...), func(c *command) bool {
		return strings.HasPrefix(string(c.topic), "zigbee2mqtt/") || slices.ContainsFunc(heard, func(topic string) bool {
			return strings.HasPrefix(string(c.topic)+"/", topic+"/set/")
		})
	})
	if said.Flag() || suspect && !said.Exists() {
		section.Errorf("Zigbee2MQTT by default publishes the state that it asked for, which confirms nothing; " +
			"set `optimistic: false` for the device there, and then say so with `optimistic: false` here")
	}
}

// find returns the command that a message is, if any, and its arguments.
func (all commands) find(message driver.Message) (*command, driver.Args) {
	for _, c := range append([]*command{all.stop}, all.operations...) {
		form := c.topic + "\n" + c.payload
		literals := placeholder.Split(string(form), -1)
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		pattern, err := regexp.Compile("^" + strings.Join(literals, "("+plainPattern+")") + "$")
		if err != nil { // it is not UTF-8
			continue
		}
		if match := pattern.FindStringSubmatch(message.Topic + "\n" + string(message.Payload)); match != nil {
			args := driver.Args{}
			for i, name := range form.names() {
				args[name] = driver.Text(match[i+1])
			}
			return c, args
		}
	}
	return nil, nil
}
