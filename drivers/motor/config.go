// Package motor drives DC motors on an H-bridge such as an L298N or a TB6612:
// one by itself, or two as a differential drive. They give no feedback, so all
// that is confirmed is what the pins put out. docs/gpio.md has the keys and the wiring.
package motor

import (
	"time"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/motor/motorsim"
)

// Motor returns the driver of one DC motor.
func Motor() driver.Driver { return driver.Driver{Name: "motor", Configure: configureMotor} }

// Drive returns the driver of a differential drive: a left motor and a right one.
func Drive() driver.Driver { return driver.Driver{Name: "drive", Configure: configureDrive} }

type config struct {
	wiring   driver.Wiring
	channels []channelConfig
	standby  string  // empty if the bridge has no such pin
	maxSpeed float64 // in percent of full duty, like every speed here
	ramp     time.Duration
	maxRun   time.Duration
}

// A channelConfig is one motor's half of a bridge.
type channelConfig struct {
	reading           string
	pwm               string
	forward, backward string // the input that is high for each direction
}

func configureMotor(section conf.Node) driver.Spec {
	section.Only("driver", "pwm", "in1", "in2", "reversed", "standby", "max_speed", "ramp", "max_run")
	c := readBridge(section)
	c.readChannel(section, "duty")
	spec := c.spec(c.operation("run", "speed"))
	spec.Attach = func(sim conf.Node, board *boardsim.Board, device string) driver.Attachment {
		sim.Only("rpm")
		return motorsim.NewMotor(board, device, c.simPins(0), sim.Get("rpm").NumberIn(0, 100_000, 120))
	}
	return spec
}

func configureDrive(section conf.Node) driver.Spec {
	section.Only("driver", "left", "right", "standby", "max_speed", "ramp", "max_run")
	c := readBridge(section)
	for _, side := range []struct{ name, example string }{{"left", "{pwm: 12, in1: 16, in2: 18}"}, {"right", "{pwm: 35, in1: 29, in2: 31}"}} {
		wheel := section.Need(side.name, side.example)
		wheel.Only("pwm", "in1", "in2", "reversed")
		c.readChannel(wheel, side.name+"_duty")
	}
	spec := c.spec(c.operation("drive", "speed"), c.operation("turn", "speed"), c.operation("steer", "left", "right"))
	spec.Attach = func(sim conf.Node, board *boardsim.Board, device string) driver.Attachment {
		sim.Only("cm_per_s", "track_cm")
		return motorsim.NewDrive(board, device, motorsim.Chassis{
			Left: c.simPins(0), Right: c.simPins(1),
			CMPerSecond: sim.Get("cm_per_s").NumberIn(0, 10_000, 60), TrackCM: sim.Get("track_cm").NumberIn(1, 1000, 15),
		})
	}
	return spec
}

// speeds turns an operation into a speed for each channel.
func (c *config) speeds(operation string, args driver.Args) []float64 {
	switch speed := args["speed"].Number; {
	case len(c.channels) == 1:
		return []float64{speed}
	case operation == "drive":
		return []float64{speed, speed}
	case operation == "turn":
		return []float64{-speed, speed}
	default:
		return []float64{args["left"].Number, args["right"].Number}
	}
}

func readBridge(section conf.Node) *config {
	c := &config{
		maxSpeed: section.Get("max_speed").NumberIn(1, 100, 50),
		ramp:     section.Get("ramp").Duration(300 * time.Millisecond),
		maxRun:   section.Get("max_run").Duration(3 * time.Second),
	}
	c.standby = c.wiring.Pin(section.Get("standby"))
	return c
}

func (c *config) readChannel(section conf.Node, reading string) {
	channel := channelConfig{
		reading: reading, pwm: c.wiring.PWMPin(section.Need("pwm", "12")),
		forward: c.wiring.Pin(section.Need("in1", "16")), backward: c.wiring.Pin(section.Need("in2", "18")),
	}
	if section.Get("reversed").Flag() {
		channel.forward, channel.backward = channel.backward, channel.forward
	}
	c.channels = append(c.channels, channel)
}

// operation declares a move. Lasts bounds it, and the range of its speeds is the cap.
func (c *config) operation(name string, speeds ...string) driver.Operation {
	operation := driver.Operation{Name: name, Effect: driver.Moves, Lasts: c.maxRun, Paced: true}
	for _, speed := range speeds {
		operation.Args = append(operation.Args, driver.Arg{Name: speed, Kind: driver.KindNumber, Min: -c.maxSpeed, Max: c.maxSpeed})
	}
	return operation
}

func (c *config) spec(operations ...driver.Operation) driver.Spec {
	spec := driver.Spec{
		Wiring: c.wiring, Operations: operations,
		Stop: "cuts the power at once, and coasts; confirmed from the pins, since a motor gives no feedback",
		New:  func(host driver.Host) driver.Device { return newBridge(c, host) },
	}
	for _, channel := range c.channels {
		spec.Readings = append(spec.Readings, driver.Reading{Name: channel.reading, Kind: driver.KindNumber, Unit: "%", MaxAge: maxAge})
	}
	return spec
}

func (c *config) simPins(channel int) motorsim.Pins {
	pins := c.channels[channel]
	return motorsim.Pins{PWM: pins.pwm, Forward: pins.forward, Backward: pins.backward, Standby: c.standby}
}
