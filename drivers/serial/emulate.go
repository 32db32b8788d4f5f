package serial

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
	"s1edge/drivers/serial/serialsim"
)

// emulate builds the board that the robot file describes, from its `sim:` section.
func emulate(p *protocol.Protocol, boot time.Duration, section conf.Node) *serialsim.Board {
	section.Only("readings", "operations", "stop", "banner", "error", "parts", "count")
	world := serialsim.Config{
		Protocol:   p,
		Boot:       boot * 3 / 4, // a file leaves its board some margin
		Banner:     readSimLine(section.Get("banner"), p.Banner),
		Error:      readSimLine(section.Get("error"), p.Error),
		Sensors:    map[string]serialsim.Sensor{},
		Operations: map[string]serialsim.Behaviour{},
	}
	readings, operations, stop := section.Get("readings"), section.Get("operations"), section.Get("stop")
	readings.Only(readingNames(p)...)
	for _, r := range p.Readings {
		world.Sensors[r.Name] = readSensor(readings.Get(r.Name), r)
	}
	var names []string
	for _, o := range p.Operations {
		names = append(names, o.Name)
		operations.Get(o.Name).Only("reply", "prints", "sets", "rates", "takes", "passes")
		world.Operations[o.Name] = readBehaviour(operations.Get(o.Name), p, o)
	}
	operations.Only(names...)
	stop.Only("reply", "sets")
	world.Stop = readBehaviour(stop, p, &protocol.Operation{Name: "the stop", Effect: driver.Switches, Expect: p.Stop.Expect})
	world.Parts, world.Count = readParts(section, p)
	return serialsim.New(world)
}

// readParts reads a sorter's queue, and the reading that counts it.
func readParts(section conf.Node, p *protocol.Protocol) (parts []string, count string) {
	for _, part := range section.Get("parts").Items() {
		parts = append(parts, part.Identifier("a part"))
	}
	var numbers []string
	for _, r := range p.Readings {
		if r.Kind == driver.KindNumber {
			numbers = append(numbers, r.Name)
		}
	}
	return parts, section.Get("count").OneOf(numbers...)
}

// readSensor reads a starting value, or a map that has one.
func readSensor(node conf.Node, r *protocol.Reading) serialsim.Sensor {
	sensor := serialsim.Sensor{Min: math.Inf(-1), Max: math.Inf(1)}
	start := node
	if node.IsMap() {
		node.Only("start", "min", "max", "line")
		start = node.Get("start")
		sensor.Min = node.Get("min").NumberIn(math.Inf(-1), math.Inf(1), sensor.Min)
		sensor.Max = node.Get("max").NumberIn(sensor.Min, math.Inf(1), sensor.Max)
		sensor.Line = protocol.Template(protocol.ReadLine(node.Get("line")))
		if sensor.Line != "" && !slices.Equal(sensor.Line.Names(), []string{r.Name}) {
			node.Get("line").Errorf("this line must hold the value once; write ${%s} in its place", r.Name)
			return sensor
		}
	}
	var valid bool
	if !start.Exists() {
		if sensor.Start, valid = r.Parse(r.Match.Example()); !valid {
			sensor.Start = driver.Value{Kind: r.Kind}
		}
		return sensor
	}
	if sensor.Start, valid = driver.Text(start.Text()).As(r.Kind); !valid {
		start.Errorf("%s cannot start at %q; give it %s", r.Name, start.Text(), r.Kind)
	} else if line, fits := sensor.Spell(r, sensor.Start); !fits {
		start.Errorf("the emulator would say %q, from which %#q does not read %s; change the value, or give the text as `line: RANGE ${%s}`",
			line, r.Match, sensor.Start, r.Name)
	} else if node.IsMap() && r.Kind == driver.KindNumber {
		sensor.Start.Number = min(max(start.Varied(sensor.Start.Number), sensor.Min), sensor.Max)
	}
	return sensor
}

