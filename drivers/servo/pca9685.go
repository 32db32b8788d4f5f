package servo

import (
	"encoding/binary"
	"fmt"
	"time"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards"
)

// From NXP's PCA9685 data sheet, section 7.3.
const (
	usualAddress = 0x40
	channels     = 16
	steps        = 4096
	clockTick    = 40 * time.Nanosecond // 25 MHz

	mode1Register    = 0x00
	mode2Register    = 0x01
	channelRegisters = 0x06 // four to a channel: ON and OFF, low byte first
	prescaleRegister = 0xFE

	restartPending = 0x80 // of MODE1
	externalClock  = 0x40
	autoIncrement  = 0x20
	asleep         = 0x10
	inverted       = 0x10 // of MODE2
	changesOnAck   = 0x08
	fully          = 0x1000 // of ON and of OFF
)

// A pca9685 leaves to Gobot's driver only the setting up of an idle chip. That
// driver's Start and Halt end every pulse, and its SetPWM writes a width a byte
// at a time, so that a crash between the two would fling a joint across its range.
type pca9685 struct {
	header  *boards.Header
	address boards.I2CAddress

	mode1, mode2, prescale byte // as readSetup last found them
}

func (p *pca9685) String() string { return fmt.Sprintf("the PCA9685 at 0x%02x", p.address.Address) }

func (p *pca9685) use(work func(i2c.Connection) error) error {
	bus, err := p.header.GetI2cConnection(p.address.Address, p.address.Bus)
	if err != nil {
		return err
	}
	if err := work(bus); err != nil {
		return fmt.Errorf("%s does not answer (%w), and may still be pulsing; check its VCC, GND, SDA and SCL wires, and look for it with i2cdetect", p, err)
	}
	return nil
}

func (p *pca9685) readSetup() error {
	return p.use(func(bus i2c.Connection) (err error) {
		if p.mode1, err = bus.ReadByteData(mode1Register); err != nil {
			return err
		}
		if p.mode2, err = bus.ReadByteData(mode2Register); err != nil {
			return err
		}
		p.prescale, err = bus.ReadByteData(prescaleRegister)
		return err
	})
}

func (p *pca9685) step() time.Duration { return clockTick * (time.Duration(p.prescale) + 1) }

// plain is false in the modes where the registers do not say what the pins do.
func (p *pca9685) plain() bool {
	return p.mode1&(restartPending|externalClock) == 0 && p.mode2&(inverted|changesOnAck) == 0
}

func (p *pca9685) read(channel int) (signal, error) {
	s := signal{period: steps * p.step()}
	if p.mode1&asleep != 0 {
		return s, nil
	}
	var data [4]byte
	err := p.use(func(bus i2c.Connection) (err error) {
		first := byte(channelRegisters + 4*channel)
		if p.mode1&autoIncrement != 0 {
			return bus.ReadBlockData(first, data[:])
		}
		for i := 0; i < len(data) && err == nil; i++ {
			data[i], err = bus.ReadByteData(first + byte(i))
		}
		return err
	})
	switch on, off := binary.LittleEndian.Uint16(data[:]), binary.LittleEndian.Uint16(data[2:]); {
	case off&fully != 0:
	case on&fully != 0:
		s.width = s.period
	default:
		s.width = time.Duration((off-on)%steps) * p.step()
	}
	return s, err
}

// write sets a channel in one transfer, which the chip takes up as a whole.
func (p *pca9685) write(channel int, width time.Duration) error {
	data := binary.LittleEndian.AppendUint16([]byte{byte(channelRegisters + 4*channel), 0, 0}, uint16((width+p.step()/2)/p.step()))
	return p.use(func(bus i2c.Connection) error { return bus.WriteBytes(data) })
}

// prepare makes the chip ready for write. It starts no pulse, and ends none.
func (p *pca9685) prepare() error {
	running, err := p.anySignal()
	switch {
	case err != nil:
		return err
	case running.width == 0:
		err = p.setUp()
	case !running.atServoRate() || !p.plain():
		err = p.errForeign()
	}
	if err != nil || p.mode1&autoIncrement != 0 {
		return err
	}
	return p.use(func(bus i2c.Connection) error { return bus.WriteByteData(mode1Register, p.mode1|autoIncrement) })
}

// anySignal looks at every channel, since one that the file leaves out may hold something too.
func (p *pca9685) anySignal() (s signal, err error) {
	for channel := 0; channel < channels && err == nil && s.width == 0; channel++ {
		s, err = p.read(channel)
	}
	return s, err
}

func (p *pca9685) setUp() error {
	err := p.use(func(i2c.Connection) error {
		chip := i2c.NewPCA9685Driver(p.header, i2c.WithAddress(p.address.Address), i2c.WithBus(p.address.Bus))
		if err := chip.Start(); err != nil {
			return err
		}
		return chip.SetPWMFreq(float32(time.Second / period))
	})
	if err == nil {
		err = p.readSetup()
	}
	if err == nil && (!p.plain() || p.mode1&asleep != 0 || !(signal{period: steps * p.step()}).atServoRate()) {
		err = fmt.Errorf("%s did not take its set-up, so it may be another kind of chip; check `address:`, and its power", p)
	}
	return err
}

func (p *pca9685) errForeign() error {
	return fmt.Errorf("%s is running in a way that another program set up, and setting it up anew would drop what it holds; %s", p, restartAdvice)
}
