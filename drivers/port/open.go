package port

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"

	"s1edge/drivers/conf"
)

// An Address says where a serial port is and how fast it runs, at 8N1.
type Address struct {
	Path string
	Baud int
}

// Configure reads the `port` and `baud` keys of a device's section.
func Configure(section conf.Node, defaultBaud int) *Address {
	return &Address{
		Path: section.Need("port", "/dev/ttyACM0").Path(),
		Baud: section.Get("baud").IntIn(300, 12_000_000, defaultBaud),
	}
}

// Open opens and sets up a serial port.
//
// The serial library sets the line up, and is then let go: its reads time out
// without an error, its writes cannot be interrupted, a write after its Close
// reaches whatever took the descriptor, and children inherit it. The bytes go
// through an os.File, which has none of these faults. That file is opened
// first, so that the library's Close is not the last and does not drop DTR.
func Open(address Address) (*Port, error) {
	file, err := os.OpenFile(address.Path, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, explain(address.Path, err)
	}
	line, err := serial.Open(address.Path, &serial.Mode{BaudRate: address.Baud})
	if err == nil {
		err = line.Close()
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot set %s to %d baud: %w; check that it is a serial port, and `baud:`", address.Path, address.Baud, err)
	}
	return New(address.Path, tty{file}), nil
}

func explain(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; plug the device in, or set `port:` to its name under /dev/serial/by-id/ (--sim needs no hardware)", path)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to open %s; join the dialout group (sudo usermod -aG dialout $USER) and log in again", path)
	case errors.Is(err, unix.EBUSY):
		return fmt.Errorf("%s is in use; close the program that has it (`fuser -v %s` names it)", path, path)
	default:
		return fmt.Errorf("%w; check the cable and `port:`", err)
	}
}

// tty adds the kernel's queues to a file.
type tty struct{ *os.File }

func (t tty) DiscardInput()  { t.flush(unix.TCIFLUSH) }
func (t tty) DiscardOutput() { t.flush(unix.TCOFLUSH) }

// flush ignores errors: the Read or Write that follows meets the same one.
func (t tty) flush(queue int) {
	if raw, err := t.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TCFLSH, queue) })
	}
}
