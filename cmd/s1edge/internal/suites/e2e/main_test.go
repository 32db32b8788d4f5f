// Package e2e tests the built s1edge binary as a person uses it.
package e2e

import (
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
