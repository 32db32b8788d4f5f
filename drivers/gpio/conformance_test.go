package gpio_test

import (
	"testing"

	"s1edge/drivers/drivertest"
	"s1edge/drivers/gpio"
	"s1edge/drivers/gpio/gpiosim"
)

func TestOutputConformance(t *testing.T) {
	for name, subject := range map[string]struct{ file, operation string }{
		"relay":      {"device: {pin: 11}", "on"},
		"active low": {"device: {pin: GPIO17, active_low: true}", "pulse"},
		"lamp":       {"device: {pin: 11, moves: false, safe: off, max_on: 60s}", "on"},
		"keep":       {"device: {pin: 11, active_low: true, safe: keep}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			drivertest.Run(t, drivertest.Subject{
				Driver: gpio.Output(), File: subject.file, Operation: subject.operation,
				AtWork: func(b *drivertest.Bench) bool { return b.Attachment.(*gpiosim.Output).On() },
			})
		})
	}
}

func TestSwitchConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{Driver: gpio.Switch(), File: "device: {pin: 13, normally_closed: true}"})
}
