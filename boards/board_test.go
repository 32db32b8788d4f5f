package boards

import (
	"fmt"
	"strings"
	"testing"
)

func named(t *testing.T, name string) Board {
	t.Helper()
	board, found := Named(name)
	if !found {
		t.Fatalf("there is no board %q", name)
	}
	return board
}

func pinOf(t *testing.T, board Board, text string) Pin {
	t.Helper()
	pin, err := board.Pin(text)
	must(t, err)
	return pin
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want %q in it", err, part)
		}
	}
}

func TestPinsAreFoundAsPeopleWriteThem(t *testing.T) {
	for _, c := range []struct{ board, written, want string }{
		{"pi3", "11", "pinctrl-bcm2835 17"},
		{"pi4", "GPIO17", "pinctrl-bcm2711 17"},
		{"pi4", "gpio 17", "pinctrl-bcm2711 17"},
		{"pi4", "BCM17", "pinctrl-bcm2711 17"},
		{"pi5", "pin 11", "pinctrl-rp1 17"},
		{"pi-zero", "18", "pinctrl-bcm2835 24"},
		{"jetson-nano", "11", "tegra-gpio 50"},
		{"jetson-orin-nano", "11", "tegra234-gpio 112"},
		{"jetson-orin-nano", "pi.00", "tegra234-gpio 51"},
	} {
		if pin := pinOf(t, named(t, c.board), c.written); fmt.Sprint(pin.Chip, " ", pin.Line) != c.want {
			t.Errorf("%q on %s is %+v, want %s", c.written, c.board, pin, c.want)
		}
	}
}

func TestMissingPinsSayWhatToWrite(t *testing.T) {
	for _, c := range []struct{ board, written, want string }{
		{"pi4", "17", "for GPIO17 write that, or 11"},
		{"pi4", "GPIO99", "as in 40, or its name, as in GPIO21"},
		{"pi4", "", "has no GPIO"},
		{"jetson-nano", "GPIO17", "as in PJ.06"},
		{"host", "11", "set `board:`"},
	} {
		_, err := named(t, c.board).Pin(c.written)
		wantError(t, err, c.want)
	}
}

func TestTablesRepeatNothingAndLeaveOutPower(t *testing.T) {
	powerAndGround := map[int]bool{1: true, 2: true, 4: true, 6: true, 9: true, 14: true, 17: true, 20: true, 25: true, 30: true, 34: true, 39: true}
	for _, board := range All() {
		seen := map[string]bool{}
		for _, pin := range board.Pins {
			for _, key := range []string{fmt.Sprint("place ", pin.Number), pin.Name, fmt.Sprint("line ", pin.Line)} {
				if seen[key] {
					t.Errorf("%s has %s twice", board.Name, key)
				}
				seen[key] = true
			}
			if powerAndGround[pin.Number] || pin.Number > 40 || pinOf(t, board, pin.Name) != pin {
				t.Errorf("%s lists %+v", board.Name, pin)
			}
		}
	}
}

// The Nano's ports are A to Z, then AA, BB and so on, with eight lines each.
func TestNanoNamesAgreeWithTheirLines(t *testing.T) {
	for _, pin := range named(t, "jetson-nano").Pins {
		port := pin.Line / 8
		if want := fmt.Sprintf("P%s.%02d", strings.Repeat(string(rune('A'+port%26)), 1+port/26), pin.Line%8); pin.Name != want {
			t.Errorf("line %d is named %s, want %s", pin.Line, pin.Name, want)
		}
	}
}
