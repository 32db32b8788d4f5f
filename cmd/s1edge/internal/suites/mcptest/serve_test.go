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
	b, broker := newBench(t, script{Fault: "work", FaultAt: "add_note"}), brokertest.Start(t).URL
	served := b.Start(slices.Concat([]string{"serve", "--model-url", shipping(t).URL, "--broker", broker, "--listen", "127.0.0.1:0"}, b.flags)...)
	page := served.DashboardURL()
	if exit := b.Run("ctl", "--broker", broker, "--timeout", "1m", "start", "mcp", "--goal", goal); exit.Code != 0 {
		t.Fatalf("%+v", exit)
	}
	b.log.AwaitPrefix("add_note")
	response, err := http.Post(page+"/api/stop", "application/json", nil)
	rig.Check(t, err)
	defer response.Body.Close()
	if answer := string(rig.Must(io.ReadAll(response.Body))); !strings.HasPrefix(answer, `{"ok":true`) {
		t.Error(answer)
	}
	b.log.AwaitPrefix("stop")
	served.Signal(syscall.SIGTERM)
	served.Wait()
	b.expectStopped(ending.Operator)
}
