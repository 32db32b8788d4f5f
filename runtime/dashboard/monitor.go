package dashboard

import (
	"errors"
	"net/http"
	"time"

	"s1edge/runtime/fleet"
	"s1edge/runtime/metrics"
	"s1edge/runtime/supervise"
)

// note takes one line of a robot's trace.
func (s *Server) note(robot string, line []byte) {
	s.journals.add(robot, line)
	s.counts.Record(robot, line)
}

func (s *Server) noteStatus(status supervise.Status) {
	s.counts.Status(status)
	s.endings.note(status)
}

func (s *Server) followStatuses(supervisor *supervise.Supervisor) {
	for {
		status, changed := supervisor.Status()
		s.noteStatus(status)
		select {
		case <-changed:
			time.Sleep(10 * time.Millisecond) // changes come in bursts, as at a stop, which needs the processor more
		case <-s.closing.Done():
			return
		}
	}
}

func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	known, _ := s.source.robots() // without a broker, none is live
	robots := make([]metrics.Robot, len(known))
	for i, one := range known {
		readings, at := s.source.readings(one.Robot)
		robots[i] = metrics.Robot{
			Status: one.Status, Heard: one.Live, Lost: fleet.Robot{Status: one.Status}.Lost(),
			Readings: readings, ReadingsAge: time.Since(at),
		}
	}
	w.Header().Set("Content-Type", metrics.ContentType)
	_, _ = w.Write(s.counts.Text(robots)) // the scraper may have gone
}

// serveHealth speaks for this program. A robot that has stopped, as it should, is healthy.
func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	robots, err := s.source.robots()
	if s.hello.Local != "" && robots[0].State == supervise.Offline {
		err = errors.New("the robot's program is ending")
	}
	if err == nil && s.config.Health != nil {
		err = s.config.Health()
	}
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
		return
	}
	reply(w, http.StatusOK, answer{OK: true})
}
