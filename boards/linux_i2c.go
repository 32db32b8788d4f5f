package boards

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"gobot.io/x/gobot/v2/drivers/i2c"
	"gobot.io/x/gobot/v2/system"
)

// I2C implements Hardware. Each connection has a descriptor of its own, so that
// it is closed alone and waits for no other device's lock.
func (l *linux) I2C(address I2CAddress) (i2c.Connection, error) {
	if err := l.mismatch(); err != nil {
		return nil, err
	}
	path := filepath.Join(l.root, fmt.Sprint("dev/i2c-", address.Bus))
	switch err := l.mayWrite(path); {
	case errors.Is(err, fs.ErrNotExist) && address.Bus == l.board.I2CBus:
		return nil, fmt.Errorf("there is no %s; %s", path, l.board.I2CFix)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no %s; run `sudo modprobe i2c-dev`, and set `bus:` to one that `i2cdetect -l` lists", path)
	case err != nil:
		return nil, explainAccess(path, "i2c", err)
	}
	accesser := system.NewAccesser()
	accesser.AddI2CSupport()
	bus, err := accesser.NewI2cDevice(path)
	if err != nil {
		return nil, err
	}
	return i2cConnection{i2c.NewConnection(bus, address.Address), bus}, nil
}

type i2cConnection struct {
	i2c.Connection
	bus io.Closer
}

func (c i2cConnection) Close() error { return c.bus.Close() }

// ReadBlockData avoids Gobot's, which lends the kernel a buffer that is shorter
// than the 34 bytes that the kernel writes back.
func (c i2cConnection) ReadBlockData(register uint8, into []byte) error {
	if err := c.WriteBytes([]byte{register}); err != nil {
		return err
	}
	count, err := c.Read(into)
	if err == nil && count < len(into) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// WriteBlockData avoids Gobot's, past whose buffer the kernel reads likewise.
func (c i2cConnection) WriteBlockData(register uint8, data []byte) error {
	return c.WriteBytes(append([]byte{register}, data...))
}
