package dashboard

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// stopAnswer is how a stop went. Robots is for a stop of all.
type stopAnswer struct {
	answer
	Robots []answer `json:"robots"`
}

// A press is one press of a stop button. With no robot, it is for all.
type press struct{ id, robot string }

// presses makes one stop of a press that comes both on the stream and as a request.
// A second would end the steps that follow the first.
type presses struct {
	mu     sync.Mutex
	recent map[press]func() stopAnswer
}

func (p *presses) once(key press, stop func() stopAnswer) func() stopAnswer {
	const maxKept, longestKey = 1024, 512 // past these, each copy is a stop
	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.recent[key]; first != nil {
		return first
	}
	if key.id == "" || len(key.id)+len(key.robot) > longestKey || len(p.recent) >= maxKept {
		return stop
	}
	if p.recent == nil {
		p.recent = map[press]func() stopAnswer{}
	}
	p.recent[key] = sync.OnceValue(stop)
	time.AfterFunc(duplicateWindow, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.recent, key)
	})
	return p.recent[key]
}

// duplicateWindow is short, so that a request which was held up for long is answered from a stop of its own.
const duplicateWindow = time.Second

func (s *Server) stop(key press) stopAnswer {
	return s.presses.once(key, func() (all stopAnswer) {
		// Not a request's context: closing the page must not call off a stop.
		ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
		defer cancel()
		if key.robot != "" {
			return stopAnswer{answer: answerOf(key.robot, s.source.Send(ctx, key.robot, supervise.Command{Command: supervise.Stop}))}
		}
		err := s.source.StopAll(ctx, func(robot string, err error) {
			if !errors.Is(err, fleet.ErrSignedOff) {
				all.Robots = append(all.Robots, answerOf(robot, err))
			}
		})
		all.answer = answerOf("", err)
		for _, one := range all.Robots {
			all.OK = all.OK && one.OK
		}
		return all
	})()
}

func (s *Server) serveStopAll(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, s.stop(press{id: r.URL.Query().Get("press")}))
}
