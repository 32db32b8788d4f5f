package mcptest

import (
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestEveryEndingStops(t *testing.T) {
	type endCase struct {
		reason ending.Reason
		pick   string
		flags  []string
	}
	rig.Each(t, map[string]endCase{
		"the model gives up": {ending.EscalationRequested, "escalate", nil},
		"the model fails":    {ending.ModelError, "", nil},
		"the steps run out":  {ending.MaxSteps, "add_note", []string{"--max-steps", "1"}},
	}, func(t *testing.T, e endCase) {
		f, model := newFixture(t, serverConfig{}), orderModel(t, e.pick)
		if e.pick == "" {
			model = modeltest.NewServer(t, rig.Failing(400, "no"))
		}
		f.start(model, e.flags...).Wait()
		f.wantStopped(e.reason)
	})
}

func TestALongCallIsStopped(t *testing.T) {
	type interruption struct {
		signal syscall.Signal
		reason ending.Reason
	}
	rig.Each(t, map[string]interruption{
		"on Ctrl-C":      {syscall.SIGINT, ending.Signal},
		"after a kill":   {syscall.SIGKILL, ending.RuntimeLost},
		"after a freeze": {syscall.SIGSTOP, ending.RuntimeLost},
	}, func(t *testing.T, i interruption) {
		rig.Each(t, protocols, func(t *testing.T, s serverConfig) {
			s.Fault, s.FaultAt = "work", "add_note"
			f := newFixture(t, s)
			run := f.start(shippingModel(t))
			f.log.AwaitPrefix("add_note")
			run.Signal(i.signal)
			run.Wait() // and for the sentinel, which shares its output
			f.wantStopped(i.reason)
		})
	})
}