func readBehaviour(node conf.Node, p *protocol.Protocol, o *protocol.Operation) serialsim.Behaviour {
	behaviour := serialsim.Behaviour{
		Reply:  protocol.Template(readSimLine(node.Get("reply"), o.Expect)),
		Sets:   map[string]protocol.Template{},
		Rates:  map[string]serialsim.Rate{},
		Prints: readPrints(node.Get("prints")),
	}
	if passes := node.Get("passes"); passes.Exists() {
		behaviour.Passes = passes.Identifier("a place")
	}
	checkArgNames(node.Get("reply"), behaviour.Reply, o)
	if o.Effect == driver.Moves && o.Lasts == 0 {
		behaviour.Takes = min(o.Timeout/2, 500*time.Millisecond)
	}
	behaviour.Takes = node.Get("takes").Duration(behaviour.Takes)

	sets, rates := node.Get("sets"), node.Get("rates")
	sets.Only(readingNames(p)...)
	rates.Only(readingNames(p)...)
	for _, r := range p.Readings {
		if set := sets.Get(r.Name); set.Exists() {
			value := protocol.Template(protocol.ReadLine(set))
			checkArgNames(set, value, o)
			if _, valid := driver.Text(string(value)).As(r.Kind); !valid && value != "" && len(value.Names()) == 0 {
				set.Errorf("%s cannot be %q; give it %s, or an argument as ${name}", r.Name, value, r.Kind)
			}
			behaviour.Sets[r.Name] = value
		}
		if rate := rates.Get(r.Name); rate.Exists() {
			if r.Kind != driver.KindNumber {
				rate.Errorf("%s is no number, so it has no rate; change it with `sets`", r.Name)
			} else if o.Lasts == 0 && behaviour.Takes == 0 {
				rate.Errorf("%s is over at once, so a rate does nothing; add `takes: 1s`, or use `sets`", o.Name)
			}
			behaviour.Rates[r.Name] = readRate(rate, o)
		}
	}
	return behaviour
}

// readPrints reads the lines that come ahead of a reply. ${n} numbers them.
func readPrints(node conf.Node) (lines []string) {
	const most = 20_000
	for _, item := range node.Items() {
		line, times := item, 1
		if item.IsMap() {
			item.Only("line", "times")
			line, times = item.Need("line", "ok"), item.Get("times").IntIn(1, most, 1)
		}
		if len(lines)+times > most {
			item.Errorf("this makes over %d lines; print fewer", most)
			break
		}
		text := protocol.ReadLine(line)
		for range times {
			lines = append(lines, strings.ReplaceAll(text, "${n}", strconv.Itoa(len(lines)+1)))
		}
	}
	return lines
}

func readRate(node conf.Node, o *protocol.Operation) serialsim.Rate {
	node.Only("per_second", "times")
	var numbers []string
	for _, arg := range o.Args {
		if arg.Kind == driver.KindNumber {
			numbers = append(numbers, arg.Name)
		}
	}
	return serialsim.Rate{PerSecond: node.Need("per_second", "-1").Number(), Times: node.Get("times").OneOf(numbers...)}
}

// readSimLine reads what the emulator says where the driver expects a pattern.
func readSimLine(node conf.Node, expected *protocol.Pattern) string {
	if !node.Exists() {
		return expected.Example()
	}
	return protocol.ReadLine(node)
}

func checkArgNames(node conf.Node, text protocol.Template, o *protocol.Operation) {
	var known []string
	for _, arg := range o.Args {
		known = append(known, arg.Name)
	}
	for _, name := range text.Names() {
		if node.Exists() && !slices.Contains(known, name) {
			node.Errorf("%s has no argument %q; %s", o.Name, name, conf.Suggest(name, known))
		}
	}
}

func readingNames(p *protocol.Protocol) []string {
	var names []string
	for _, r := range p.Readings {
		names = append(names, r.Name)
	}
	return names
}
