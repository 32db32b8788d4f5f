package dashboard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"

	"github.com/gorilla/websocket"
)

// A heartbeatSource is a source that notes heartbeats. It has no robots.
type heartbeatSource struct {
	local
	mu    sync.Mutex
	beats []string
}

func (*heartbeatSource) robots() ([]robot, error) { return nil, nil }

func (p *heartbeatSource) HeartbeatFrom(_ context.Context, robot, _ string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.beats = append(p.beats, robot)
	return nil
}

func (p *heartbeatSource) heard() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Clone(p.beats))
}

func serveHeartbeats(t *testing.T, config Config) (site, *heartbeatSource) {
	t.Helper()
	config.Listen = "0"
	server, p := newServer(config), &heartbeatSource{}
	server.source = p
	_, err := server.start()
	return siteOf(t, server, err), p
}

func TestOnlyAFreshEchoIsAHeartbeat(t *testing.T) {
	t.Parallel()
	s, p := serveHeartbeats(t, Config{})
	b := s.open(echo{Control: []string{"unasked"}})
	first, err := b.read()
	for next := first; err == nil && next.Sent <= first.Sent+freshEcho.Milliseconds(); {
		next, err = b.read()
	}
	testkit.Must(t, err)
	testkit.Must(t, b.WriteJSON(echo{Sent: first.Sent, Control: []string{"old"}}))
	b.echo.Control = []string{"fresh"}
	for !slices.Contains(p.heard(), "fresh") {
		b.next()
	}
	testkit.Must(t, b.WriteJSON(echo{Sent: b.echo.Sent, Control: []string{"repeated"}}))
	testkit.Must(t, b.WriteJSON(echo{Sent: time.Hour.Milliseconds(), Control: []string{"foretold"}}))
	b.echo = echo{Focus: "all heard"}
	b.sees("all heard")
	if heard := p.heard(); !slices.Equal(heard, []string{"fresh"}) {
		t.Errorf("heartbeats went to %q", heard)
	}
}

func TestViewOnlySuppliesNoHeartbeat(t *testing.T) {
	t.Parallel()
	s, p := serveHeartbeats(t, Config{ViewOnly: true})
	b := s.open(echo{Control: []string{"walker"}})
	for _, focus := range []string{"one echo", "and the next"} {
		b.echo.Focus = focus
		b.sees(focus)
	}
	if heard := p.heard(); len(heard) > 0 {
		t.Errorf("heartbeats went to %q", heard)
	}
}

func TestASlowBrowserIsDropped(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*browser, frame){
		"silent":       func(*browser, frame) {},
		"falls behind": func(b *browser, next frame) { _ = b.WriteJSON(echo{Sent: next.Sent / 10}) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := serveHeartbeats(t, Config{})
			b := s.open(echo{})
			next, err := b.read()
			for testkit.Must(t, err); err == nil; next, err = b.read() {
				answer(b, next)
			}
			if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
				t.Error("it was kept")
			}
		})
	}
}

// A blockedListener is a listener whose one connection takes the handshake, and then no write until the test ends.
type blockedListener struct {
	net.Listener
	stuck chan struct{}
	freed <-chan struct{}
}

type blockedConn struct {
	net.Conn
	*blockedListener
	writes int
}

func (w *blockedListener) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	return &blockedConn{Conn: conn, blockedListener: w}, err
}

func (c *blockedConn) Close() error { return c.Conn.Close() }

func (c *blockedConn) Write(data []byte) (int, error) {
	if c.writes++; c.writes == 1 {
		return c.Conn.Write(data)
	}
	close(c.stuck)
	<-c.freed
	return 0, os.ErrClosed
}

func TestABrowserThatTakesNothingHoldsUpNeitherTheRobotNorAnother(t *testing.T) {
	t.Parallel()
	s, w := serveWalker(t, Config{}, "")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	narrow := &blockedListener{listener, make(chan struct{}), t.Context().Done()}
	go s.http.Serve(narrow) //nolint:errcheck // it ends with the server
	site{Server: &Server{URL: "http://" + listener.Addr().String()}, t: t}.open(echo{Focus: "walker"})
	<-narrow.stuck

	s.ask(commands, w.startBody()).want(t, http.StatusOK, `"ok":true`)
	s.open(echo{Focus: "walker"}).sees(`"type":"end"`)
	if steps := w.steps.Load(); steps != walk {
		t.Errorf("%d steps, want %d", steps, walk)
	}
	s.ask(commands, stopBody).want(t, http.StatusOK, `"ok":true`)
}

func TestAFullDashboardTurnsPagesAwayAndStillStops(t *testing.T) {
	t.Parallel()
	s, _ := serveWalker(t, Config{}, "")
	for range maxBrowsers {
		s.browsers <- struct{}{}
	}
	if _, err := s.open(echo{}).read(); !websocket.IsCloseError(err, websocket.CloseTryAgainLater) {
		t.Errorf("one page too many: %v", err)
	}
	s.ask(commands, stopBody).want(t, http.StatusOK, `"ok":true`)
}

// A listSource has the robots that it is given.
type listSource struct {
	local
	list []robot
}

func (l listSource) robots() ([]robot, error) { return l.list, nil }

func TestAFrameHasOnlyTheRobotsThatChanged(t *testing.T) {
	at := func(name, device string) robot {
		return robot{Status: supervise.Status{Robot: name, Devices: []supervise.Device{{Name: device}}}}
	}
	page := &stream{Server: newServer(Config{}), statuses: map[string]*robot{}}
	page.wanted.Store(new(""))
	for _, step := range []struct {
		list       []robot
		sent, gone int
	}{
		{[]robot{at("a", "arm"), at("b", "arm")}, 2, 0},
		{[]robot{at("a", "arm"), at("b", "arm")}, 0, 0},
		{[]robot{at("a", "arm"), at("b", "leg")}, 1, 0},
		{[]robot{at("a", "arm"), at("c", "arm")}, 1, 1},
		{[]robot{at("a", "arm"), at("b", "leg")}, 1, 1},
	} {
		page.source = listSource{list: step.list}
		if next := page.next(); len(next.Robots) != step.sent || len(next.Gone) != step.gone {
			t.Errorf("sent %s with %v gone, want %d and %d", next.Robots, next.Gone, step.sent, step.gone)
		}
	}
}
