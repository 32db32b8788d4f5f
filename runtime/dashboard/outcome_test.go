package dashboard

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

const walkerOutcomes = "/api/robots/walker/outcomes/"

func endOf(run string, reason ending.Reason, confirmed bool) *supervise.Ended {
	return &supervise.Ended{Run: run, StartID: "start of " + run, StopConfirmed: confirmed, End: trace.End{Status: reason.Status(), Reason: reason}}
}

// A toldSource has one robot, which is as the test last said.
type toldSource struct {
	local
	now atomic.Pointer[robot]
}

func (s *toldSource) robot(string) (robot, bool) { return *s.now.Load(), true }

func newTold() (s *Server, tell func(live bool, status supervise.Status)) {
	s, source := newServer(Config{}), &toldSource{}
	s.source = source
	return s, func(live bool, status supervise.Status) {
		source.now.Store(&robot{Status: status, Live: live})
		s.noteStatus(status)
	}
}

func TestOnlyItsOwnConfirmedCompletionIsASuccess(t *testing.T) {
	type status = supervise.Status
	earlier, done := endOf("earlier", ending.GoalReached, true), endOf("mine", ending.GoalReached, true)
	for name, test := range map[string]struct {
		unheard bool
		status  status
		want    verdict // none, if the run is unknown
	}{
		"done":                {false, status{State: supervise.Idle, Run: "mine", Ended: done}, "completed"},
		"done, next begun":    {false, status{State: supervise.Running, Run: "next", Ended: done}, "completed"},
		"at work":             {false, status{State: supervise.Running, Run: "mine", Ended: earlier}, running},
		"starting in doubt":   {false, status{State: supervise.Running, Run: "mine", Unconfirmed: true, Starting: true}, running},
		"done, stop failing":  {false, status{State: supervise.Running, Run: "mine", Unconfirmed: true}, unconfirmed},
		"paused":              {false, status{State: supervise.Paused, Run: "mine", Ended: earlier}, running},
		"stopping":            {false, status{State: supervise.Stopped, Run: "mine", Ended: earlier, Unconfirmed: true, Stopping: true}, running},
		"handoff":             {false, status{State: supervise.Waiting, Run: "mine", Ended: earlier}, waiting},
		"handoff in doubt":    {false, status{State: supervise.Waiting, Run: "mine", Unconfirmed: true}, unconfirmed},
		"failed, and reset":   {false, status{State: supervise.Idle, Run: "mine", Ended: endOf("mine", ending.DeviceError, true)}, "failed"},
		"done, unconfirmed":   {false, status{State: supervise.Idle, Run: "mine", Ended: endOf("mine", ending.GoalReached, false)}, unconfirmed},
		"done, then in doubt": {false, status{State: supervise.Idle, Run: "mine", Ended: done, Unconfirmed: true}, unconfirmed},
		"silent":              {true, status{State: supervise.Running, Run: "mine", Ended: earlier}, lost},
		"will":                {true, status{State: supervise.Offline}, lost},
		"restarted":           {false, status{State: supervise.Idle}, ""},
		"another's success":   {false, status{State: supervise.Idle, Run: "next", Ended: endOf("next", ending.GoalReached, true)}, ""},
	} {
		s, tell := newTold()
		tell(!test.unheard, test.status)
		if got, err := s.outcome("", "mine"); got.Outcome != test.want || got.OK != (test.want == "completed") || (err != nil) != (test.want == "") {
			t.Errorf("%s: %+v, %v; want %q", name, got, err, test.want)
		}
	}
}

func TestAnEndingOutlastsLaterRuns(t *testing.T) {
	s, tell := newTold()
	tell(true, supervise.Status{Run: "mine", Ended: endOf("mine", ending.Operator, true)})
	for i := range keptEndings {
		if got, _ := s.outcome("", "mine"); got.Outcome != "stopped" || s.runStartedBy("", "start of mine") != "mine" {
			t.Fatalf("after %d more runs: %+v", i, got)
		}
		run := strconv.Itoa(i)
		tell(true, supervise.Status{Run: run, StartID: "start of " + run, Ended: endOf(run, ending.GoalReached, true)})
	}
	if got, err := s.outcome("", "mine"); err == nil || s.runStartedBy("", "start of mine") != "" {
		t.Errorf("it is kept for ever: %+v", got)
	}
}

func TestAWaitLastsUntilThereIsNewsOrItsTimeIsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, tell := newTold()
		atWork := supervise.Status{State: supervise.Running, Run: "mine"}
		tell(true, atWork)
		time.AfterFunc(100*time.Second, func() { tell(false, atWork) })
		began := time.Now()
		for _, want := range []struct {
			outcome verdict
			after   time.Duration
		}{{running, 90 * time.Second}, {lost, 100 * time.Second}} {
			answered, request := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?wait=90", nil)
			request.SetPathValue("run", "mine")
			s.serveOutcome(answered, request)
			if got := decoded[outcome](t, response{body: answered.Body.String()}); got.Outcome != want.outcome || time.Since(began).Round(time.Second) != want.after {
				t.Errorf("%+v after %s, want %+v", got, time.Since(began), want)
			}
		}
	})
}

func TestAFleetsWaitEndsWhenTheBrokerIsLost(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	access := broker.Config{URL: mosquitto.URL}
	server, err := ForFleet(Config{Listen: "0"}, access)
	s := siteOf(t, server, err)
	testkit.Must(t, s.source.(*remote).Await(t.Context()))
	status, _ := json.Marshal(supervise.Status{State: supervise.Running, Run: "mine"})
	brokertest.Join(t, access).Send(broker.Status.Of("walker"), string(status))
	s.open(echo{}).sees(`"live":true`)
	s.ask(walkerOutcomes+"mine", "").want(t, http.StatusOK, `"outcome":"running"`)
	mosquitto.Kill()
	s.ask(walkerOutcomes+"mine?wait=60", "").want(t, http.StatusOK, `"outcome":"lost"`)
	s.ask("/api/robots/walker", "").want(t, http.StatusOK, `"live":false`)
}
