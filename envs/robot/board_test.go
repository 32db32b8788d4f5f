package robot

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
)

// wiredDriver takes a `pin`, a `pwm`, and with `i2c: true` an address.
var wiredDriver = driver.Driver{Name: "wired", Configure: func(section conf.Node) driver.Spec {
	spec := driver.Spec{Operations: []driver.Operation{{Name: "go"}}}
	spec.Wiring.Pin(section.Get("pin"))
	spec.Wiring.PWMPin(section.Get("pwm"))
	if section.Get("i2c").Exists() {
		spec.Wiring.I2CDevice(section, 0x40)
	}
	return spec
}}

// loadWired loads devices a and b, which are on lines 3 and 4.
func loadWired(board string, devices ...string) (*File, error) {
	text := "board: " + board + "\ndevices:\n"
	for i, keys := range devices {
		text += "  " + string(rune('a'+i)) + ": {driver: wired, " + keys + "}\n"
	}
	return fileOf(robotfile.LoadDevices("r.yaml", func(string) ([]byte, error) { return []byte(text), nil }, []driver.Driver{wiredDriver}))
}

func TestAPinIsTheSameHoweverItIsWritten(t *testing.T) {
	for _, written := range []string{`11`, `"11"`, `GPIO17`, `gpio17`} {
		file, err := loadWired("pi3", "pin: "+written)
		if err != nil {
			t.Fatal(err)
		}
		if parts := file.contents.Devices[0].Parts; !slices.Equal(parts, []string{"pin 11 (GPIO17)"}) || file.Board().Name != "pi3" {
			t.Errorf("%s is %q on %s", written, parts, file.Board().Name)
		}
	}
}

func TestAutoIsThisBoardOrElseAPi4(t *testing.T) {
	want := boards.Detect().Name
	if want == boards.Host().Name {
		want = "pi4"
	}
	if file, err := loadWired("auto", "pin: 11"); err != nil || file.Board().Name != want {
		t.Errorf("the board is %q (%v), want %q", file.Board().Name, err, want)
	}
}

func TestWiringMistakes(t *testing.T) {
	for _, c := range []struct {
		board   string
		devices []string
		want    string // empty if it loads
	}{
		{"pi4", []string{"pin: 11", "pin: GPIO17"}, "4: pin 11 (GPIO17) is used by a already; give each its own pin"},
		{"pi4", []string{"pin: 12, pwm: 12"}, "3: pin 12 (GPIO18) is used by a already"},
		{"pi4", []string{"pwm: 12", "pwm: 12"}, "4: pin 12 (GPIO18) is used by a already"},
		{"pi4", []string{"pin: 17"}, `3: the Raspberry Pi 4 has no GPIO at pin "17"; a bare number is a place on the header`},
		{"pi4", []string{"pin: [11]"}, `3: "pin" must be text`},
		{"host", []string{"pin: 11"}, `3: a plain Linux host has no pin "11"`},
		{"pi4", []string{"pwm: 11"}, "3: pin 11 (GPIO17) of the Raspberry Pi 4 cannot do PWM; use pin 12 (GPIO18) or"},
		{"pi4", []string{"pwm: GPIO18", "pwm: GPIO12"}, "4: channel 0 of 20c000.pwm is used by a already; these two pins share one PWM channel"},
		{"pi4", []string{"pwm: GPIO18", "pin: GPIO12"}, ""},
		{"pi5", []string{"pwm: GPIO18", "pwm: GPIO12"}, ""},
		{"pi4", []string{"i2c: true", "i2c: true, bus: 1"}, "4: 0x40 on I2C bus 1 is used by a already"},
		{"pi4", []string{"i2c: true", "i2c: true, address: 0x41"}, ""},
		{"pi4", []string{"pin: 3", "i2c: true"}, "3: pins 3 and 5 are the I2C bus"},
		{"pi4", []string{"pin: 3", "i2c: true, bus: 4"}, ""},
		{"jetson-orin-nano", []string{"i2c: true, bus: 1"}, "3: 0x40 on I2C bus 1 is used by the Jetson Orin Nano already"},
		{"jetson-orin-nano", []string{"i2c: true"}, ""},
		{"host", []string{"i2c: true"}, "3: a plain Linux host has no I2C bus of its own; add `bus:`"},
		{"host", []string{"i2c: true, bus: 9"}, ""},
		{"pi-4", []string{"pin: 11"}, `1: "board" cannot be "pi-4"; did you mean "pi4"?`},
	} {
		_, err := loadWired(c.board, c.devices...)
		if c.want == "" && err == nil {
			continue
		}
		if err == nil || c.want == "" || !strings.HasPrefix(err.Error(), "r.yaml:"+c.want) || strings.Count(err.Error(), "r.yaml:") != 1 {
			t.Errorf("%q on %s:\n got %v\nwant %s", c.devices, c.board, err, c.want)
		}
	}
}

func TestAJetsonsSwitchNeedsARealResistor(t *testing.T) {
	const file = "board: %s\ndevices: {door: {driver: switch, pin: 11, resistor: %t}}\nactions: {rest: {do: [wait: 1s]}}"
	for _, board := range boards.All() {
		for _, resistor := range []bool{false, true} {
			_, err := loadText(fmt.Sprintf(file, board.Name, resistor))
			if refused := strings.Contains(fmt.Sprint(err), "add `resistor: true`"); refused != (strings.Contains(board.Title, "Jetson") && !resistor) {
				t.Errorf("%s, with resistor %t: %v", board.Name, resistor, err)
			}
		}
	}
}
