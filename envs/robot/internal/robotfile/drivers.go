package robotfile

import (
	"s1edge/drivers/camera"
	"s1edge/drivers/driver"
	"s1edge/drivers/feetech"
	"s1edge/drivers/gpio"
	"s1edge/drivers/grbl"
	"s1edge/drivers/motor"
	"s1edge/drivers/mqtt"
	"s1edge/drivers/sensor"
	"s1edge/drivers/serial"
	"s1edge/drivers/servo"
)

// BuiltIn lists the drivers that every robot file can name.
func BuiltIn() []driver.Driver {
	return []driver.Driver{
		feetech.Driver(),
		serial.Driver(),
		grbl.Driver(),
		mqtt.Driver(),
		gpio.Output(),
		gpio.Switch(),
		motor.Motor(),
		motor.Drive(),
		servo.Driver(),
		sensor.LIDARLite(),
		sensor.ADS1115(),
		sensor.MPU6050(),
		camera.Driver(),
	}
}
