package sensor

import (
	"fmt"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/drivers/driver"
	"s1edge/drivers/sensor/sensorsim"
)

// LIDARLite returns the driver named "lidarlite", for Garmin's LIDAR-Lite v3.
func LIDARLite() driver.Driver {
	return Chip{
		Title: "LIDAR-Lite", Address: 0x62, Every: 30 * time.Millisecond,
		Readings: []Reading{{Name: "range_cm", Unit: "cm", Usual: 200}},
		Start:    startLIDARLite, Emulate: sensorsim.LIDARLite,
	}.Driver("lidarlite")
}

func startLIDARLite(bus Bus) (Measure, error) {
	lidar := i2c.NewLIDARLiteDriver(bus)
	return func() ([]float64, error) {
		cm, err := lidar.Distance()
		if err != nil {
			return nil, err
		}
		return []float64{float64(cm)}, checkLIDARLite(bus)
	}, lidar.Start()
}

// checkLIDARLite reads the status, since Gobot returns a distance whether or not one was measured.
func checkLIDARLite(bus Bus) error {
	const (
		statusRegister                = 0x01
		busy, noEcho, healthy, failed = 0x01, 0x08, 0x20, 0x40
	)
	// Two transfers: the chip does not take a repeated start.
	if err := bus.WriteByte(statusRegister); err != nil {
		return err
	}
	status, err := bus.ReadByte()
	switch {
	case err != nil:
		return err
	case status&(busy|healthy|failed) != healthy:
		return fmt.Errorf("its status is 0x%02x, not that of a sound measurement; check that it is a v3, on a steady 5 V with its 680 µF capacitor", status)
	case status&noEcho != 0:
		return Unknown("no echo came back; what is ahead is too far, too dark or a mirror")
	}
	return nil
}
