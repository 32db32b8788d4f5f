package e2e

import (
	"net/http"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

const key = "made-up-key-4f9a1c7e2b"

func keyedModel(url string) rig.Edit {
	return rig.Edit{Old: "model: {deadline: 2s}", New: `model: {deadline: 100s, key_env: CELL_KEY, url: "` + url + `"}`}
}

func wantAuthorization(t *testing.T, server *modeltest.Server, want string) {
	t.Helper()
	requests := server.Requests()
	if len(requests) != 1 {
		t.Fatalf("%d requests, want 1", len(requests))
	}
	if got := requests[0].Header.Get("Authorization"); got != want {
		t.Errorf("Authorization is %q, want %q", got, want)
	}
}

func wantNoKey(t *testing.T, exit rig.Exit, trace rig.Trace) {
	t.Helper()
	if strings.Contains(exit.Stdout+exit.Stderr+trace.Text, key) {
		t.Errorf("the key is in the output or the trace:\n%s", trace.Text)
	}
}

func TestKeyGoesToItsServerAlone(t *testing.T) {
	t.Parallel()
	server := modeltest.NewServer(t, rig.Escalate)
	a := newArm(t, keyedModel(server.URL))
	a.Setenv("CELL_KEY", key)
	exit := a.run()
	wantNoKey(t, exit, a.wantEnd(exit, ending.EscalationRequested))
	wantAuthorization(t, server, "Bearer "+key)

	other := modeltest.NewServer(t, rig.Escalate)
	a.wantEnd(a.run("--model-url", other.URL), ending.EscalationRequested)
	wantAuthorization(t, other, "")
}

func TestRefusedKey(t *testing.T) {
	t.Parallel()
	a := newArm(t, keyedModel(rig.ModelURL(t, func(request modeltest.Request) modeltest.Response {
		return modeltest.Fail(http.StatusUnauthorized, "no such key: "+request.Header.Get("Authorization"))
	})))
	a.Setenv("CELL_KEY", key)
	before := a.Emulator.Joints()
	exit := a.run()
	wantNoKey(t, exit, a.wantEnd(exit, ending.ModelError))
	rig.WantText(t, exit.Stdout, "401", "check that it is whole", "CELL_KEY")
	a.wantUnmoved(before)
}

func TestMissingKey(t *testing.T) {
	t.Parallel()
	a := newArm(t, keyedModel(rig.ModelURL(t, rig.Escalate)))
	a.wantRefusal(a.run(), "CELL_KEY is not set", "export it")
	a.wantRefusal(a.run("--sim"), "CELL_KEY is not set")
}

func TestOnlyASimulationFallsBackToTheRules(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	a.wantRefusal(a.run(), "no model is set up", "TYPESAFE_API_KEY", "OPENROUTER_API_KEY", "--model-url", "--model rules")
	a.wantRefusal(a.run("--sim", "--model", "some-model"), "no model is set up")
}

func TestACredentialGoesToItsServerAlone(t *testing.T) {
	t.Parallel()
	server, other := modeltest.NewServer(t, rig.Escalate), modeltest.NewServer(t, rig.Escalate)
	a := newArm(t, keyedModel(server.URL), rig.Edit{Old: "key_env: CELL_KEY", New: `key_file: "${CREDENTIALS_DIRECTORY}/model"`})
	a.Write("model", key+"\n")
	a.Setenv("CREDENTIALS_DIRECTORY", a.Dir)
	exit := a.run()
	wantNoKey(t, exit, a.wantEnd(exit, ending.EscalationRequested))
	wantAuthorization(t, server, "Bearer "+key)
	a.wantEnd(a.run("--model-url", other.URL), ending.EscalationRequested)
	wantAuthorization(t, other, "")
}
