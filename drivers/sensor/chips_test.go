package sensor_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/internal/testkit"
	"s1edge/drivers/sensor"
)

const (
	bare    = "device: {}"
	battery = "device: {readings: {battery: {channel: 2, scale: 3}}}"
)

// The bytes here follow the data sheets, so that a driver and its emulator cannot share a mistake.
func TestRegisters(t *testing.T) {
	type registers = map[byte][]byte
	for _, c := range []struct {
		name          string
		driver        driver.Driver
		file          string
		registers     registers
		reading, want string // with no reading, want is in a fault
	}{
		{"a range", sensor.LIDARLite(), bare, registers{0x01: {0x20}, 0x0F: {0x01}, 0x10: {0x2C}}, "range_cm", "300"},
		{"a strong echo", sensor.LIDARLite(), bare, registers{0x01: {0x36}, 0x10: {9}}, "range_cm", "9"},
		{"no echo", sensor.LIDARLite(), bare, registers{0x01: {0x28}, 0x10: {1}}, "range_cm", "unknown: no echo"},
		{"still busy", sensor.LIDARLite(), bare, registers{0x01: {0x21}, 0x10: {99}}, "", "status is 0x21"},
		{"unhealthy", sensor.LIDARLite(), bare, registers{0x10: {99}}, "", "status is 0x00"},
		{"a process error", sensor.LIDARLite(), bare, registers{0x01: {0x60}}, "", "status is 0x60"},
		{"187.5 µV to a count", sensor.ADS1115(), battery, registers{0: {0x3E, 0x80}, 1: {0xE1, 0x83}}, "battery", "9"},
		{"below ground", sensor.ADS1115(), battery, registers{0: {0xFF, 0xF0}, 1: {0xE1, 0x83}}, "battery", "-0.009"},
		{"clipped", sensor.ADS1115(), battery, registers{0: {0x7F, 0xFF}, 1: {0xE1, 0x83}}, "battery", "unknown: channel 2"},
		{"just reset", sensor.ADS1115(), battery, registers{1: {0x85, 0x83}}, "", "does not keep its settings"},
		{"half a g along X", sensor.MPU6050(), bare, registers{0x75: {0x68}, 0x3B: {0x20, 0, 0, 0, 0x37, 0x6D}}, "pitch", "30"},
		{"minus half a g along Y", sensor.MPU6050(), bare, registers{0x75: {0x68}, 0x3B: {0, 0, 0xE0, 0, 0x37, 0x6D}}, "roll", "-30"},
		{"upside down", sensor.MPU6050(), bare, registers{0x75: {0x68}, 0x3B: {0, 0, 0, 0, 0xC0, 0}}, "tilt", "180"},
		{"all zeros", sensor.MPU6050(), bare, registers{0x75: {0x68}}, "tilt", "unknown: it feels only 0.0 g"},
		{"asleep on old values", sensor.MPU6050(), bare, registers{0x75: {0x68}, 0x6B: {0x40}, 0x3B: {0, 0, 0, 0, 0x40, 0}}, "", "gone to sleep"},
	} {
		t.Run(c.name, func(t *testing.T) {
			withRig(t, c.driver, c.file, func(r *rig) {
				if r.plug(&script{registers: c.registers}); c.reading == "" {
					r.fails(c.want)
				} else {
					r.reads(c.reading, c.want)
				}
			})
		})
	}
}

func TestRangeFollowsTheWheels(t *testing.T) {
	withRig(t, sensor.LIDARLite(), bare+"\nsim: {range_cm: {start: 400, follows: wheels.forward_cm, times: -1}}", func(r *rig) {
		r.reads("range_cm", "400")
		r.board.Provide("wheels.forward_cm", func() float64 { return 130 })
		r.reads("range_cm", "270")
		if world := r.sim.World(); world != "range_cm is 270 cm" {
			t.Errorf("the world is %q", world)
		}
		r.sim.Force("range_cm", 5000)
		r.reads("range_cm", "unknown: no echo")
	})
}

func TestEachChannelIsItsOwn(t *testing.T) {
	withRig(t, sensor.ADS1115(), "device: {readings: {battery: {channel: 2, scale: 3}, rail: {channel: 0}}}\nsim: {battery: 14.4}", func(r *rig) {
		r.reads("battery", "14.4") // 4.8 V at the pin, which Gobot's own range would clip
		r.reads("rail", "2.5")
		if first := r.board.Events()[0].Bytes; !bytes.Equal(first, []byte{0x01, 0xE1, 0x83}) {
			t.Errorf("it was set up with % x", first)
		}
	})
}

func TestOnlyAnUnscaledChannelIsInVolts(t *testing.T) {
	for keys, want := range map[string]string{"": "level is 2 V", ", scale: 20": "level is 2", ", scale: 20, unit: cm": "level is 2 cm"} {
		withRig(t, sensor.ADS1115(), "device: {readings: {level: {channel: 0"+keys+"}}}\nsim: {level: 2}", func(r *rig) {
			if world := r.sim.World(); world != want {
				t.Errorf("with %q the world is %q, want %q", keys, world, want)
			}
		})
	}
}

func TestTiltSurvivesADipInPower(t *testing.T) {
	withRig(t, sensor.MPU6050(), bare+"\nsim: {pitch: -45, roll: 45}", func(r *rig) {
		for range 2 {
			r.reads("tilt", "60")
			r.reads("pitch", "-45")
			r.reads("roll", "45")
			r.sim.PowerOn() // it is asleep now, and reads zero
		}
	})
}

func TestAnotherChipIsNotWrittenTo(t *testing.T) {
	withRig(t, sensor.MPU6050(), bare, func(r *rig) {
		r.plug(&script{})
		if r.fails("it is another part"); len(r.board.Events()) > 0 {
			t.Errorf("it was sent %v", r.board.Events())
		}
	})
}

func TestMistakes(t *testing.T) {
	for section, want := range map[string]string{
		"{}":                            "readings",
		"{readings: {}}":                "there are no readings",
		"{readings: {a: {scale: 2}}}":   "channel",
		"{readings: {a: {channel: 4}}}": "from 0 to 3",
		"{readings: {a: {channel: 0, scale: 0}}}":        "scale",
		"{readings: {a: {channel: 0, scael: 2}}}":        `did you mean "scale"`,
		"{address: 3, readings: {a: {channel: 0}}}":      "address",
		"{readings: {a: {channel: 1}, b: {channel: 1}}}": "channel 1 is read as a already",
	} {
		doc := testkit.Parse(section)
		if sensor.ADS1115().Configure(doc.Root()); doc.Mistakes() != 1 || !strings.Contains(doc.Err().Error(), want) {
			t.Errorf("%s: got %v, want one mistake with %q", section, doc.Err(), want)
		}
	}
}

func TestTheExampleIsThePage(t *testing.T) {
	page, pageErr := os.ReadFile("../../docs/embedding.md")
	source, sourceErr := os.ReadFile("example_test.go")
	if _, code, _ := bytes.Cut(source, []byte("\n)\n\n")); len(code) == 0 || !bytes.Contains(page, slices.Concat([]byte("```go\n"), code, []byte("```\n"))) {
		t.Errorf("docs/embedding.md does not show example_test.go from its imports on (%v, %v)", pageErr, sourceErr)
	}
	withRig(t, BH1750(), bare+"\nsim: {lux: 40}", func(r *rig) { r.reads("lux", "40") })
}
