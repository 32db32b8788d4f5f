// Package brokertest runs a real Mosquitto on loopback, for tests.
package brokertest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"s1edge/runtime/broker"
)

// Patience bounds a wait for something that should happen. It is no measure of speed.
const Patience = 60 * time.Second

// A Mosquitto runs until its test ends.
type Mosquitto struct {
	URL  string // mqtt://127.0.0.1:PORT
	Port int

	t       testing.TB
	program string
	config  string
	process *exec.Cmd
}

// Start starts a broker. settings follow its listener in its configuration;
// with none, it lets anyone in. Without Mosquitto the test is skipped, or fails
// if S1EDGE_REQUIRE_PROGRAMS is set.
func Start(t testing.TB, settings ...string) *Mosquitto {
	t.Helper()
	m := &Mosquitto{t: t, program: find(t), config: filepath.Join(t.TempDir(), "mosquitto.conf")}
	if len(settings) == 0 {
		settings = []string{"allow_anonymous true"}
	}
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(m.Kill)
	for range 5 { // another test may take the port first
		m.Port = freePort(t)
		m.URL = fmt.Sprintf("mqtt://127.0.0.1:%d", m.Port)
		// As ourselves, since a broker that drops root could not read the test's files.
		text := fmt.Sprintf("user %s\nset_tcp_nodelay true\nlistener %d 127.0.0.1\n%s\n", me.Username, m.Port, strings.Join(settings, "\n"))
		if err = os.WriteFile(m.config, []byte(text), 0o600); err == nil {
			if err = m.launch(); err == nil {
				return m
			}
		}
	}
	t.Fatal(err)
	return nil
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"mosquitto", "/usr/sbin/mosquitto"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("S1EDGE_REQUIRE_PROGRAMS") != "" {
		t.Fatal("mosquitto is not installed")
	}
	t.Skip("mosquitto is not installed; `make test` installs it")
	return ""
}

func freePort(t testing.TB) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func (m *Mosquitto) launch() error {
	m.process = exec.Command(m.program, "-c", m.config)
	log, err := m.process.StderrPipe()
	if err != nil {
		return err
	}
	if err := m.process.Start(); err != nil {
		return err
	}
	said := ""
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if said += lines.Text() + "\n"; strings.HasSuffix(lines.Text(), " running") {
			go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the broker
			return nil
		}
	}
	m.Kill()
	return fmt.Errorf("mosquitto did not start:\n%s", said)
}

// Kill ends the broker without a word to its clients.
func (m *Mosquitto) Kill() {
	if m.process != nil && m.process.Process != nil {
		_ = m.process.Process.Kill()
		_ = m.process.Wait()
	}
	m.process = nil
}

// Restart kills the broker if it runs, and starts it on the same port, with nothing retained.
func (m *Mosquitto) Restart() {
	m.Kill()
	if err := m.launch(); err != nil {
		m.t.Error(err)
	}
}

// Freeze leaves the broker's connections open, and unanswered.
func (m *Mosquitto) Freeze() { _ = m.process.Process.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen broker go on.
func (m *Mosquitto) Thaw() { _ = m.process.Process.Signal(syscall.SIGCONT) }

// A Peer is a test's own client.
type Peer struct {
	*broker.Client
	t        testing.TB
	messages chan broker.Message
}

// Join connects a peer, and returns once it is subscribed to the filters.
func Join(t testing.TB, config broker.Config, filters ...string) *Peer {
	t.Helper()
	p := &Peer{t: t, messages: make(chan broker.Message, 1<<16)}
	session := broker.Session{Role: "test", Subscriptions: map[string]func(broker.Message){}}
	for _, filter := range filters {
		session.Subscriptions[filter] = func(m broker.Message) {
			select {
			case p.messages <- m:
			default:
			}
		}
	}
	var err error
	if p.Client, err = broker.Connect(config, session); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	p.AwaitConnection()
	return p
}

// AwaitConnection returns once the peer is connected.
func (p *Peer) AwaitConnection() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), Patience)
	defer cancel()
	if err := p.Await(ctx); err != nil {
		p.t.Fatal(err)
	}
}

// Send publishes a message that is not retained.
func (p *Peer) Send(topic, payload string) {
	p.t.Helper()
	if err := p.Publish(p.t.Context(), broker.Message{Topic: topic, Payload: []byte(payload)}); err != nil {
		p.t.Error(err)
	}
}

// Next returns the next message that match accepts, and discards those before it.
func (p *Peer) Next(match func(broker.Message) bool) broker.Message {
	p.t.Helper()
	for timeout := time.After(Patience); ; {
		select {
		case m := <-p.messages:
			if match(m) {
				return m
			}
		case <-timeout:
			p.t.Fatal("the message that was awaited did not come")
		}
	}
}
