package port

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// A PTY is a serial port with an emulator at its far end.
type PTY struct {
	far, near *os.File
	served    chan struct{}
}

// ServePTY makes a pseudo-terminal, and runs serve on its far end until Close.
func ServePTY(serve func(wire io.ReadWriter) error) (*PTY, error) {
	far, near, err := openPTY()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pseudo-terminal: %w; check that /dev/pts is mounted", err)
	}
	p := &PTY{far: far, near: near, served: make(chan struct{})}
	go func() {
		defer close(p.served)
		_ = serve(p.far) // ends when Close pulls the wire
	}()
	return p, nil
}

// openPTY does without creack/pty, which gives the kernel an address on a stack that
// may move, and then opens /dev/pts/0.
func openPTY() (far, near *os.File, err error) {
	// If it blocked, Close would not end a Read.
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	far = os.NewFile(uintptr(fd), "/dev/ptmx")
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	_, rawErr := term.MakeRaw(fd) // or it would echo the emulator's own bytes back to it
	if err = errors.Join(err, rawErr, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)); err == nil {
		near, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return far, near, nil
}

// Path is the name to open the port by.
func (p *PTY) Path() string { return p.near.Name() }

// Close unplugs the port, and waits for the emulator to let go of it.
func (p *PTY) Close() error {
	err := errors.Join(p.far.Close(), p.near.Close())
	<-p.served
	return err
}
