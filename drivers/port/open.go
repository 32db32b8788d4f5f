package port

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

// Open opens a serial port, connects to a host, or starts a program.
func Open(address Address) (*Port, error) {
	switch {
	case address.Command != nil:
		return start(address)
	case address.IsNetwork():
		return dial(address)
	}
	return openSerial(address)
}

// openSerial opens and sets up a serial port.
//
// The serial library sets the line up, and is then let go: its reads time out
// without an error, its writes cannot be interrupted, a write after its Close
// reaches whatever took the descriptor, and children inherit it. The bytes go
// through an os.File, which has none of these faults. That file is opened
// first, so that the library's Close is not the last and does not drop DTR.
func openSerial(address Address) (*Port, error) {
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
	return Adopt(address.Path, file).Booting(address.Boot), nil
}

// Adopt wraps a port that another process opened and handed over. Nothing is
// sent, and the device is not reset.
func Adopt(path string, file *os.File) *Port {
	if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeSocket != 0 {
		return New(path, socket{file, adoptProgram(file)})
	}
	return New(path, tty{file})
}

// File returns the port's descriptor, to hand to another process, or nil if it has none.
func (p *Port) File() *os.File {
	if s, is := p.conn.(socket); is {
		return s.File
	}
	device, _ := p.conn.(tty)
	return device.File
}

// Identity names the device behind a path, the same through any of its names.
// It is false if there is no such device.
func Identity(path string) (string, bool) {
	var node unix.Stat_t
	if unix.Stat(path, &node) != nil || node.Mode&unix.S_IFMT != unix.S_IFCHR {
		return "", false
	}
	identity := fmt.Sprintf("tty %d:%d", unix.Major(node.Rdev), unix.Minor(node.Rdev))
	const pseudoTerminals = 136 // which each mount of devpts numbers for itself
	if unix.Major(node.Rdev) == pseudoTerminals {
		identity += fmt.Sprintf(" on %d", node.Dev)
	}
	return identity, true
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
	control(t.File, func(fd int) { _ = unix.IoctlSetInt(fd, unix.TCFLSH, queue) })
}
