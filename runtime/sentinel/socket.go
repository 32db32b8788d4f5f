// Package sentinel stops the robot when the runtime cannot: it is a second
// process that watches the first, and takes over if that dies or freezes.
//
// The runtime calls Start, and the program that this starts calls Attach. They
// talk over a socket that nothing else holds, so the end of either process is
// the end of the socket, and the other knows at once.
package sentinel

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// socketDescriptor is where the sentinel finds its end of the socket.
const socketDescriptor = 3

// A startMessage comes on standard input, once.
type startMessage struct {
	Runtime   int           `json:"runtime"` // its pid
	Heartbeat time.Duration `json:"heartbeat"`
	Plan      []byte        `json:"plan"`
}

type kind string

const (
	// From the runtime.
	beat    kind = "beat"
	hold    kind = "hold"    // keep the descriptor that comes with this under Name, or drop it if none does
	begin   kind = "begin"   // a run starts, with its trace at Trace
	rest    kind = "rest"    // the run is over, and no beat is due
	dismiss kind = "dismiss" // the runtime is leaving in good order

	// From the sentinel. It answers a beat with a beat.
	done      kind = "done"      // it is ready, or has done as it was told
	signalled kind = "signalled" // it was sent the signal in Name
)

type message struct {
	Kind     kind   `json:"kind"`
	Name     string `json:"name,omitempty"`
	Trace    []byte `json:"trace,omitempty"` // as a string, JSON would change a path that is not UTF-8
	Measured bool   `json:"measured,omitempty"`
}

// A socket is one end of the pair. It keeps messages apart.
type socket struct {
	*net.UnixConn
	buffer [8192]byte // room for a path
}

func newSocket(file *os.File) (*socket, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, unix.ENOTSOCK
	}
	return &socket{UnixConn: local}, nil
}

// send never blocks: a peer that has stopped reading must not hold us up.
func (s *socket) send(m message, descriptors ...int) error {
	data, _ := json.Marshal(m) // strings always encode
	var rights []byte
	if len(descriptors) > 0 {
		rights = unix.UnixRights(descriptors...)
	}
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	if err := raw.Control(func(fd uintptr) {
		sendErr = unix.Sendmsg(int(fd), data, rights, nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}); err != nil {
		return err
	}
	return sendErr
}

// receive returns the next message, and any descriptors that came with it.
func (s *socket) receive() (m message, descriptors []int, err error) {
	var rights [32]byte
	n, rightsLength, _, _, err := s.ReadMsgUnix(s.buffer[:], rights[:])
	if errors.Is(err, unix.ECONNRESET) { // a peer that died with messages unread; its own last ones come after this
		return s.receive()
	}
	if err != nil {
		return m, nil, err
	}
	if n == 0 {
		return m, nil, io.EOF
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsLength]); len(controls) > 0 {
		descriptors, _ = unix.ParseUnixRights(&controls[0])
	}
	return m, descriptors, json.Unmarshal(s.buffer[:n], &m)
}
