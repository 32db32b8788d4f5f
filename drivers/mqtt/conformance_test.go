package mqtt_test

import (
	"testing"

	"s1edge/drivers/drivertest"
	"s1edge/drivers/mqtt"
)

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: mqtt.Driver(),
		File: `
device: {readings: {warmth: {topic: celsius, max_age: 1s}}}
sim: {celsius: {payload: "21.5"}}`,
	})
}
