// Package evidencetest tests `trace`, `bench` and the relevance filter on the built binary.
package evidencetest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/model/modeltest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// patient keeps a busy machine from ending a run.
const patient = "\nmodel: {deadline: 1m}\nsentinel: {heartbeat: 5s}\n"

// withExample returns a workspace that has an example in it.
func withExample(t *testing.T, name string) *rig.Workspace {
	workspace := rig.New(t)
	workspace.Run("init", name).Want(t, 0)
	return workspace
}

// picking is a model that takes these actions in turn, and then the last for ever.
func picking(t *testing.T, probability float64, actions ...string) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return modeltest.Reply(modeltest.Answers(r.Questions, map[string]string{"next_action": actions[min(r.Step, len(actions)-1)]}, probability))
	})
}
