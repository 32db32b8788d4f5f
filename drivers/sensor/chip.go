// Package sensor makes typed readings of Gobot's drivers for I2C sensors.
package sensor

import (
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/sensor/sensorsim"
)

// A Chip describes an I2C sensor that is polled for numbers.
type Chip struct {
	Title    string
	Address  int           // unless the file gives another
	Every    time.Duration // from the end of one measurement to the next
	Readings []Reading
	// Start sets the chip up. It is called again after a failed measurement,
	// since the chip may have lost its power and its settings.
	Start func(Bus) (Measure, error)
	// Emulate returns the chip's registers, just switched on.
	Emulate func(sensorsim.World) boardsim.Chip
}

// A Reading is one number that a chip measures. Its emulator finds Usual in
// the world, unless the file's `sim:` says otherwise.
type Reading = sensorsim.Quantity

// A Measure returns one new value for each of a chip's Readings, in their order.
type Measure func() ([]float64, error)

// Unknown is the error of a Measure when the chip works and cannot tell. It is
// no fault: the readings are unknown until the next measurement.
type Unknown string

func (u Unknown) Error() string { return string(u) }

// A Bus leads to one chip. Given to a Gobot driver, it overrides the driver's own address.
type Bus struct{ i2c.Connection }

// GetI2cConnection implements i2c.Connector.
func (b Bus) GetI2cConnection(int, int) (i2c.Connection, error) { return b.Connection, nil }

// DefaultI2cBus implements i2c.Connector.
func (Bus) DefaultI2cBus() int { return 0 }

// slack is how late a measurement may be: a busy computer's hiccup, and then a retry.
const slack = 450 * time.Millisecond

// Driver returns the driver of a chip that has no settings but its address and bus.
func (c Chip) Driver(name string) driver.Driver {
	return driver.Driver{Name: name, Configure: func(section conf.Node) driver.Spec {
		section.Only("driver", "address", "bus")
		return c.spec(section)
	}}
}

func (c Chip) spec(section conf.Node) driver.Spec {
	spec := driver.Spec{Stop: "Sends nothing, since it only measures."}
	address := spec.Wiring.I2CDevice(section, c.Address)
	for _, reading := range c.Readings {
		spec.Readings = append(spec.Readings, driver.Reading{Name: reading.Name, Unit: reading.Unit, MaxAge: c.Every + slack})
	}
	spec.New = func(host driver.Host) driver.Device { return newDevice(c, address, host) }
	spec.Attach = func(sim conf.Node, board *boardsim.Board, _ string) driver.Attachment {
		return sensorsim.Attach(sim, board, address, c.Readings, c.Emulate)
	}
	return spec
}
