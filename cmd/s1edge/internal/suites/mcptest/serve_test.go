package mcptest

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/ending"
)

func TestAServerIsStartedOverMQTTAndStoppedOnTheDashboard(t *testing.T) {
	t.Parallel()
	f, broker := newFixture(t, serverConfig{Fault: "work", FaultAt: "add_note"}), brokertest.Start(t).URL
	served := f.Start(slices.Concat([]string{"serve", "--model-url", shippingModel(t).URL, "--broker", broker, "--listen", "127.0.0.1:0"}, f.flags)...)
	page := served.DashboardURL()
	if exit := f.Run("ctl", "--broker", broker, "--timeout", "1m", "start", "mcp", "--goal", goal); exit.Code != 0 {
		t.Fatalf("%+v", exit)
	}
	f.log.AwaitPrefix("add_note")
	response, err := http.Post(page+"/api/stop", "application/json", nil)
	rig.Check(t, err)
	defer response.Body.Close()
	if answer := string(rig.Must(io.ReadAll(response.Body))); !strings.HasPrefix(answer, `{"ok":true`) {
		t.Error(answer)
	}
	f.log.AwaitPrefix("stop")
	served.Signal(syscall.SIGTERM)
	served.Wait()
	f.wantStopped(ending.Operator)
}
