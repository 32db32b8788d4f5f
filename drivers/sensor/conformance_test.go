package sensor_test

import (
	"testing"

	"s1edge/drivers/drivertest"
	"s1edge/drivers/sensor"
)

func TestConformance(t *testing.T) {
	for _, subject := range []drivertest.Subject{
		{Driver: sensor.LIDARLite(), File: "device: {}"},
		{Driver: sensor.ADS1115(), File: "device: {address: 0x49, readings: {battery: {channel: 0, scale: 3}, rail: {channel: 3}}}"},
		{Driver: sensor.MPU6050(), File: "device: {bus: 3}"},
	} {
		t.Run(subject.Driver.Name, func(t *testing.T) { drivertest.Run(t, subject) })
	}
}
