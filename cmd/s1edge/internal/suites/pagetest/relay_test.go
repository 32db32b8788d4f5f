package pagetest

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
)

// A relay is one client's network to a broker, which a test can cut.
type relay struct {
	URL string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newRelay(t *testing.T, mosquitto *brokertest.Mosquitto) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	rig.Check(t, err)
	r := &relay{URL: "mqtt://" + listener.Addr().String()}
	t.Cleanup(func() { listener.Close(); r.cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			r.join(near, strings.TrimPrefix(mosquitto.URL, "mqtt://"))
		}
	}()
	return r
}

func (r *relay) join(near net.Conn, address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.down {
		if far, err := net.Dial("tcp", address); err == nil {
			r.conns = append(r.conns, near, far)
			pass := func(to, from net.Conn) { _, _ = io.Copy(to, from); to.Close() }
			go pass(near, far)
			go pass(far, near)
			return
		}
	}
	near.Close()
}

func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.down, r.conns = true, nil
}

func (r *relay) mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = false
}
