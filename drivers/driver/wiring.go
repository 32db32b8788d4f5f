package driver

import (
	"s1edge/boards"
	"s1edge/drivers/conf"
)

// Wiring is what a device uses of the board. The runtime checks it against the
// board and the other devices, and claims it.
type Wiring struct {
	Pins []PinUse
	I2C  []I2CUse
}

// A PinUse is one pin that a device uses.
type PinUse struct {
	At     conf.Node // holds the pin, as it was written
	PWM    bool
	Pulled bool // it relies on the board's own pull resistor
}

// An I2CUse is one address that a device uses. A negative bus is the board's own.
type I2CUse struct {
	At conf.Node
	boards.I2CAddress
}

// Pin reads a pin and adds it. It returns the pin as a Header takes it.
func (w *Wiring) Pin(node conf.Node) string { return w.add(PinUse{At: node}) }

// PWMPin is Pin for one that needs hardware PWM.
func (w *Wiring) PWMPin(node conf.Node) string { return w.add(PinUse{At: node, PWM: true}) }

// PulledPin is Pin for an input that has no pull resistor but the board's.
func (w *Wiring) PulledPin(node conf.Node) string { return w.add(PinUse{At: node, Pulled: true}) }

func (w *Wiring) add(use PinUse) string {
	if use.At.Exists() {
		w.Pins = append(w.Pins, use)
	}
	return use.At.Text()
}

// I2CDevice reads the `address` and `bus` keys of a section, and adds them.
func (w *Wiring) I2CDevice(section conf.Node, usualAddress int) boards.I2CAddress {
	const first, last = 0x08, 0x77 // the others are reserved
	address := boards.I2CAddress{Bus: section.Get("bus").IntIn(0, 255, -1), Address: section.Get("address").IntIn(first, last, usualAddress)}
	w.I2C = append(w.I2C, I2CUse{section.Get("address"), address})
	return address
}

// An Attachment stands in for a device that is wired to an emulated board.
type Attachment interface {
	// World says in a line how the emulated world stands.
	World() string
}
