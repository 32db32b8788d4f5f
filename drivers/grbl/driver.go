// Package grbl drives a gantry, a router or a plotter under GRBL 1.1. Its manual
// is docs/grbl.md.
//
// Three traits of the firmware shape it:
//
//   - It runs whatever is queued, host or no host. So one line is out at a time.
//   - Its `ok` means accepted. So an operation ends on a status report.
//   - It counts steps from wherever it woke up. So its position counts only after
//     this driver has homed it, and until anything could have lost a step.
//
// The driver starts no goroutine: whichever call is waiting reads the port.
package grbl

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/grbl/grblsim"
	"s1edge/drivers/port"
)

// Driver returns the driver named "grbl".
func Driver() driver.Driver { return driver.Driver{Name: "grbl", Configure: configure} }

func configure(section conf.Node) driver.Spec {
	c := readConfig(section)
	address := port.ConfigureNetwork(section, 115_200)
	address.Boot = section.Get("boot").Duration(2 * time.Second)
	return driver.Spec{
		Port: address, Operations: c.operations(), Readings: c.readings(), Places: c.places(),
		Stop:    "Brakes, switches the spindle off and empties the queue, confirmed from its status. It stays homed if it could brake.",
		Braking: 3 * time.Second, // past the time at which it is reset without braking
		New:     func(host driver.Host) driver.Device { return newMachine(c, host) },
		Emulate: func(section conf.Node) driver.Emulator { return emulate(c, section) },
	}
}

func (c *config) operations() []driver.Operation {
	feed := driver.Arg{Name: "feed", Optional: true, Min: 1, Max: c.feed}
	jog := driver.Operation{Name: "jog", Paced: true, Check: c.checkJog}
	for _, a := range c.axes {
		reach := min(c.maxJog, a.high-a.low)
		jog.Args = append(jog.Args, driver.Arg{Name: a.name, Optional: true, Min: -reach, Max: reach})
	}
	jog.Args = append(jog.Args, feed)
	position := driver.Arg{Name: "position", Kind: driver.KindText, OneOf: c.positionNames()}
	operations := []driver.Operation{{Name: "home", Timeout: c.homingTimeout + 4*c.timeout}, {Name: "move", Paced: true, Args: []driver.Arg{position, feed}}, jog}
	if c.maxRPM > 0 {
		operations = append(operations,
			driver.Operation{Name: "spindle_on", Instant: true, Args: []driver.Arg{{Name: "rpm", Min: 1, Max: c.maxRPM}}},
			driver.Operation{Name: "spindle_off", Effect: driver.Switches, Instant: true})
	}
	return operations
}

func (c *config) places() *driver.Places {
	places := &driver.Places{Key: "positions", Jogged: true}
	for _, a := range c.axes {
		places.Coordinates = append(places.Coordinates, driver.Coordinate{Key: a.name, Reading: a.name, Low: a.low, High: a.high})
	}
	return places
}

// positionNames is never nil, which would allow any name.
func (c *config) positionNames() []string {
	return append([]string{}, slices.Sorted(maps.Keys(c.positions))...)
}

func (c *config) checkJog(args driver.Args) error {
	switch length := c.shift(point{}, args).distance(point{}); {
	case length == 0:
		return errors.New("it goes nowhere; give it a distance in mm, like {z: -2}")
	case length > c.maxJog:
		return fmt.Errorf("it goes %.4g mm, and max_jog is %g; shorten it, or move to a named position", length, c.maxJog)
	}
	return nil
}

// emulate builds a machine that fits the robot file, from its `sim:` section.
func emulate(c *config, section conf.Node) *grblsim.Machine {
	section.Only("start", "surface", "acceleration")
	top := max(c.feed, 3000)
	acceleration := section.Get("acceleration").NumberIn(1, 100_000, top/60/0.2)
	world := grblsim.Config{Home: grblsim.Point{-1, -1, -1}, Settings: map[int]float64{21: 1, 22: 1, 25: top, 30: max(c.maxRPM, 1000)}}
	for i := range axisNames {
		world.Settings[110+i], world.Settings[120+i] = top, acceleration
	}
	for _, a := range c.axes {
		world.Home[a.index] = min(max(-1, a.low), a.high)
	}
	start := section.Get("start")
	start.Only(axisNames...)
	for i, name := range axisNames {
		world.Start[i] = start.Get(name).Varied(start.Get(name).NumberIn(-farthest, farthest, world.Home[i]))
	}
	if surface := section.Get("surface"); surface.Exists() {
		world.Surface = new(surface.NumberIn(-farthest, farthest, 0))
	}
	return grblsim.New(world)
}
