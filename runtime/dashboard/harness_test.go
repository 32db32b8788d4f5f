package dashboard

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const (
	// patience bounds a wait for something that should happen. It is no measure of speed.
	patience  = time.Minute
	goodToken = "0123456789abcdef"
	stopBody  = `{"command":"stop"}`
	commands  = "/api/robots/walker/command"
	walk      = 20
)

// A walker is a served robot, and its own model. Its task is done after a walk's steps.
type walker struct {
	*supervise.Supervisor
	steps, halts atomic.Int64
}

func (*walker) Describe() env.Description             { return env.Description{Name: "walker"} }
func (*walker) Begin(context.Context, env.Task) error { return nil }
func (*walker) Enable(context.Context) error          { return nil }
func (*walker) Name() string                          { return "the script" }
func (*walker) Notify(func())                         {}
func (*walker) Check() error                          { return nil }

func (w *walker) Safety() env.Safety {
	return env.Safety{Interlocks: w, Targets: []stop.Target{{Name: "legs", Stop: func(context.Context) error { w.halts.Add(1); return nil }}}}
}

func (w *walker) Observe(context.Context) (env.Observation, error) {
	steps := w.steps.Load()
	return env.Observation{
		Facts: action.Fields{{Name: "steps", Value: action.Number(float64(steps))}}, Done: steps == walk,
		Offers: action.Offers{{Name: "step", Risk: action.Destructive}},
	}, nil
}

func (w *walker) Recheck(context.Context, action.Call) (env.Execute, error) {
	return func(context.Context) (env.Result, error) { w.steps.Add(1); return env.Result{OK: true}, nil }, nil
}

func (*walker) Ask(_ context.Context, request model.Request) (model.Reply, error) {
	return model.Reply{Answers: modeltest.Answers(request.Questions, map[string]string{"next_action": "step"}, 1)}, nil
}

func (w *walker) status() supervise.Status {
	status, _ := w.Status()
	return status
}

func (w *walker) startBody() string { return `{"command":"start","token":"` + w.status().Token + `"}` }

func (w *walker) wantUntouched(t *testing.T) {
	t.Helper()
	if state := w.status().State; state != supervise.Idle || w.steps.Load()+w.halts.Load() > 0 {
		t.Errorf("the robot is %s, after %d steps and %d halts", state, w.steps.Load(), w.halts.Load())
	}
}

// A site is a server on loopback, and a client of it.
type site struct {
	*Server
	t      *testing.T
	client *http.Client
}

func siteOf(t *testing.T, server *Server, err error) site {
	t.Helper()
	testkit.Must(t, err)
	t.Cleanup(server.Close)
	return site{server, t, &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func serveWalker(t *testing.T, config Config, traces string) (site, *walker) {
	t.Helper()
	w := &walker{}
	w.Supervisor = supervise.New(supervise.Config{
		Env: w, Serve: true, Tasks: []env.Task{{Name: "walk", Goal: "Get there.", Measured: true}},
		Prepare: func(task env.Task) supervise.Job {
			return supervise.Job{Config: loop.Config{ID: trace.NewRunID(), Env: w, Model: w, Task: task}}
		},
	})
	config.Listen = "0"
	server, err := ForRobot(config, w.Supervisor, traces)
	s := siteOf(t, server, err)
	var served sync.WaitGroup
	served.Go(func() { w.Serve(t.Context()) })
	t.Cleanup(served.Wait)
	return s, w
}

type response struct {
	status int
	header http.Header
	body   string
}

// ask makes a request, which is a POST if it has a body. headers are names and values in turn.
func (s site) ask(path, body string, headers ...string) response {
	s.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body))
	testkit.Must(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answered, err := s.client.Do(request)
	testkit.Must(s.t, err)
	defer answered.Body.Close()
	text, err := io.ReadAll(answered.Body)
	testkit.Must(s.t, err)
	return response{answered.StatusCode, answered.Header, string(text)}
}

func (r response) want(t *testing.T, status int, text string) {
	t.Helper()
	if r.status != status || !strings.Contains(r.body, text) {
		t.Errorf("%d %.300s, want %d with %q", r.status, r.body, status, text)
	}
}

// A browser is the page's end of a stream.
type browser struct {
	*websocket.Conn
	t    *testing.T
	echo echo
	text string // every frame so far
}

func (s site) open(first echo) *browser {
	s.t.Helper()
	conn, answered, err := (&websocket.Dialer{}).Dial("ws"+strings.TrimPrefix(s.URL, "http")+"/api/stream", nil)
	testkit.Must(s.t, err)
	defer answered.Body.Close()
	s.t.Cleanup(func() { conn.Close() })
	testkit.Must(s.t, conn.SetReadDeadline(time.Now().Add(patience)))
	testkit.Must(s.t, conn.WriteJSON(first))
	return &browser{Conn: conn, t: s.t, echo: first}
}

// read returns the next frame, and does not echo it.
func (b *browser) read() (next frame, err error) {
	_, data, err := b.ReadMessage()
	if err != nil {
		return next, err
	}
	b.text += string(data)
	return next, json.Unmarshal(data, &next)
}

// next reads a frame, and echoes it.
func (b *browser) next() frame {
	b.t.Helper()
	next, err := b.read()
	testkit.Must(b.t, err)
	b.echo.Sent = next.Sent
	testkit.Must(b.t, b.WriteJSON(b.echo))
	return next
}

func (b *browser) sees(text string) {
	b.t.Helper()
	for !strings.Contains(b.text, text) {
		b.next()
	}
}
