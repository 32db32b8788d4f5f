package perfbench

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// carriers go round in six different moves, which is too long a cycle to count as being stuck.
var carriers = []string{"post", "courier", "express", "post", "express", "courier"}

// A timingServer is a model that answers at once, and times its clients.
type timingServer struct {
	URL string

	mu        sync.Mutex
	replies   [][]byte
	body      bytes.Buffer // of the last request
	repliedAt time.Time
	gaps      []time.Duration // from each reply to the next request
}

func newTimingServer(b *testing.B) *timingServer {
	s := &timingServer{}
	server := httptest.NewServer(s)
	b.Cleanup(server.Close)
	s.URL = server.URL + "/v1/systemone"
	return s
}

func (s *timingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.body.Reset()
	_, _ = s.body.ReadFrom(r.Body)
	if s.repliedAt.IsZero() && bytes.Contains(s.body.Bytes(), []byte(model.LoadID)) { // any reply will do
		return
	}
	if !s.repliedAt.IsZero() {
		s.gaps = append(s.gaps, time.Since(s.repliedAt))
	}
	if s.replies == nil {
		s.prepare()
	}
	w.Header().Set("Content-Type", "application/json")
	s.repliedAt = time.Now()
	_, _ = w.Write(s.replies[len(s.gaps)%len(carriers)])
}

// prepare works the replies out once, with two decimals as a real server gives them.
func (s *timingServer) prepare() {
	var request struct{ Questions model.Questions }
	_ = json.Unmarshal(s.body.Bytes(), &request) // if not, the run fails
	for _, carrier := range carriers {
		answers := modeltest.Answers(request.Questions, map[string]string{"next_action": "choose_carrier", "choose_carrier__carrier": carrier}, 0.98)
		for _, answer := range answers {
			for name, p := range answer.Probabilities {
				answer.Probabilities[name] = float64(int(100*p+0.5)) / 100
			}
		}
		reply, _ := json.Marshal(map[string]any{"model": "perfbench", "answers": answers, "usage": model.Usage{InputTokens: 900, OutputTokens: 6}})
		s.replies = append(s.replies, reply)
	}
}

// take returns what was timed, with the last request, and starts afresh.
func (s *timingServer) take() (gaps []time.Duration, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	gaps, s.gaps, s.repliedAt = s.gaps, nil, time.Time{}
	return gaps, s.body.String()
}

func median[T ~int64 | ~float64](values []T) float64 {
	return float64(slices.Sorted(slices.Values(values))[len(values)/2])
}
