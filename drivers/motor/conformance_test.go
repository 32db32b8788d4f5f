package motor_test

import (
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/drivertest"
	"s1edge/drivers/motor"
	"s1edge/drivers/motor/motorsim"
)

func TestMotorConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: motor.Motor(), File: "device: {pwm: 12, in1: 16, in2: 18}",
		Operation: "run", Args: driver.Args{"speed": driver.Number(-40)},
		AtWork: func(b *drivertest.Bench) bool { return b.Attachment.(*motorsim.Motor).Powered() },
	})
}

// The ramp is long, so that each stop comes in the middle of it.
func TestDriveConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Subject{
		Driver: motor.Drive(), File: "device: {left: {pwm: 12, in1: 16, in2: 18}, right: {pwm: 35, in1: 29, in2: 31}, standby: 22, ramp: 2s}",
		Operation: "drive", Args: driver.Args{"speed": driver.Number(50)},
		AtWork: func(b *drivertest.Bench) bool { return b.Attachment.(*motorsim.Drive).Powered() },
	})
}
