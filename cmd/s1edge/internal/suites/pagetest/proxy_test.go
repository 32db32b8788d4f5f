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

// A proxy is one client's network to a broker, which a test can cut.
type proxy struct {
	URL string

	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func newProxy(t *testing.T, mosquitto *brokertest.Mosquitto) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	rig.Check(t, err)
	p := &proxy{URL: "mqtt://" + listener.Addr().String()}
	t.Cleanup(func() { listener.Close(); p.cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			p.join(near, strings.TrimPrefix(mosquitto.URL, "mqtt://"))
		}
	}()
	return p
}

func (p *proxy) join(near net.Conn, address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.down {
		if far, err := net.Dial("tcp", address); err == nil {
			p.conns = append(p.conns, near, far)
			pass := func(to, from net.Conn) { _, _ = io.Copy(to, from); to.Close() }
			go pass(near, far)
			go pass(far, near)
			return
		}
	}
	near.Close()
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		conn.Close()
	}
	p.down, p.conns = true, nil
}

func (p *proxy) restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}
