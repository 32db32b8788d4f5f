// Package evidencetest tests `trace`, `bench` and the relevance filter on the built binary.
package evidencetest

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// withExample returns a workspace that has an example in it.
func withExample(t *testing.T, name string) *rig.Workspace {
	workspace := rig.New(t)
	workspace.Run("init", name).Want(t, 0)
	return workspace
}
