// Package dashboard serves the page on which people watch and command robots:
// one robot from inside its own process, or every robot on a broker.
//
// The page pulls nothing from a robot's own goroutines, and nothing is queued for
// it: each browser is sent what is new at its own pace, or is dropped.
package dashboard

import (
	"bytes"
	"context"
	"crypto/tls"
	"embed"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/metrics"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

//go:embed web/*.html web/*.css web/*.js web/*.svg
var web embed.FS

// Config says where the page is served, and to whom.
type Config struct {
	// Listen is HOST:PORT. A port alone is on loopback.
	Listen string
	// Token is what a browser must give. Any address but loopback needs one.
	Token string
	// Hosts are more names by which browsers may reach this computer.
	Hosts     []string
	Cert, Key string // PEM files, for TLS
	// ViewOnly refuses every command but a stop, and supplies no heartbeat.
	ViewOnly bool
	// Roster is a folder in which a fleet's dashboard keeps the names of the robots
	// that it has seen, so that a restart forgets none.
	Roster string
	// Health, if set, says what is wrong with a robot's sentinel. It must not block.
	Health func() error
}

// A Server serves the page until it is closed.
type Server struct {
	URL string

	config   Config
	source   source
	journals *journals
	endings  endings
	counts   metrics.Counts
	images   images
	hello    hello
	runs     runs
	hosts    []string
	http     *http.Server
	browsers quota
	commands quota
	presses  presses
	closing  context.Context
	close    context.CancelFunc
	streams  sync.WaitGroup
}

// ForRobot serves one robot. Call it before the supervisor's Serve or RunOnce.
// traces is the folder of its past runs, and may be empty.
func ForRobot(config Config, supervisor *supervise.Supervisor, traces string) (*Server, error) {
	status, _ := supervisor.Status()
	s := newServer(config)
	supervisor.Listen(func(_ trace.Record, line []byte) { s.note(status.Robot, bytes.TrimSpace(line)) })
	go s.followStatuses(supervisor)
	s.images.room = robotImages
	supervisor.ListenToImages(func(digest string, jpeg []byte) { s.images.add(status.Robot, digest, jpeg) })
	s.source, s.runs = local{supervisor, status.Robot}, runs{traces, status.Robot}
	s.hello.Local, s.hello.Runs = status.Robot, traces != ""
	return s.start()
}

// ForFleet serves every robot on a broker. The broker's password stays here.
func ForFleet(config Config, access broker.Config) (*Server, error) {
	s := newServer(config)
	s.images.room = fleetImages
	var err error
	if s.source, err = s.watchFleet(access); err != nil {
		return nil, err
	}
	return s.start()
}

func newServer(config Config) *Server {
	s := &Server{config: config, journals: newJournals(), hello: hello{ViewOnly: config.ViewOnly}, browsers: make(quota, maxBrowsers), commands: make(quota, maxCommands)}
	s.endings.byRobot = map[string][]supervise.Ended{}
	s.closing, s.close = context.WithCancel(context.Background())
	return s
}

func (s *Server) start() (*Server, error) {
	listener, err := s.listen()
	if err != nil {
		s.close()
		s.source.Close()
		return nil, err
	}
	routes := http.NewServeMux()
	for pattern, handler := range s.routes() {
		routes.Handle(pattern, handler)
	}
	s.http = &http.Server{
		Handler: s.guarded(routes), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 10 * time.Minute,
		MaxHeaderBytes: 16 << 10, ErrorLog: log.New(io.Discard, "", 0), // a blocked terminal must not block a request
	}
	go s.http.Serve(listener) //nolint:errcheck // it ends with Close
	return s, nil
}

func (s *Server) listen() (net.Listener, error) {
	address, err := s.config.address()
	if err != nil {
		return nil, err
	}
	secure, err := s.config.tls()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the dashboard: %w; give --listen another address or port", err)
	}
	s.hosts = s.config.hostNames(address, secure)
	s.URL = "http://" + listener.Addr().String()
	if secure != nil {
		s.URL, listener = "https://"+listener.Addr().String(), tls.NewListener(listener, secure)
	}
	return listener, nil
}

// Close tells each browser how things stand, and answers the commands that are
// under way. It takes a second at most.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.http.Shutdown(ctx) // what is not done by then is cut off below
	s.close()
	go func() { s.streams.Wait(); cancel() }()
	<-ctx.Done()
	_ = s.http.Close()
	s.source.Close()
}
