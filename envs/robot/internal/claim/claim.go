// Package claim gives a device one controller, and lets any shell reach that
// controller to stop it.
//
// A claim is a listening socket in Linux's abstract namespace. The kernel gives
// a name to one process, root or not, says who that is, and frees it when the
// process dies. No disk is involved, so none can hold up a stop.
package claim

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/runtime/trace"
)

// The two lines that come before an Answer.
const (
	request  = "stop\n"
	greeting = "stopping\n"
)

// An Answer is how a holder's devices took a stop.
type Answer struct {
	Keys      []string   `json:"keys,omitempty"` // of the claims that it speaks for; a process can hold several robots
	Simulated bool       `json:"simulated"`
	Partial   bool       `json:"partial"` // its holder may have only some of its file's devices
	Stop      trace.Stop `json:"stop"`
}

// A Stopper stops the holder's robot, and returns when its devices have answered.
type Stopper func() Answer

// HeldError says who has a claim already.
type HeldError struct{ PID int }

func (e HeldError) Error() string { return fmt.Sprintf("it is held by pid %d", e.PID) }

// A Claim is held until it is released, or its process ends.
type Claim struct {
	listener *net.UnixListener
	stop     Stopper
	serving  sync.WaitGroup
}

func address(key string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@s1edge/%x", sha256.Sum256([]byte(key)))}
}

// Take claims a key, or returns a HeldError.
func Take(key string, stop Stopper) (*Claim, error) {
	for tries := 1; ; tries++ {
		listener, err := net.ListenUnix("unix", address(key))
		if err == nil {
			return serve(listener, stop), nil
		}
		if holder, found := Find(key); found {
			holder.Close()
			return nil, HeldError{holder.PID}
		}
		// Otherwise its holder has just let go.
		if !errors.Is(err, syscall.EADDRINUSE) || tries == 3 {
			return nil, err
		}
	}
}

// Inherit takes over a claim from the file of its descriptor, and closes that file.
func Inherit(file *os.File, stop Stopper) (*Claim, error) {
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	local, ok := listener.(*net.UnixListener)
	if !ok {
		return nil, errors.Join(errors.New("the file is not a claim"), listener.Close())
	}
	// Callers are told the pid of whoever listened last, and may kill it.
	control(local, func(fd int) { _ = unix.Listen(fd, unix.SOMAXCONN) })
	return serve(local, stop), nil
}

// SyscallConn gives access to the claim's descriptor. A process that is sent it
// keeps the claim alive when this one dies.
func (c *Claim) SyscallConn() (syscall.RawConn, error) { return c.listener.SyscallConn() }

// Release gives the claim up. Those who have called already still get their answer.
func (c *Claim) Release() {
	control(c.listener, func(fd int) {
		for {
			waiting, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
			if err != nil {
				return
			}
			c.serving.Go(func() { answer(os.NewFile(uintptr(waiting), "caller"), c.stop) })
		}
	})
	_ = c.listener.Close()
}

// control does nothing with a socket that is closed.
func control(socket syscall.Conn, use func(fd int)) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}

// Wait follows Release, and waits for the answers that are still under way.
func (c *Claim) Wait() { c.serving.Wait() }

func serve(listener *net.UnixListener, stop Stopper) *Claim {
	c := &Claim{listener: listener, stop: stop}
	c.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of descriptors, which may pass
				time.Sleep(10 * time.Millisecond)
			default:
				c.serving.Go(func() { answer(conn, stop) })
			}
		}
	})
	return c
}

// A caller is a connection, as a net.Conn or as an os.File.
type caller interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
}

func answer(conn caller, stop Stopper) {
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(signOfLife))
	// One who only wants to know the pid says nothing.
	if line, _ := bufio.NewReader(io.LimitReader(conn, int64(len(request)))).ReadString('\n'); line != request {
		return
	}
	// Both fit in the socket's buffer, and the stop counts whether or not they are read.
	_, _ = io.WriteString(conn, greeting)
	_ = json.NewEncoder(conn).Encode(stop())
}
