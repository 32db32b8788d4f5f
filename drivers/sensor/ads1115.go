package sensor

import (
	"errors"
	"fmt"
	"math"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/drivers/sensor/sensorsim"
)

// ADS1115 returns the driver named "ads1115", for TI's four-channel converter.
func ADS1115() driver.Driver { return driver.Driver{Name: "ads1115", Configure: configureADS1115} }

// An input is the channel that a reading is on, behind a divider of some scale.
type input struct {
	name    string
	channel int
	scale   float64
}

func configureADS1115(section conf.Node) driver.Spec {
	section.Only("driver", "address", "bus", "readings")
	const example = "{battery: {channel: 0, scale: 3}}"
	chip := Chip{Title: "ADS1115", Address: 0x48, Every: 200 * time.Millisecond}
	listed := section.Need("readings", example)
	var inputs []input
	owners := map[int]string{}
	for _, entry := range listed.Entries() {
		entry.Value.Only("channel", "scale", "unit")
		channel := entry.Value.Need("channel", "0")
		in := input{entry.Key.Identifier("a reading"), channel.IntIn(0, 3, -1), entry.Value.Get("scale").NumberIn(0.001, 1000, 1)}
		if owner, taken := owners[in.channel]; taken && in.channel >= 0 {
			channel.Errorf("channel %d is read as %s already; give each reading its own", in.channel, owner)
		}
		owners[in.channel], inputs = in.name, append(inputs, in)
		unit := entry.Value.Get("unit").Text()
		if unit == "" && in.scale == 1 { // a scale may turn volts into anything
			unit = "V"
		}
		chip.Readings = append(chip.Readings, Reading{Name: in.name, Unit: unit, Usual: 2.5 * in.scale})
	}
	if len(inputs) == 0 && listed.IsMap() {
		listed.Errorf("there are no readings, so this device would do nothing; add one, as in %s", example)
	}
	chip.Start = func(bus Bus) (Measure, error) { return startADS1115(bus, inputs) }
	chip.Emulate = func(world sensorsim.World) boardsim.Chip {
		return sensorsim.ADS1115(func(channel int) float64 {
			for _, in := range inputs {
				if in.channel == channel {
					return world(in.name) / in.scale
				}
			}
			return 0
		})
	}
	return chip.spec(section)
}

func startADS1115(bus Bus, inputs []input) (Measure, error) {
	const (
		// The widest range, so that nothing below the supply is clipped. Gobot's own ends at 4.096 V.
		gain, fullScale = 0, 6.144
		perSecond       = 128
		configRegister  = 0x01
	)
	adc := i2c.NewADS1115Driver(bus)
	return func() (values []float64, _ error) {
		for _, in := range inputs {
			volts, err := adc.Read(in.channel, gain, perSecond)
			if err != nil {
				return nil, err
			}
			// A chip that was reset meanwhile says that it is ready, and gives 0 V.
			switch config, err := bus.ReadByteData(configRegister); {
			case err != nil:
				return nil, err
			case int(config) != 0xC1|in.channel<<4|gain<<1: // ready, against ground, single shot
				return nil, errors.New("it does not keep its settings; check its power, that it is an ADS1115, and that no other program uses it")
			case volts > fullScale-0.001:
				return nil, Unknown(fmt.Sprintf("channel %d is past the end of its range; check its divider", in.channel))
			}
			values = append(values, math.Round(volts*in.scale*1000)/1000)
		}
		return values, nil
	}, adc.Start()
}
