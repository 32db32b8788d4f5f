// Package modeltest is a System One server on loopback, for tests. It takes
// only what every known server takes, and answers as the test tells it to.
package modeltest

import (
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"s1edge/runtime/model"
)

// A Request is a valid request, as the server received it.
type Request struct {
	Step      int // how many valid requests came before it, retries included
	Model     string
	State     model.State
	Questions model.Questions
	Images    []model.Image // under the names that the model could read for them
	Header    http.Header
	Body      []byte

	textBytes int
}

// Options make a server like one of the real ones.
type Options struct {
	// Dialect is one of httpmodel.Dialects. The server then takes images in that shape
	// alone, and counts a token for 4 bytes of text and 256 for an image.
	Dialect string
	// Blind makes it drop the images that it is sent, without a word.
	Blind bool
}

const openRouterImagePath = "/api/alpha/decisions"

// A Server runs until its test ends.
type Server struct {
	URL string // the endpoint, path included

	options     Options
	respond     func(Request) Response
	testEnded   <-chan struct{}
	connections atomic.Int64

	mu       sync.Mutex
	requests []Request
}

// NewServer starts a server that passes each valid request to respond, on the
// request's own goroutine. An invalid one gets a 400 that says why. Its model
// is always loaded: it answers [model.LoadRequest] by itself, and does not count it.
func NewServer(t testing.TB, respond func(Request) Response) *Server {
	return NewServerWith(t, Options{}, respond)
}

// NewServerWith is [NewServer] with options. It answers [model.CheckSight] by itself too.
func NewServerWith(t testing.TB, options Options, respond func(Request) Response) *Server {
	s := &Server{options: options, respond: respond, testEnded: t.Context().Done()}
	routes, path := http.NewServeMux(), "/v1/systemone"
	switch options.Dialect {
	case "openai":
		path = "/v1/decisions"
	case "openrouter":
		path = "/api/v1/systemone"
		routes.HandleFunc("POST "+openRouterImagePath, s.serve)
	}
	routes.HandleFunc("POST "+path, s.serve)

	server := httptest.NewUnstartedServer(routes)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL + path
	return s
}

// Requests returns the valid requests so far, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Connections returns how many connections clients have opened.
func (s *Server) Connections() int { return int(s.connections.Load()) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	response := s.responseTo(r)
	if response.hang {
		select {
		case <-r.Context().Done():
		case <-s.testEnded:
		}
		panic(http.ErrAbortHandler) // to return would send an empty 200
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), response.header)
	w.WriteHeader(response.status)
	_, _ = io.WriteString(w, response.body) // the client is free to leave
}

func (s *Server) responseTo(r *http.Request) Response {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Fail(http.StatusBadRequest, err.Error())
	}
	request, err := decodeRequest(s.options.Dialect, r, body)
	if err != nil {
		return Fail(http.StatusBadRequest, err.Error())
	}
	if s.options.Blind {
		request.Images = nil
	}
	if id := request.Questions[0].ID; id == model.LoadID || id == model.SightID {
		return Reply(Answers(request.Questions, nil, 1)).to(request, s.options.Dialect)
	}

	s.mu.Lock()
	request.Step = len(s.requests)
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	return s.respond(request).to(request, s.options.Dialect)
}
