package robot

import (
	"fmt"

	"s1edge/boards"
	"s1edge/boards/boardsim"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

// readBoard picks the board that pins are checked against. A computer with no
// header takes a Pi 4's, so that a rover's file can be checked and simulated on it.
func (l *loader) readBoard(node conf.Node) {
	names := append([]string{"auto"}, namesOf(boards.All(), func(b boards.Board) string { return b.Name })...)
	var named bool
	if l.board, named = boards.Named(node.OneOf(names...)); named {
		return
	}
	if l.board = boards.Detect(); len(l.board.Pins) == 0 {
		l.board, _ = boards.Named("pi4")
	}
}

// readWiring checks what a device uses of the board, and notes it for the claims.
func (l *loader) readWiring(d *device) {
	use := func(at conf.Node, part, fix string) {
		if owner, taken := l.parts[part]; taken {
			at.Errorf("%s is used by %s already; %s", part, owner, fix)
		}
		l.parts[part], d.parts = d.name, append(d.parts, part)
	}
	for _, wanted := range d.Wiring.Pins {
		if wanted.At.IsList() || wanted.At.IsMap() {
			continue // reading it has said so
		}
		find := l.board.Pin
		if wanted.PWM {
			find = l.board.PWMPin
		}
		pin, err := find(wanted.At.Text())
		if err != nil {
			wanted.At.Errorf("%v", err)
			continue
		}
		if wanted.Pulled && l.board.FixedPulls {
			wanted.At.Errorf("a %s cannot switch on its pull resistors, so %s would read at random; fit a resistor of 4.7 kΩ, and add `resistor: true`", l.board.Title, pin)
		}
		before := l.doc.Mistakes()
		if use(wanted.At, pin.String(), "give each its own pin"); wanted.PWM && l.doc.Mistakes() == before {
			use(wanted.At, fmt.Sprintf("channel %d of %s", pin.PWM.Channel, pin.PWM.Device), "these two pins share one PWM channel, so use another")
		}
		if pin.Number == dataPin || pin.Number == clockPin {
			l.onI2CPins = append(l.onI2CPins, wanted.At)
		}
	}
	for _, wanted := range d.Wiring.I2C {
		if wanted.Bus < 0 {
			wanted.Bus = l.board.I2CBus
		}
		if wanted.Bus < 0 {
			wanted.At.Errorf("a %s has no I2C bus of its own; add `bus:` with the number of a /dev/i2c-N", l.board.Title)
			continue
		}
		for _, taken := range l.board.TakenI2C {
			l.parts[taken.String()] = "the " + l.board.Title
		}
		use(wanted.At, wanted.String(), "give each its own `address:`, or `bus:`")
		l.usesI2C = l.usesI2C || wanted.Bus == l.board.I2CBus
	}
}

// The places of the I2C bus on every header.
const dataPin, clockPin = 3, 5

func (l *loader) checkI2CPins() {
	for _, at := range l.onI2CPins {
		if l.usesI2C {
			at.Errorf("pins %d and %d are the I2C bus, which another device is on; use another pin", dataPin, clockPin)
		}
	}
}

// Board returns the board that the file's pins are on.
func (f *File) Board() boards.Board { return f.board }

// EmulatedBoard returns a new board with an emulator attached for each device
// that is wired to it, and those emulators by their devices' names.
func (f *File) EmulatedBoard() (*boardsim.Board, map[string]driver.Attachment) {
	board, attached := boardsim.New(f.board), map[string]driver.Attachment{}
	for _, d := range f.devices {
		if d.Attach != nil {
			attached[d.name] = d.Attach(d.sim, board, d.name)
		}
	}
	board.Complete()
	return board, attached
}
