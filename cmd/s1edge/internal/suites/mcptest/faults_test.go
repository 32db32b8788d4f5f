package mcptest

import (
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func eachFault(t *testing.T, at string, test func(t *testing.T, s serverConfig, f *fixture, exitCode int)) {
	t.Parallel()
	cases := map[string]serverConfig{}
	for name, s := range transports {
		for _, fault := range []string{"hang", "exit", "rubbish", "flood"} {
			s.Fault, s.FaultAt = fault, at
			cases[name+" "+fault] = s
		}
	}
	rig.Each(t, cases, func(t *testing.T, s serverConfig) {
		f, deadline := newFixture(t, s), "1m"
		if s.Fault == "hang" {
			deadline = "2s"
		}
		// On a busy machine, with the race detector, a flood can outlast the usual heartbeat.
		f.Write("a.yaml", "sentinel: {heartbeat: 5s}")
		exit := f.start(shippingModel(t), "--actions", "a.yaml", "--env-timeout", deadline).Wait()
		detail := f.wantEnd(ending.EnvironmentError).End.Detail
		if timedOut := strings.Contains(detail, "not answer"); timedOut != (s.Fault == "hang") || strings.Contains(exit.Stdout+exit.Stderr, token) {
			t.Errorf("the run ended because %s", detail)
		}
		test(t, s, f, exit.Code)
	})
}

func TestAFaultAtTheStartEndsTheRun(t *testing.T) {
	eachFault(t, "start", func(t *testing.T, _ serverConfig, f *fixture, exitCode int) {
		if calls := f.calls(); exitCode != 1 || len(calls) > 0 {
			t.Errorf("exit code %d, and the server received %q", exitCode, calls)
		}
	})
}

func TestAFaultInAnActionEndsTheRunAndStops(t *testing.T) {
	eachFault(t, "add_note", func(t *testing.T, s serverConfig, f *fixture, exitCode int) {
		if s.Fault != "exit" {
			f.wantStopped(ending.EnvironmentError)
		} else if calls := f.calls(); exitCode != 3 {
			t.Errorf("exit code %d after %q, want 3, since nobody was left to confirm the stop", exitCode, calls)
		}
	})
}
