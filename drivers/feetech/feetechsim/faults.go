package feetechsim

import (
	"math"

	"s1edge/drivers/feetech/internal/sts"
)

// Obstruct pins a joint where it stands, or frees it.
func (a *Arm) Obstruct(joint string, obstructed bool) {
	defer a.lock()()
	a.servo(joint).obstructed = obstructed
}

// Overload makes a joint need all the drive that it may use, or relieves it.
// Past its threshold, the servo's own protection trips two seconds later.
func (a *Arm) Overload(joint string, overloaded bool) {
	defer a.lock()()
	a.servo(joint).overloaded = overloaded
}

// SetTemperature heats a servo. Above 70 °C it raises its alarm.
func (a *Arm) SetTemperature(joint string, celsius int) {
	defer a.lock()()
	a.servo(joint).table.Set(sts.Temperature, celsius)
}

// SetVoltage changes the supply. Outside 4 to 14 V every servo raises its alarm.
func (a *Arm) SetVoltage(volts float64) {
	defer a.lock()()
	for _, s := range a.servos {
		s.table.Set(sts.Voltage, int(math.Round(volts*10)))
	}
}

// SetRegister changes a byte of a servo's control table, with no side effect.
func (a *Arm) SetRegister(joint string, address int, value byte) {
	defer a.lock()()
	a.servo(joint).table[address] = value
}

// Place puts a joint at an angle by hand, even past its limits. If its torque
// is on, it then drives back.
func (a *Arm) Place(joint string, angle Degrees) {
	defer a.lock()()
	a.servo(joint).place(angle)
}

// Silence makes servos stop answering, or answer again. They still obey.
// With no joints named, it applies to all.
func (a *Arm) Silence(silent bool, joints ...string) {
	defer a.lock()()
	for _, s := range a.named(joints) {
		s.silent = silent
	}
}

// PowerCycle restarts servos, as a brown-out does: they go limp and forget
// their goals and settings. With no joints named, it applies to all.
func (a *Arm) PowerCycle(joints ...string) {
	defer a.lock()()
	for _, s := range a.named(joints) {
		s.powerUp()
	}
	a.updateGrip()
}

func (a *Arm) named(joints []string) []*servo {
	if len(joints) == 0 {
		return a.servos
	}
	servos := make([]*servo, len(joints))
	for i, joint := range joints {
		servos[i] = a.servo(joint)
	}
	return servos
}

// Echo makes the line return every byte that the host sends, or stop doing so.
func (a *Arm) Echo(echo bool) {
	defer a.lock()()
	a.line.echo = echo
}

// CorruptNextReply flips a bit in one servo's reply. Calls add up.
func (a *Arm) CorruptNextReply() {
	defer a.lock()()
	a.line.corruptReplies++
}

// DropNextReply loses one servo's reply. Calls add up.
func (a *Arm) DropNextReply() {
	defer a.lock()()
	a.line.dropReplies++
}

// DropNextWrite loses a write on its way to the servos. Calls add up.
func (a *Arm) DropNextWrite() {
	defer a.lock()()
	a.line.dropWrites++
}

// lineFaults is what is wrong with the wire itself.
type lineFaults struct {
	echo                                    bool
	corruptReplies, dropReplies, dropWrites int
}

func (l *lineFaults) losesWrite(request sts.Frame) bool {
	if l.dropWrites == 0 || !writes(request) {
		return false
	}
	l.dropWrites--
	return true
}

// carry returns a reply as the host gets it.
func (l *lineFaults) carry(reply []byte) []byte {
	switch {
	case l.dropReplies > 0:
		l.dropReplies--
		return nil
	case l.corruptReplies > 0:
		l.corruptReplies--
		reply[len(reply)/2] ^= 0x10
	}
	return reply
}
