package port

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/creack/pty"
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
	master, near, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot make a pseudo-terminal: %w; check that /dev/pts is mounted", err)
	}
	defer master.Close()
	// A terminal would echo the emulator's own bytes back to it.
	if _, err := term.MakeRaw(int(near.Fd())); err != nil {
		return nil, errors.Join(err, near.Close())
	}
	// The library leaves its file blocking, and Close would not end a Read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, errors.Join(err, near.Close())
	}
	p := &PTY{far: os.NewFile(uintptr(fd), master.Name()), near: near, served: make(chan struct{})}
	go func() {
		defer close(p.served)
		_ = serve(p.far) // ends when Close pulls the wire
	}()
	return p, nil
}

// Path is the name to open the port by.
func (p *PTY) Path() string { return p.near.Name() }

// Close unplugs the port, and waits for the emulator to let go of it.
func (p *PTY) Close() error {
	err := errors.Join(p.far.Close(), p.near.Close())
	<-p.served
	return err
}
