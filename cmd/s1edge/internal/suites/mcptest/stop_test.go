package mcptest

import (
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestEveryEndingStops(t *testing.T) {
	type ender struct {
		reason ending.Reason
		pick   string
		flags  []string
	}
	rig.Each(t, map[string]ender{
		"the model gives up": {ending.EscalationRequested, "escalate", nil},
		"the model fails":    {ending.ModelError, "", nil},
		"the steps run out":  {ending.MaxSteps, "add_note", []string{"--max-steps", "1"}},
	}, func(t *testing.T, e ender) {
		b, model := newBench(t, script{}), picking(t, e.pick)
		if e.pick == "" {
			model = modeltest.NewServer(t, rig.Failing(400, "no"))
		}
		b.start(model, e.flags...).Wait()
		b.expectStopped(e.reason)
	})
}

func TestALongCallIsStopped(t *testing.T) {
	type blow struct {
		signal syscall.Signal
		reason ending.Reason
	}
	rig.Each(t, map[string]blow{
		"on Ctrl-C":      {syscall.SIGINT, ending.Signal},
		"after a kill":   {syscall.SIGKILL, ending.RuntimeLost},
		"after a freeze": {syscall.SIGSTOP, ending.RuntimeLost},
	}, func(t *testing.T, blow blow) {
		rig.Each(t, protocols, func(t *testing.T, s script) {
			s.Fault, s.FaultAt = "work", "add_note"
			b := newBench(t, s)
			run := b.start(shipping(t))
			b.log.AwaitPrefix("add_note")
			run.Signal(blow.signal)
			run.Wait() // and for the sentinel, which shares its output
			b.expectStopped(blow.reason)
		})
	})
}
