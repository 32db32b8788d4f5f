package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"s1edge/runtime/env"
	"s1edge/runtime/trace"
)

const (
	framePeriod = 100 * time.Millisecond
	// frameTimeout is how long a browser may take over a frame before it is dropped.
	frameTimeout = 5 * time.Second
	// freshEcho is how soon a frame must be echoed for that to count as a heartbeat.
	freshEcho = 5 * framePeriod
	// tokenRefused is the close code that makes the page ask for a token.
	tokenRefused = 4001
)

// hello is what a page needs to know once.
type hello struct {
	Local    string `json:"local,omitempty"` // the one robot's name, if there is no broker
	Runs     bool   `json:"runs"`
	ViewOnly bool   `json:"view_only"`
}

// A frame is what is new since the last. One comes even if nothing is, so that
// the page can tell a quiet robot from a dead link.
type frame struct {
	Sent     int64             `json:"sent"` // milliseconds into the stream
	Hello    *hello            `json:"hello,omitempty"`
	Broker   string            `json:"broker,omitempty"` // why it cannot be reached
	Warning  string            `json:"warning,omitempty"`
	Robots   []json.RawMessage `json:"robots,omitempty"`
	Gone     []string          `json:"gone,omitempty"`
	Focus    string            `json:"focus,omitempty"` // whose the records and readings are
	Anew     bool              `json:"anew,omitempty"`  // the records replace those sent before
	Records  []json.RawMessage `json:"records,omitempty"`
	Readings *env.Readings     `json:"readings,omitempty"`
	AgeMS    float64           `json:"age_ms,omitempty"` // of the readings, when they were sent
}

// An echo is the page's answer to a frame. Its script has to be running to send
// one, so a page that is frozen supplies no heartbeat, and nor does a backlog.
type echo struct {
	Token   string   `json:"token"` // in the first only, which answers nothing
	Sent    int64    `json:"sent"`
	Focus   string   `json:"focus"`
	Control []string `json:"control"` // the robots that it is in control of
	Page    string   `json:"page"`    // its name in their statuses
	Missing []string `json:"missing"` // robots that it has seen, and this server has not
	// Stop, if set, is all that the message says: a robot to stop, or with no name
	// all. The page also posts it, but a browser can queue that behind other tabs' requests.
	Stop  *string `json:"stop,omitempty"`
	Press string  `json:"press,omitempty"` // names that stop in both
}

// A stream is one browser's. It is a WebSocket because browsers allow only six
// plain connections to a host, and open tabs must not use up the stop's.
type stream struct {
	*Server
	conn   *websocket.Conn
	began  time.Time
	wanted atomic.Pointer[string] // the robot that the page has open

	statuses     map[string]*robot // as last sent
	focus        string
	lastRecord   int
	lastReadings time.Time
}

func (s *Server) serveStream(w http.ResponseWriter, r *http.Request) {
	s.streams.Add(1)
	defer s.streams.Done()
	conn, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return // it has said why
	}
	defer conn.Close()
	conn.SetReadLimit(64 << 10)
	var first echo
	if _ = conn.SetReadDeadline(time.Now().Add(frameTimeout)); conn.ReadJSON(&first) != nil {
		return
	}
	if !s.accepts(first.Token) {
		closeWith(conn, tokenRefused, errToken)
		return
	}
	if !s.browsers.take() {
		closeWith(conn, websocket.CloseTryAgainLater, errors.New("too many pages are open on this dashboard; close some"))
		return
	}
	defer s.browsers.release()
	ctx, cancel := context.WithCancel(s.closing)
	defer cancel()
	page := &stream{Server: s, conn: conn, began: time.Now(), statuses: map[string]*robot{}}
	page.wanted.Store(&first.Focus)
	go func() { page.readEchoes(ctx); cancel() }()
	page.writeFrames(ctx)
}

func closeWith(conn *websocket.Conn, code int, why error) {
	_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, why.Error()), time.Now().Add(frameTimeout))
}

func (s *stream) readEchoes(ctx context.Context) {
	for last := int64(-1); ; {
		var heard echo
		if _ = s.conn.SetReadDeadline(time.Now().Add(frameTimeout)); s.conn.ReadJSON(&heard) != nil {
			return
		}
		if heard.Stop != nil {
			go s.stop(press{heard.Press, *heard.Stop}) // statuses show how it went
			continue
		}
		for _, robot := range heard.Missing {
			s.source.Expect(robot)
		}
		sent := s.began.Add(time.Duration(heard.Sent) * time.Millisecond)
		if time.Since(sent) > frameTimeout {
			return // it is showing the past as the present
		}
		s.wanted.Store(&heard.Focus)
		if !s.config.ViewOnly && heard.Sent > last && time.Since(sent) >= 0 {
			s.passHeartbeats(ctx, heard, sent.Add(freshEcho))
		}
		last = max(last, heard.Sent)
	}
}

// passHeartbeats leaves none waiting for a slow broker, to arrive as if it were new.
func (s *stream) passHeartbeats(ctx context.Context, heard echo, freshUntil time.Time) {
	ctx, cancel := context.WithDeadline(ctx, freshUntil)
	defer cancel()
	for _, robot := range heard.Control {
		if ctx.Err() == nil {
			_ = s.source.HeartbeatFrom(ctx, robot, heard.Page) // one that is lost stops the robot, which is what it is for
		}
	}
}

// writeFrames sends one more frame after ctx is done, so that a page sees how a run ended.
func (s *stream) writeFrames(ctx context.Context) {
	ticker := time.NewTicker(framePeriod)
	defer ticker.Stop()
	for greeting := &s.hello; ; greeting = nil {
		last := ctx.Err() != nil
		next := s.next()
		next.Hello = greeting
		if _ = s.conn.SetWriteDeadline(time.Now().Add(frameTimeout)); s.conn.WriteJSON(next) != nil || last {
			return
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (s *stream) next() frame {
	next := frame{Sent: time.Since(s.began).Milliseconds(), Warning: s.source.warning()}
	robots, link := s.source.robots()
	if link != nil {
		next.Broker = link.Error()
	}
	for i := range robots {
		// Comparing costs a fraction of encoding, and most of a fleet is as it was.
		if one := &robots[i]; !reflect.DeepEqual(one, s.statuses[one.Robot]) {
			status, _ := json.Marshal(one) // it was decoded from JSON, or checked at load
			next.Robots, s.statuses[one.Robot] = append(next.Robots, status), new(*one)
		}
	}
	if len(s.statuses) > len(robots) {
		for name := range s.statuses {
			if !slices.ContainsFunc(robots, func(one robot) bool { return one.Robot == name }) {
				next.Gone = append(next.Gone, name)
				delete(s.statuses, name)
			}
		}
	}

	next.Focus = *s.wanted.Load()
	if next.Anew = next.Focus != s.focus; next.Anew {
		s.focus, s.lastRecord, s.lastReadings = next.Focus, 0, time.Time{}
	}
	if s.statuses[s.focus] != nil {
		next.Records, s.lastRecord = s.journals.after(s.focus, s.lastRecord)
		if readings, at := s.source.readings(s.focus); at.After(s.lastReadings) {
			next.Readings, next.AgeMS, s.lastReadings = &readings, trace.Milliseconds(time.Since(at)), at
		}
	}
	return next
}
