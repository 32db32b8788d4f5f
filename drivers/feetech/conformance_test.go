package feetech_test

import (
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/drivertest"
	"s1edge/drivers/feetech"
	"s1edge/drivers/feetech/feetechsim"
)

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: feetech.Driver(),
		File: `
device: {port: /dev/null, joints: {pan: 1}, poses: {near: {pan: 0}, far: {pan: 90}}}
sim: {start: near}`,
		Operation: "move", Args: driver.Args{"pose": driver.Text("far")},
		AtWork: func(b *drivertest.Bench) bool { return b.Emulator.(*feetechsim.Arm).Moving() },
	})
}
