package port

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/internal/child"
)

// A Command is a program that speaks for a device on its standard input and output.
type Command struct {
	Args []string // the program first
	Dir  string
	// Log, if set, is told the lines of its standard error. It must not block.
	Log func(line string)
}

func (c *Command) identity() string { return fmt.Sprintf("command %q in %q", c.Args, c.Dir) }

// name is given to the program's own end of its socket. The kernel keeps it for as long as any
// process has that end, so no second program can start and answer for one that outlived its runtime.
func (c *Command) name() *unix.SockaddrUnix {
	return &unix.SockaddrUnix{Name: fmt.Sprintf("@s1edge/program/%x", sha256.Sum256([]byte(c.identity())))}
}

func (c *Command) running() bool {
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer unix.Close(probe)
	return unix.Bind(probe, c.name()) != nil
}

func start(address Address) (*Port, error) {
	c := address.Command
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.SetNonblock(ends[0], true), unix.Bind(ends[1], c.name()))
	ours, theirs := socket{File: os.NewFile(uintptr(ends[0]), "its socket")}, os.NewFile(uintptr(ends[1]), "socket")
	defer theirs.Close()
	if err == nil {
		command := exec.Command(c.Args[0], c.Args[1:]...)
		command.Dir, command.Stdin, command.Stdout = c.Dir, theirs, theirs
		command.Env = append(child.Environment(), "PYTHONUNBUFFERED=1") // also never empty, which would mean ours
		ours.program, err = child.Start(command, bounded(c.Log))
	}
	if err != nil {
		_ = ours.Close()
		if errors.Is(err, unix.EADDRINUSE) {
			return nil, fmt.Errorf("an earlier %s of this `command` is still running, and may be acting; cut its power if it is moving, and end that process", c.Args[0])
		}
		return nil, fmt.Errorf("its `command` does not start (%w); install the program, or give its whole path", err)
	}
	// The socket carries the number of the process group to whoever takes it over. No signal comes of it.
	_ = unix.IoctlSetPointerInt(ends[0], unix.SIOCSPGRP, -ours.program.Group)
	go func() {
		<-ours.program.Exited() // something that it started may keep its end open, which would hide that
		control(ours.File, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_RDWR) })
	}()
	return New(address.Path, ours).Booting(address.Boot), nil
}

// adoptProgram returns the program at the far end of a socket, or nil.
func adoptProgram(file *os.File) (program *child.Process) {
	control(file, func(fd int) {
		if owner, _ := unix.IoctlGetUint32(fd, unix.SIOCGPGRP); int32(owner) < 0 {
			program = child.Adopt(int(-int32(owner)), nil)
		}
	})
	return program
}

// Stderr returns the descriptor from which a program's standard error is read, or nil. A process
// that takes the port over must hold and drain it, or the program dies or blocks at its next word.
func (p *Port) Stderr() *os.File {
	if s, is := p.conn.(socket); is && s.program != nil {
		return s.program.Stderr
	}
	return nil
}

// bounded keeps a program that never stops talking from filling the log.
func bounded(log func(string)) func(string) {
	const most, period = 200, 10 * time.Second
	var since time.Time
	var count int
	return func(line string) {
		if time.Since(since) > period {
			since, count = time.Now(), 0
		}
		switch count++; {
		case log == nil:
		case count <= most:
			log(line)
		case count == most+1:
			log(fmt.Sprintf("(over %d lines in %s; the rest are left out)", most, period))
		}
	}
}
