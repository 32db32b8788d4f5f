package servosim

import (
	"encoding/binary"
	"sync"
	"time"
)

// From NXP's PCA9685 data sheet, section 7.3.
const (
	mode1, mode2           = 0x00, 0x01
	firstLED, lastLED      = 0x06, 0x45
	firstAllLED, prescaler = 0xFA, 0xFE

	restart, autoIncrement, sleep = 0x80, 0x20, 0x10 // of MODE1
	invert                        = 0x10             // of MODE2
	full                          = 0x1000           // of a channel's ON and OFF
)

// A pca9685 is the chip's registers. It is a boardsim.Chip.
type pca9685 struct {
	mu        sync.Mutex
	registers [256]byte
	pointer   byte
}

func (p *pca9685) powerOn() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.registers, p.pointer = [256]byte{mode1: sleep | 0x01, mode2: 0x04, prescaler: 0x1E}, 0
	for offHigh := firstLED + 3; offHigh <= lastLED; offHigh += 4 {
		p.registers[offHigh] = full >> 8
	}
}

// Write is one transfer. The outputs change at its end.
func (p *pca9685) Write(data []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pointer = data[0]
	for _, value := range data[1:] {
		p.store(p.pointer, value)
		p.advance()
	}
	return nil
}

func (p *pca9685) Read(into []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := range into {
		into[i] = p.registers[p.pointer]
		p.advance()
	}
	return nil
}

func (p *pca9685) advance() {
	if p.registers[mode1]&autoIncrement == 0 {
		return
	}
	if p.pointer++; p.pointer == lastLED+1 || p.pointer == prescaler+1 {
		p.pointer = 0
	}
}

func (p *pca9685) store(register, value byte) {
	switch asleep := p.registers[mode1]&sleep != 0; {
	case register == mode1:
		p.storeMode(value)
	case register == prescaler && asleep:
		p.registers[prescaler] = max(value, 3)
	case register >= firstAllLED && register < prescaler: // these read as zero
		for each := firstLED + register - firstAllLED; each <= lastLED; each += 4 {
			p.store(each, value)
		}
	case register <= lastLED:
		if p.registers[register] = value; register >= firstLED && !asleep {
			p.registers[mode1] &^= restart
		}
	}
}

// storeMode keeps RESTART as the chip does: a sleep that cuts pulses short sets
// it, and they stay off until it is cleared by writing a one.
func (p *pca9685) storeMode(value byte) {
	pending := p.registers[mode1] & restart
	if value&restart != 0 && p.registers[mode1]&sleep == 0 {
		pending = 0
	}
	for channel := range 16 {
		if value&sleep != 0 && p.stepsOn(channel) > 0 {
			pending = restart
		}
	}
	p.registers[mode1] = value&^restart | pending
}

func (p *pca9685) stepsOn(channel int) uint16 {
	at := p.registers[firstLED+4*channel:]
	switch on, off := binary.LittleEndian.Uint16(at), binary.LittleEndian.Uint16(at[2:]); {
	case p.registers[mode1]&(sleep|restart) != 0, off&full != 0:
		return 0
	case on&full != 0:
		return 4096
	default:
		return (off - on) & 4095
	}
}

func (p *pca9685) pulse(channel int) (width, period time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	step := (time.Duration(p.registers[prescaler]) + 1) * time.Second / 25_000_000
	width, period = step*time.Duration(p.stepsOn(channel)), step*4096
	if p.registers[mode2]&invert != 0 {
		width = period - width
	}
	return width, period
}
