// Package policy is the socket through which another process reads an arm's joints and gives it
// goals, as a JSON object per line. It moves nothing: the driver takes the goals, during a Step.
package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// Joints are in degrees, but for the gripper, which goes from 0 (shut) to 100.
type Joints map[string]float64

// A State is a line from the robot.
type State struct {
	Seq       uint64 `json:"seq"`
	Following bool   `json:"following"`
	Task      string `json:"task"`
	Joints    Joints `json:"joints"`
	Stopped   bool   `json:"stopped,omitempty"`
}

// A Socket serves one policy at a time. None of its methods waits for that policy.
type Socket struct {
	path    string
	running sync.WaitGroup

	mu       sync.Mutex // never held during I/O with a client
	listener net.Listener
	closed   bool
	client   *client
	step     *Step // nil between steps
	state    State
	sent     [256]time.Time // when each of the latest lines was made, by its seq
}

// NewSocket opens nothing yet.
func NewSocket(path string) *Socket {
	if !filepath.IsAbs(path) {
		path = "./" + path // with an @ first it would have no file, and so no owner
	}
	return &Socket{path: path}
}

// Listen makes the socket's file, for its owner alone. It replaces only a socket that nobody listens on.
func (s *Socket) Listen() error {
	if found, err := os.Lstat(s.path); err == nil {
		if found.Mode().Type() != os.ModeSocket {
			return fmt.Errorf("%s exists and is no socket; move it away, or change `follow.socket`", s.path)
		}
		// As a datagram, which a live listener never sees, and so cannot take for its policy.
		probe, err := net.Dial("unixgram", s.path)
		if err == nil {
			_ = probe.Close() // nothing was sent
		}
		if !errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("the socket %s is in use, or another user's; end the program that has it, or change `follow.socket`", s.path)
		}
		_ = os.Remove(s.path) // if it stays, listening fails
	}
	// The file takes its mode from the socket, so there is no moment at which others may connect.
	private := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		failed := raw.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) })
		return errors.Join(failed, err)
	}}
	listener, err := private.Listen(context.Background(), "unix", s.path)
	if err != nil {
		return fmt.Errorf("%w; give `follow.socket` a path of under 108 bytes, in a folder that you can write to", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return listener.Close()
	}
	s.listener = listener
	s.running.Go(func() { s.accept(listener) })
	return nil
}

func (s *Socket) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil {
			s.Admit(conn)
		}
		time.Sleep(10 * time.Millisecond) // so that a client which keeps knocking costs little
	}
}

// Admit makes the far end of a connection the policy, or refuses it if there is one already.
func (s *Socket) Admit(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		_ = conn.Close() // nothing was sent
	case s.client != nil:
		s.running.Go(func() {
			defer conn.Close()
			_ = conn.SetWriteDeadline(time.Now().Add(Fresh)) // it is refused whether or not it hears why
			_ = json.NewEncoder(conn).Encode(map[string]string{"error": "another policy is connected; end that one first"})
		})
	default:
		c := &client{conn: conn, next: make(chan State, backlog)}
		s.client = c
		s.running.Go(func() { s.write(c) })
		s.running.Go(func() { s.read(c) })
	}
}

// Connected reports whether there is a policy.
func (s *Socket) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client != nil
}

// Publish sends joints that were measured just now. A policy that does not read them loses lines.
func (s *Socket) Publish(joints Joints) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Seq++
	s.state.Joints, s.sent[s.state.Seq%uint64(len(s.sent))] = joints, time.Now()
	if s.client != nil {
		if len(s.client.next) == backlog {
			select {
			case <-s.client.next:
			default:
			}
		}
		s.client.next <- s.state
	}
}

// MarkStopped has the lines say that the robot has stopped.
func (s *Socket) MarkStopped() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Stopped, s.state.Following, s.state.Task = true, false, ""
}

// MarkLive undoes MarkStopped, unless another stop has revoked the permit by now.
func (s *Socket) MarkLive(permit context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Stopped = s.state.Stopped && permit.Err() != nil
}

// Close hangs up, and removes the file.
func (s *Socket) Close() {
	defer s.running.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.listener != nil {
		_ = s.listener.Close() // nothing is left to send
	}
	if s.client != nil {
		_ = s.client.conn.Close()
	}
}
