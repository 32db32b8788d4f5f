package grbl

import (
	"fmt"
	"math"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// farthest bounds a coordinate, in mm, and so the length of a line.
const farthest = 100_000

var axisNames = []string{"x", "y", "z"}

// A point is x, y and z, in mm and machine coordinates.
type point [3]float64

func (p point) distance(q point) float64 {
	return math.Hypot(math.Hypot(p[0]-q[0], p[1]-q[1]), p[2]-q[2])
}

// An axis is one that the envelope lists. No other is ever moved, except by homing.
type axis struct {
	name      string
	index     int
	low, high float64
}

type config struct {
	axes          []axis
	positions     map[string]point
	feed, maxJog  float64 // mm/min and mm
	maxRPM        float64 // zero with no spindle
	maxOn         time.Duration
	timeout       time.Duration // for an answer
	homingTimeout time.Duration
}

func readConfig(section conf.Node) *config {
	section.Only("driver", "port", "baud", "boot", "envelope", "positions", "feed", "max_jog", "spindle", "timeout", "homing_timeout")
	c := &config{
		axes:          readEnvelope(section.Need("envelope", "{x: [-200, -1], y: [-150, -1], z: [-40, -1]}")),
		positions:     map[string]point{},
		feed:          section.Need("feed", "500").NumberIn(1, 60_000, 60_000),
		maxJog:        section.Get("max_jog").NumberIn(0.01, farthest, 10),
		timeout:       section.Get("timeout").Duration(600 * time.Millisecond),
		homingTimeout: section.Get("homing_timeout").Duration(time.Minute),
	}
	if least := 300 * time.Millisecond; c.timeout < least {
		section.Get("timeout").Errorf("a timeout of %s leaves no room to ask twice; use %s or more", c.timeout, least)
	}
	for _, entry := range section.Get("positions").Entries() {
		if entry.Name == between || entry.Name == notHomed {
			entry.Key.Errorf("%q is what the `position` reading says away from every position; use another name", entry.Name)
		}
		c.positions[entry.Name] = c.readPosition(entry)
	}
	if spindle := section.Get("spindle"); spindle.Exists() {
		spindle.Only("max_rpm", "max_on")
		c.maxRPM = spindle.Need("max_rpm", "1000").NumberIn(1, 100_000, 100_000)
		c.maxOn = spindle.Need("max_on", "30s").Duration(time.Second)
	}
	return c
}

func readEnvelope(node conf.Node) (axes []axis) {
	node.Only(axisNames...)
	for index, name := range axisNames {
		span := node.Get(name)
		if !span.Exists() {
			continue
		}
		a := axis{name, index, -farthest, farthest}
		if ends := span.Items(); len(ends) == 2 && ends[0].Exists() && ends[1].Exists() {
			a.low, a.high = ends[0].NumberIn(-farthest, farthest, a.low), ends[1].NumberIn(-farthest, farthest, a.high)
		} else if span.IsList() {
			span.Errorf("the envelope's %s needs its two ends, in mm; write it like [-200, -1]", name)
		}
		if a.low >= a.high {
			span.Errorf("the envelope's %s goes from %g to %g; put the lower end first", name, a.low, a.high)
			a.low, a.high = -farthest, farthest
		}
		axes = append(axes, a)
	}
	if node.IsMap() && len(axes) == 0 {
		node.Errorf("the envelope has no axis; add one like `x: [-200, -1]`")
	}
	return axes
}

func (c *config) readPosition(entry conf.Entry) (p point) {
	if len(c.axes) == 0 { // which has been reported
		return p
	}
	var names []string
	for _, a := range c.axes {
		names = append(names, a.name)
	}
	entry.Value.Only(names...)
	for _, a := range c.axes {
		node := entry.Value.Need(a.name, fmt.Sprint(a.high))
		if p[a.index] = node.NumberIn(-farthest, farthest, a.high); p[a.index] < a.low || p[a.index] > a.high {
			node.Errorf("position %q has %s at %g, outside the envelope; use a value from %g to %g, in machine coordinates",
				entry.Name, a.name, p[a.index], a.low, a.high)
		}
	}
	return p
}

// shift returns where a jog leads.
func (c *config) shift(from point, args driver.Args) point {
	for _, a := range c.axes {
		from[a.index] += args[a.name].Number
	}
	return from
}

// outside says how a point misses the envelope by more than slack, or is "".
func (c *config) outside(p, slack point) string {
	for _, a := range c.axes {
		if at := p[a.index]; at < a.low-slack[a.index] || at > a.high+slack[a.index] {
			return fmt.Sprintf("%s = %.3f, outside the envelope's %g to %g", a.name, at, a.low, a.high)
		}
	}
	return ""
}

func (c *config) formatPoint(p point) (text string) {
	for _, a := range c.axes {
		text += fmt.Sprintf(", %s = %.3f", a.name, p[a.index])
	}
	return text[len(", "):]
}
