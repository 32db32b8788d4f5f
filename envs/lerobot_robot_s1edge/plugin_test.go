// Package plugin_test runs those of the LeRobot plug-in's tests that need no LeRobot.
package plugin_test

import (
	"os"
	"os/exec"
	"testing"
)

func TestClientAndUnits(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("S1EDGE_REQUIRE_PROGRAMS") != "1" {
		t.Skip("python3 is not installed")
	}
	if output, err := exec.Command("python3", "-B", "test_plugin.py").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
