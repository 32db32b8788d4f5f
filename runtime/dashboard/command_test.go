package dashboard

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"s1edge/runtime/supervise"
)

func TestABadCommandChangesNothing(t *testing.T) {
	s, w := serveWalker(t, Config{}, "")
	with := func(field string) string { return "{" + field + "," + w.startBody()[1:] }
	s.ask(commands, with(`"goal":"`+strings.Repeat("a", supervise.MaxCommand)+`"`)).want(t, http.StatusBadRequest, "too large")
	s.ask(commands, with(`"speed":9`)).want(t, http.StatusBadRequest, "unknown field")
	s.ask(commands, `{"command":`).want(t, http.StatusBadRequest, "no command")
	s.ask(commands, `{"command":"start"}`).want(t, http.StatusBadRequest, "no token")
	s.ask(commands, `{"command":"start","token":"old"}`).want(t, http.StatusOK, "expired")
	s.ask("/api/robots/other/command", w.startBody()).want(t, http.StatusOK, "no such robot")
	w.wantUntouched(t)
}

func TestEveryFormOfStopReachesTheRobot(t *testing.T) {
	for _, stop := range [][2]string{{commands, stopBody}, {commands, `{"why":"smoke","command":"stop"}`}, {"/api/stop", "anything"}} {
		s, w := serveWalker(t, Config{ViewOnly: true}, "")
		s.ask(stop[0], stop[1]).want(t, http.StatusOK, `{"robot":"walker","ok":true}`)
		if state := w.status().State; state != supervise.Stopped || w.halts.Load() == 0 {
			t.Errorf("after %s the robot is %s, with %d halts", stop, state, w.halts.Load())
		}
	}
}

func TestViewOnlyRefusesEveryOtherCommand(t *testing.T) {
	s, w := serveWalker(t, Config{ViewOnly: true}, "")
	for _, verb := range []string{"start", "reset", "pause", "resume", "choose", "abort", "remember"} {
		s.ask(commands, strings.Replace(w.startBody(), "start", verb, 1)).want(t, http.StatusForbidden, "view-only")
	}
	w.wantUntouched(t)
}

// A silentSource is a source whose robots answer nothing but a stop.
type silentSource struct {
	heartbeatSource
	held  chan struct{}
	freed <-chan struct{}
}

func (m *silentSource) Send(_ context.Context, _ string, command supervise.Command) error {
	if command.Command != supervise.Stop {
		m.held <- struct{}{}
		<-m.freed
	}
	return nil
}

func TestAStopWaitsBehindNoOtherRequest(t *testing.T) {
	const pause = `{"command":"pause","token":"any"}`
	freed := make(chan struct{})
	server, m := newServer(Config{Listen: "0"}), &silentSource{held: make(chan struct{}), freed: freed}
	server.source = m
	_, err := server.start()
	s := siteOf(t, server, err)
	var asking sync.WaitGroup
	defer asking.Wait()
	defer close(freed)
	for range maxCommands {
		asking.Go(func() { s.ask(commands, pause) })
		<-m.held
	}
	s.ask(commands, pause).want(t, http.StatusTooManyRequests, "busy with 32 requests")
	s.ask(commands, stopBody).want(t, http.StatusOK, `"ok":true`)
}

func TestViewOnlyDismissesNoRobot(t *testing.T) {
	s, _ := serveWalker(t, Config{ViewOnly: true}, "")
	s.ask("/api/robots/walker/dismiss", "{}").want(t, http.StatusForbidden, "view-only")
}
