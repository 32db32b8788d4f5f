package sensor

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/drivers/driver"
	"s1edge/drivers/sensor/sensorsim"
)

// MPU6050 returns the driver named "mpu6050", which tells tilt from gravity.
func MPU6050() driver.Driver {
	return Chip{
		Title: "MPU-6050", Address: 0x68, Every: 50 * time.Millisecond,
		Readings: []Reading{{Name: "tilt", Unit: "°"}, {Name: "pitch", Unit: "°"}, {Name: "roll", Unit: "°"}},
		Start:    startMPU6050, Emulate: sensorsim.MPU6050,
	}.Driver("mpu6050")
}

func startMPU6050(bus Bus) (Measure, error) {
	const (
		identityRegister, identity = 0x75, 0x68
		powerRegister, asleep      = 0x6B, 0x40
		waking                     = 50 * time.Millisecond // it reads zero at first, and its filter must fill
	)
	// Before any write, since real-time clocks have this address too.
	if found, err := bus.ReadByteData(identityRegister); err != nil {
		return nil, err
	} else if found != identity {
		return nil, fmt.Errorf("it says that it is chip 0x%02x, not 0x%02x, so it is another part; check the part and `address:`", found, identity)
	}
	// The filter keeps the motors' vibration from reading as tilt.
	imu := i2c.NewMPU6050Driver(bus, i2c.WithMPU6050Gravity(1), i2c.WithMPU6050DigitalFilter(i2c.MPU6050General_Dlpf5Hz))
	if err := imu.Start(); err != nil {
		return nil, err
	}
	time.Sleep(waking)
	return func() ([]float64, error) {
		if err := imu.GetData(); err != nil {
			return nil, err
		}
		if power, err := bus.ReadByteData(powerRegister); err != nil {
			return nil, err
		} else if power&asleep != 0 {
			return nil, errors.New("it has gone to sleep, as it does when its supply dips; check its power")
		}
		return angles(imu.Accelerometer)
	}, nil
}

// angles returns tilt, pitch and roll from an acceleration in g.
func angles(a i2c.MPU6050ThreeDData) ([]float64, error) {
	if g := math.Hypot(math.Hypot(a.X, a.Y), a.Z); g < 0.3 { // all zeros would read as level
		return nil, Unknown(fmt.Sprintf("it feels only %.1f g, so it is falling or broken", g))
	}
	degrees := func(y, x float64) float64 { return float64(int(math.Round(math.Atan2(y, x)*1800/math.Pi))) / 10 } // an int has no -0
	return []float64{degrees(math.Hypot(a.X, a.Y), a.Z), degrees(a.X, math.Hypot(a.Y, a.Z)), degrees(a.Y, a.Z)}, nil
}
