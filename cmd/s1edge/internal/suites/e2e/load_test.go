package e2e

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

// coldModel starts a model that is not loaded until load is called.
func coldModel(t *testing.T, respond rig.Responder) (address string, load func()) {
	loaded := make(chan struct{})
	warm, _ := url.Parse(rig.ModelURL(t, respond))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: warm.Scheme, Host: warm.Host})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // only then is a hang-up noticed
		r.Body = io.NopCloser(bytes.NewReader(body))
		select {
		case <-loaded:
			proxy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, func() { close(loaded) }
}

func TestAColdModelLoadsWhileTheArmIsLimp(t *testing.T) {
	t.Parallel()
	for _, bridged := range []bool{false, true} {
		a := newArm(t, rig.LongDeadline)
		address, load := coldModel(t, rig.Escalate)
		if bridged {
			mosquitto := brokertest.Start(t)
			a.Start("bridge", "--broker", mosquitto.URL, "--model-url", address).AwaitLine("ready")
			address = mosquitto.URL
		}
		process := a.start("--model-url", address)
		process.AwaitLine("to load, for up to 2m")
		a.WantNoActuation(0)
		load()
		a.wantEnd(process.Wait(), ending.EscalationRequested)
	}
}

func TestAModelThatNeverLoadsLeavesTheArmLimp(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.Edit{Old: "deadline: 2s", New: "deadline: 2s, load_time: 3s"})
	address, _ := coldModel(t, rig.Escalate)
	exit := a.run("--model-url", address)
	a.wantEnd(exit, ending.ModelTimeout)
	rig.WantText(t, exit.Stdout, "did not load within 3s", "model.load_time")

	process := a.start("--model-url", address, "--deadline", "100s")
	process.AwaitLine("to load")
	process.Signal(syscall.SIGINT)
	a.wantEnd(process.Wait(), ending.Signal)
	a.WantNoActuation(0)
}

func TestAMissingBridgeIsNotTakenForALoad(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	exit := a.run("--model-url", brokertest.Start(t).URL, "--deadline", "1500ms")
	if trace := a.wantEnd(exit, ending.ModelTimeout); len(trace.Unanswered) != 1 || trace.Types[1] == "waiting" {
		t.Errorf("the records are %v", trace.Types)
	}
}

func TestEveryCommandThatAsksAModelWaitsForItToLoad(t *testing.T) {
	t.Parallel()
	a := newArm(t, rig.FastArm, rig.LongDeadline)
	a.run("--model-url", rig.ModelURL(t, rig.Escalate))
	for _, command := range [][]string{
		{"doctor", "arm.yaml"}, {"trace", "replay", "last"}, {"bench", "arm.yaml", "--seeds", "1"},
	} {
		address, load := coldModel(t, rig.Escalate)
		process := a.Start(append(command, "--model-url", address, "--deadline", "90s")...)
		process.AwaitStderr("to load")
		load()
		process.Wait().Want(t, 0)
	}
}

func TestDeadlineFlagGoesOverTheFile(t *testing.T) {
	t.Parallel()
	a, address := newArm(t, rig.LongDeadline), rig.ModelURL(t, rig.Hang)
	for _, bad := range []string{"0s", "-1s", "30"} {
		a.wantRefusal(a.run("--deadline", bad), "--deadline", "as in 30s")
	}
	exit := a.run("--model-url", address, "--deadline", "50ms")
	a.wantEnd(exit, ending.ModelTimeout)
	rig.WantText(t, exit.Stdout, "within 50ms")
	a.Run("doctor", "arm.yaml", "--model-url", rig.ModelURL(t, rig.Escalate), "--deadline", "70s").Want(t, 0, "the deadline is 1m10s")
	a.Run("bench", "arm.yaml", "--seeds", "1", "--model-url", address, "--deadline", "50ms", "--vs-deadline", "60ms", "--json").Want(t, 1, "within 50ms", "within 60ms")
}
