package serial_test

import (
	"testing"

	"s1edge/drivers/drivertest"
	"s1edge/drivers/serial"
	"s1edge/drivers/serial/serialsim"
)

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: serial.Driver(),
		File: `
device:
  port: /dev/null
  stop: {send: STOP, expect: ^STOPPED}
  operations: {go: {send: GO, expect: ^OK, lasts: 5s}}
  readings: {range: {send: "RANGE?", match: '^RANGE (\d+)', type: number}}`,
		Operation: "go",
		AtWork:    func(b *drivertest.Bench) bool { return b.Emulator.(*serialsim.Board).Moving() },
	})
}
