package console

import (
	"io"
	"strings"
	"testing"

	"s1edge/runtime/env"
	"s1edge/runtime/supervise"
)

// bare is an environment with no devices.
type bare struct{ env.Environment }

func (bare) Describe() env.Description { return env.Description{} }
func (bare) Safety() env.Safety        { return env.Safety{} }

func TestATypedStopHasBegunBeforeTheNextLineIsRead(t *testing.T) {
	for name, before := range map[string]string{"alone": "", "after a long paste": strings.Repeat("x", 100_000) + "\n"} {
		printer := NewPrinter(io.Discard, io.Discard, false)
		t.Cleanup(printer.Close)
		a := &terminalSupervisor{supervisor: supervise.New(supervise.Config{Env: bare{}}), printer: printer}
		a.read(strings.NewReader(before+"stop\n"), make(chan supervise.Command, 1))
		if status, _ := a.supervisor.Status(); status.State != supervise.Stopped {
			t.Errorf("%s: the robot is %s", name, status.State)
		}
	}
}
