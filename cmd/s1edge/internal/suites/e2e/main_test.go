// Package e2e tests the built s1edge binary as a person uses it.
package e2e

import (
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func wantCode(t *testing.T, exit rig.Exit, code int) {
	t.Helper()
	if exit.Code != code {
		t.Fatalf("exit code %d, want %d", exit.Code, code)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
