package boardsim

import (
	"encoding/binary"
	"slices"
	"syscall"

	"gobot.io/x/gobot/v2/drivers/i2c"

	"s1edge/boards"
)

// I2C implements boards.Hardware. As on a real bus, a chip is missed only when it is spoken to.
func (p *Process) I2C(address boards.I2CAddress) (i2c.Connection, error) {
	return connection{p, address}, p.do(func() error { return nil })
}

// A connection puts the SMBus calls in terms of plain writes and reads.
type connection struct {
	process *Process
	address boards.I2CAddress
}

func (c connection) transfer(write, read []byte) error {
	var chip Chip
	err := c.process.do(func() error {
		if chip = c.process.board.chips[c.address]; chip == nil {
			return syscall.EREMOTEIO
		}
		return nil
	})
	if err == nil && len(write) > 0 {
		if err = chip.Write(write); err == nil && len(read) == 0 {
			c.process.board.record(Event{I2C: c.address, Bytes: slices.Clone(write)})
		}
	}
	if err == nil && len(read) > 0 {
		err = chip.Read(read)
	}
	return err
}

func (c connection) Close() error                   { return nil }
func (c connection) Read(into []byte) (int, error)  { return len(into), c.transfer(nil, into) }
func (c connection) Write(data []byte) (int, error) { return len(data), c.transfer(data, nil) }
func (c connection) WriteBytes(data []byte) error   { return c.transfer(data, nil) }
func (c connection) WriteByte(value byte) error     { return c.transfer([]byte{value}, nil) }

func (c connection) WriteByteData(register, value uint8) error {
	return c.transfer([]byte{register, value}, nil)
}

func (c connection) WriteWordData(register uint8, value uint16) error {
	return c.transfer(binary.LittleEndian.AppendUint16([]byte{register}, value), nil)
}

func (c connection) WriteBlockData(register uint8, data []byte) error {
	return c.transfer(append([]byte{register}, data...), nil)
}

func (c connection) ReadBlockData(register uint8, into []byte) error {
	return c.transfer([]byte{register}, into)
}

func (c connection) ReadByte() (byte, error) {
	var value [1]byte
	err := c.transfer(nil, value[:])
	return value[0], err
}

func (c connection) ReadByteData(register uint8) (uint8, error) {
	var value [1]byte
	err := c.transfer([]byte{register}, value[:])
	return value[0], err
}

func (c connection) ReadWordData(register uint8) (uint16, error) {
	var value [2]byte
	err := c.transfer([]byte{register}, value[:])
	return binary.LittleEndian.Uint16(value[:]), err
}
