package dashboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"s1edge/runtime/stop"
	"s1edge/runtime/supervise"
)

// commandTimeout outlasts a robot's own patience with a stop, so that it can say how that went.
// Devices that fail in turn can take longer, and that stop counts as unconfirmed too.
const commandTimeout = stop.Patience + 3*time.Second

var errViewOnly = errors.New("this dashboard is view-only: it can stop a robot, and nothing else")

// An answer is how one robot took a command.
type answer struct {
	Robot string `json:"robot,omitempty"`
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
}

type startAnswer struct {
	answer
	Run string `json:"run,omitempty"`
}

func answerOf(robot string, err error) answer {
	if err != nil {
		return answer{Robot: robot, Error: err.Error()}
	}
	return answer{Robot: robot, OK: true}
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the browser may have gone
}

func refuse(w http.ResponseWriter, status int, why error) { reply(w, status, answerOf("", why)) }

func (s *Server) serveCommand(w http.ResponseWriter, r *http.Request) {
	var command supervise.Command
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, supervise.MaxCommand))
	body.DisallowUnknownFields()
	err := body.Decode(&command)
	send := func(w http.ResponseWriter, r *http.Request) {
		// Not the request's context: closing the page must not leave a command half done.
		ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
		defer cancel()
		robot := r.PathValue("robot")
		if command.Command != supervise.Start {
			reply(w, http.StatusOK, answerOf(robot, s.source.Send(ctx, robot, command)))
		} else if id, err := s.source.Start(ctx, robot, command); err != nil {
			reply(w, http.StatusOK, answerOf(robot, err))
		} else {
			reply(w, http.StatusOK, startAnswer{answerOf(robot, nil), s.runStartedBy(robot, id)})
		}
	}
	switch {
	case command.Command == supervise.Stop: // whatever else it says
		reply(w, http.StatusOK, s.stop(press{r.URL.Query().Get("press"), r.PathValue("robot")}).answer)
	case err != nil:
		refuse(w, http.StatusBadRequest, fmt.Errorf("that is no command of up to %d bytes: %.100s", supervise.MaxCommand, err.Error()))
	case s.config.ViewOnly:
		refuse(w, http.StatusForbidden, errViewOnly)
	case command.Token == "":
		refuse(w, http.StatusBadRequest, errors.New("the command has no token; give that of the status which it answers"))
	default:
		s.commands.limit(send)(w, r)
	}
}

func (s *Server) serveDismiss(w http.ResponseWriter, r *http.Request) {
	if s.config.ViewOnly {
		refuse(w, http.StatusForbidden, errViewOnly)
		return
	}
	robot := r.PathValue("robot")
	_, err := s.source.Dismiss(r.Context(), robot)
	reply(w, http.StatusOK, answerOf(robot, err))
}
