package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

const (
	// keptEndings is for each robot. A script asks as soon as it has started its run.
	keptEndings = 16
	longestWait = 3600 // seconds
)

// A verdict is how a run stands: an ending.Status, or one of these.
type verdict string

const (
	running     verdict = "running" // or paused, or its stop is under way
	waiting     verdict = "waiting"
	unconfirmed verdict = "unconfirmed"
	lost        verdict = "lost"
)

// An outcome is how one run stands. It is OK only if the task is done, and the robot confirmed that it was at rest.
type outcome struct {
	OK      bool          `json:"ok"`
	Robot   string        `json:"robot"`
	Run     string        `json:"run"`
	Outcome verdict       `json:"outcome"`
	Reason  ending.Reason `json:"reason,omitempty"`
	Detail  string        `json:"detail,omitempty"`
}

// endings remember how runs ended, since a status has only the last.
type endings struct {
	mu      sync.Mutex
	byRobot map[string][]supervise.Ended // newest first
}

// note returns a robot's endings, with that of the status among them.
func (e *endings) note(status supervise.Status) []supervise.Ended {
	e.mu.Lock()
	defer e.mu.Unlock()
	kept, known := e.byRobot[status.Robot]
	if last := status.Ended; last != nil && (known || len(e.byRobot) < maxRobots) &&
		!slices.ContainsFunc(kept, func(old supervise.Ended) bool { return old.Run == last.Run }) {
		kept = append([]supervise.Ended{*last}, kept[:min(len(kept), keptEndings-1)]...)
		e.byRobot[status.Robot] = kept
	}
	return kept
}

// runStartedBy names the run of a start that was accepted. Its status comes before its ack.
func (s *Server) runStartedBy(robot, id string) string {
	now, _ := s.source.robot(robot)
	if now.StartID == id {
		return now.Run
	}
	for _, ended := range s.endings.note(now.Status) {
		if ended.StartID == id {
			return ended.Run
		}
	}
	return ""
}

func (s *Server) outcome(name, run string) (outcome, error) {
	now, known := s.source.robot(name)
	if !known {
		return outcome{}, errNoRobot
	}
	o, kept := outcome{Robot: name, Run: run}, s.endings.note(now.Status)
	var ended *supervise.Ended
	if at := slices.IndexFunc(kept, func(e supervise.Ended) bool { return e.Run == run }); at >= 0 {
		ended = &kept[at]
	}
	switch {
	case ended != nil && !ended.StopConfirmed, now.Run == run && now.Unconfirmed && !now.Stopping && !now.Starting:
		o.Outcome, o.Detail = unconfirmed, "a device did not confirm its stop, so use the power switch"
	case ended != nil:
		o.Outcome, o.Reason, o.Detail = verdict(ended.End.Status), ended.End.Reason, ended.End.Detail
		o.OK = ended.End.Status == ending.Completed
	case !now.Live || now.State == supervise.Offline:
		o.Outcome, o.Detail = lost, "the robot cannot be heard, and may be moving"
	case now.Run != run:
		return o, errors.New("no such run is known here; give the `run` from the answer to a start, or see the robot's traces if it has restarted")
	case now.State == supervise.Waiting && !now.Stopping:
		o.Outcome, o.Reason, o.Detail = waiting, now.Reason, now.Detail
	default:
		o.Outcome = running
	}
	return o, nil
}

// serveOutcome only watches: a client that hangs up stops nothing.
func (s *Server) serveOutcome(w http.ResponseWriter, r *http.Request) {
	given := r.URL.Query()["wait"]
	if given == nil {
		given = []string{"0"}
	}
	seconds, err := strconv.Atoi(given[0])
	if err != nil || len(given) > 1 || seconds < 0 || seconds > longestWait {
		refuse(w, http.StatusBadRequest, fmt.Errorf("give wait once, as a whole number of seconds from 0 to %d", longestWait))
		return
	}
	until := time.Now().Add(time.Duration(seconds) * time.Second)
	_ = http.NewResponseController(w).SetWriteDeadline(until.Add(time.Minute)) // it fails only if the client has gone
	for ; ; time.Sleep(framePeriod) {                                          // silence is news too, and nothing announces that
		found, err := s.outcome(r.PathValue("robot"), r.PathValue("run"))
		if err != nil {
			refuse(w, http.StatusNotFound, err)
			return
		} else if found.Outcome != running || time.Now().After(until) || cmp.Or(r.Context().Err(), s.closing.Err()) != nil {
			reply(w, http.StatusOK, found)
			return
		}
	}
}
