package boards

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

const pi4Model = "Raspberry Pi 4 Model B Rev 1.4"

func (r fakeRoot) as(board string) *linux { return newLinux(named(r.T, board), r.path) }

func TestAnotherComputerIsRefusedEverything(t *testing.T) {
	for model, want := range map[string][]string{
		"Raspberry Pi 5 Model B Rev 1.0": {"is for a Raspberry Pi 4, but this is a Raspberry Pi 5", "`board: pi5`"},
		"Orange Pi Zero 3":               {"Orange Pi Zero 3, whose pins", "--sim"},
		"":                               {"no pin header", "--sim"},
	} {
		root := newRoot(t, model)
		root.put("dev/i2c-1", "")
		hardware := root.as("pi4")
		pin := pinOf(t, hardware.board, "12")
		_, lineErr := hardware.Line(pin, DrivenLow)
		_, pwmErr := hardware.PWM(pin)
		_, busErr := hardware.I2C(I2CAddress{1, 0x40})
		for _, err := range []error{lineErr, pwmErr, busErr} {
			wantError(t, err, want...)
		}
	}
}

func TestTheComputerIsNotLookedAtUntilItIsUsed(t *testing.T) {
	root := newRoot(t, "")
	hardware := root.as("pi4")
	root.put("proc/device-tree/model", pi4Model)
	must(t, hardware.mismatch())
}

type fakeChip struct {
	name    string
	openErr error
	holders map[int]string
	taken   map[int]Mode
	open    bool
	line    fakeLine
}

func (c *fakeChip) label() string              { return c.name }
func (c *fakeChip) consumer(offset int) string { return c.holders[offset] }
func (c *fakeChip) Close() error               { c.open = false; return nil }

func (c *fakeChip) take(offset int, mode Mode) (Line, error) {
	if _, held := c.holders[offset]; held {
		return nil, syscall.EBUSY
	}
	c.taken = map[int]Mode{offset: mode}
	return &c.line, nil
}

type fakeLine struct{ told []string }

func (l *fakeLine) Read() (int, error)    { return 1, nil }
func (l *fakeLine) Write(level int) error { return l.note("write ", level) }
func (l *fakeLine) drive(level int) error { return l.note("drive ", level) }
func (l *fakeLine) Close() error          { return l.note("close") }

func (l *fakeLine) note(what ...any) error {
	l.told = append(l.told, fmt.Sprint(what...))
	return nil
}

func (r fakeRoot) withChips(board string, chips map[string]*fakeChip) *linux {
	for name := range chips {
		r.put("dev/"+name, "")
	}
	hardware := r.as(board)
	hardware.openChip = func(path string) (gpioChip, error) {
		chip := chips[filepath.Base(path)]
		chip.open = chip.openErr == nil
		return chip, chip.openErr
	}
	return hardware
}

func TestGPIOChipIsFoundByItsLabel(t *testing.T) {
	other, header := &fakeChip{name: "gpio-brcmstb@107d508500"}, &fakeChip{name: "pinctrl-rp1"}
	hardware := newRoot(t, "Raspberry Pi 5 Model B").withChips("pi5", map[string]*fakeChip{
		"gpiochip0": other, "gpiochip1": {openErr: syscall.EACCES}, "gpiochip4": header,
	})
	_, err := hardware.Line(pinOf(t, hardware.board, "11"), DrivenHigh)
	must(t, err)
	if header.taken[17] != DrivenHigh || other.taken != nil || header.open || other.open {
		t.Errorf("the header's chip is %+v, and the other %+v", header, other)
	}
}

func TestALineIsNotLetGoBetweenReadingAndWriting(t *testing.T) {
	chip := &fakeChip{name: "pinctrl-bcm2711"}
	hardware := newRoot(t, pi4Model).withChips("pi4", map[string]*fakeChip{"gpiochip0": chip})
	header := NewHeader(hardware.board, hardware)
	_, err := header.DigitalRead("11")
	must(t, err)
	must(t, header.DigitalWrite("11", 1))
	must(t, header.DigitalWrite("11", 0))
	if told := fmt.Sprint(chip.line.told); told != "[drive 1 write 1 write 0]" || chip.taken[17] != AsItIs {
		t.Errorf("the line was taken as %v, and told %s", chip.taken, told)
	}
}

func TestGPIOErrorsNameTheFix(t *testing.T) {
	for want, chip := range map[string]*fakeChip{
		"usermod -aG gpio":         {openErr: syscall.EACCES},
		"labelled pinctrl-bcm2711": {name: "raspberrypi-exp-gpio"},
		`in use by "lirc"`:         {name: "pinctrl-bcm2711", holders: map[int]string{17: "lirc"}},
	} {
		hardware := newRoot(t, pi4Model).withChips("pi4", map[string]*fakeChip{"gpiochip0": chip})
		_, err := hardware.Line(pinOf(t, hardware.board, "11"), DrivenLow)
		wantError(t, err, want)
	}
}

func TestJetsonIsNotAskedForAPull(t *testing.T) {
	chip := &fakeChip{name: "tegra-gpio"}
	hardware := newRoot(t, "Nano", "nvidia,jetson-nano").withChips("jetson-nano", map[string]*fakeChip{"gpiochip0": chip})
	_, err := hardware.Line(pinOf(t, hardware.board, "11"), PulledUp)
	if must(t, err); chip.taken[50] != Floating {
		t.Errorf("the line was taken as %v", chip.taken)
	}
}

func TestI2CErrorsNameTheFix(t *testing.T) {
	hardware := newRoot(t, pi4Model).as("pi4")
	_, err := hardware.I2C(I2CAddress{1, 0x40})
	wantError(t, err, "i2c-1", "`dtparam=i2c_arm=on`")
	_, err = hardware.I2C(I2CAddress{3, 0x40})
	wantError(t, err, "i2c-3", "i2cdetect -l")
	hardware.mayWrite = func(string) error { return syscall.EACCES }
	_, err = hardware.I2C(I2CAddress{1, 0x40})
	wantError(t, err, "usermod -aG i2c")
}

func TestHostOpensAndClosesTheBusThatIsNamed(t *testing.T) {
	root := newRoot(t, "")
	root.put("dev/i2c-9", "")
	isOpen := func() bool {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); filepath.Base(target) == "i2c-9" {
				return true
			}
		}
		return false
	}
	connection, err := root.as("host").I2C(I2CAddress{9, 0x40})
	must(t, err)
	wantError(t, connection.WriteByte(0), "inappropriate ioctl") // a plain file is no bus
	opened := isOpen()
	if must(t, connection.Close()); !opened || isOpen() {
		t.Errorf("the bus was open: %t, and is open after Close: %t", opened, isOpen())
	}
}
