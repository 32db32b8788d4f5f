package sensor_test

import (
	"encoding/binary"
	"testing"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards/boardsim"
	"s1edge/drivers/driver"
	"s1edge/drivers/drivertest"
	"s1edge/drivers/sensor"
	"s1edge/drivers/sensor/sensorsim"
)

// BH1750 returns the driver named "bh1750", for a light sensor.
func BH1750() driver.Driver {
	return sensor.Chip{
		Title: "BH1750", Address: 0x23, Every: 200 * time.Millisecond,
		Readings: []sensor.Reading{{Name: "lux", Unit: "lx", Usual: 300}},
		Start:    startBH1750,
		Emulate:  func(world sensorsim.World) boardsim.Chip { return &emulatedBH1750{world: world} },
	}.Driver("bh1750")
}

func startBH1750(bus sensor.Bus) (sensor.Measure, error) {
	light := i2c.NewBH1750Driver(bus)
	return func() ([]float64, error) {
		// Start asks for a measurement. Without one, the chip gives an old value, or zero.
		if err := light.Start(); err != nil {
			return nil, err
		}
		time.Sleep(180 * time.Millisecond)
		lux, err := light.Lux()
		return []float64{float64(lux)}, err
	}, nil
}

type emulatedBH1750 struct {
	world  sensorsim.World
	counts uint16
}

func (e *emulatedBH1750) Write(command []byte) error {
	if command[0] == i2c.BH1750_CONTINUOUS_HIGH_RES_MODE {
		e.counts = uint16(min(max(e.world("lux")*1.2, 0), 0xFFFF))
	}
	return nil
}

func (e *emulatedBH1750) Read(into []byte) error {
	binary.BigEndian.PutUint16(into, e.counts)
	return nil
}

func TestBH1750(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{Driver: BH1750(), File: "{device: {}, sim: {lux: 40}}"})
}
