package dashboard

import (
	"errors"
	"net/http"
)

var errNoRobot = errors.New("there is no such robot here; GET /api/robots lists them")

func (s *Server) serveRobots(w http.ResponseWriter, _ *http.Request) {
	robots, _ := s.source.robots() // without a broker, none is live
	reply(w, http.StatusOK, robots)
}

func (s *Server) serveRobot(w http.ResponseWriter, r *http.Request) {
	if one, known := s.source.robot(r.PathValue("robot")); known {
		reply(w, http.StatusOK, one)
	} else {
		refuse(w, http.StatusNotFound, errNoRobot)
	}
}
