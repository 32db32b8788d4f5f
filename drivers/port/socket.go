package port

import (
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/internal/child"
)

// deadAfter is how long a host may acknowledge nothing before its connection is
// given up. It leaves a stop, which is tried for 5 s, the time to make another.
const deadAfter = 2 * time.Second

// A socket is a TCP connection, or a program's standard input and output. Either
// is one descriptor, which another process can hold and take over.
type socket struct {
	*os.File
	program *child.Process // nil over a network
}

func dial(address Address) (*Port, error) {
	dialer := net.Dialer{
		Timeout:         deadAfter,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Second, Interval: time.Second},
		Control: func(_, _ string, raw syscall.RawConn) error {
			return raw.Control(func(fd uintptr) { // every Linux has this option
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(deadAfter.Milliseconds()))
			})
		},
	}
	conn, err := dialer.Dial("tcp", strings.TrimPrefix(address.Path, tcpScheme))
	if err != nil {
		return nil, fmt.Errorf("%w; check the device's power, the network and `port:`, and that it has no other client (--sim needs no hardware)", err)
	}
	defer conn.Close()
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return nil, err
	}
	return New(address.Path, socket{File: file}).Booting(address.Boot), nil
}

// control does nothing with a file that is closed.
func control(file *os.File, use func(fd int)) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// DiscardInput drops only what has come by now, so that a flood cannot hold it up.
func (s socket) DiscardInput() {
	control(s.File, func(fd int) {
		waiting, _ := unix.IoctlGetUint32(fd, unix.SIOCINQ)
		if waiting > 0 {
			_, _ = unix.Read(fd, make([]byte, waiting)) // the Read that follows meets the end of a socket that has failed
		}
	})
}

// hangUp ends the connection, even while another process holds it too.
func (s socket) hangUp() {
	control(s.File, func(fd int) { _ = unix.Shutdown(fd, unix.SHUT_WR) })
}

func (s socket) Close() error {
	// Both waits fit in the second that a robot gives its devices to close.
	const grace = 400 * time.Millisecond
	if s.hangUp(); s.program != nil {
		s.program.End(grace)
	}
	return s.File.Close()
}

// explain says why the socket has failed, and what to do.
func (s socket) explain(err error) string {
	const patience = 20 * time.Millisecond // the other devices' stops wait for this fault
	if s.program != nil {
		return fmt.Sprintf("(%v); cut the power of what it drove if that is moving, and run its `command` by hand", s.program.Explain(err, patience))
	}
	return fmt.Sprintf("(%v); check the device's power and the network", err)
}
