package robotfile

import (
	"fmt"

	"s1edge/boards"
	"s1edge/drivers/conf"
)

// readBoard picks the board that pins are checked against. A computer with no
// header takes a Pi 4's, so that a rover's file can be checked and simulated on it.
func (l *loader) readBoard(node conf.Node) {
	names := append([]string{"auto"}, namesOf(boards.All(), func(b boards.Board) string { return b.Name })...)
	var named bool
	if l.Board, named = boards.Named(node.OneOf(names...)); named {
		return
	}
	if l.Board = boards.Detect(); len(l.Board.Pins) == 0 {
		l.Board, _ = boards.Named("pi4")
	}
}

// readWiring checks what a device uses of the board, and notes it for the claims.
func (l *loader) readWiring(d *Device) {
	use := func(at conf.Node, part, fix string) {
		if owner, taken := l.parts[part]; taken {
			at.Errorf("%s is used by %s already; %s", part, owner, fix)
		}
		l.parts[part], d.Parts = d.Name, append(d.Parts, part)
	}
	for _, wanted := range d.Wiring.Pins {
		if wanted.At.IsList() || wanted.At.IsMap() {
			continue // reading it has said so
		}
		find := l.Board.Pin
		if wanted.PWM {
			find = l.Board.PWMPin
		}
		pin, err := find(wanted.At.Text())
		if err != nil {
			wanted.At.Errorf("%v", err)
			continue
		}
		if wanted.Pulled && l.Board.FixedPulls {
			wanted.At.Errorf("a %s cannot switch on its pull resistors, so %s would read at random; fit a resistor of 4.7 kΩ, and add `resistor: true`", l.Board.Title, pin)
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
			wanted.Bus = l.Board.I2CBus
		}
		if wanted.Bus < 0 {
			wanted.At.Errorf("a %s has no I2C bus of its own; add `bus:` with the number of a /dev/i2c-N", l.Board.Title)
			continue
		}
		for _, taken := range l.Board.TakenI2C {
			l.parts[taken.String()] = "the " + l.Board.Title
		}
		use(wanted.At, wanted.String(), "give each its own `address:`, or `bus:`")
		l.usesI2C = l.usesI2C || wanted.Bus == l.Board.I2CBus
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
