// Package limittest gives the released binary what is too large or too deep, and
// holds it to a refusal that names the limit, in little memory.
package limittest

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

// asMCPServer is the argument that makes the test binary a server, whose tools return the file named result.
const asMCPServer = "be-an-mcp-server"

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != asMCPServer {
		rig.Main(m)
		return
	}
	result, _ := os.ReadFile("result")
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		fmt.Print(mcpServer(requests.Bytes(), string(result)))
	}
}

const (
	maxMiB         = 64
	values, levels = "limit of 100000 keys and values", "limit of 200 levels"
	// longHeartbeat keeps a busy machine from ending a run.
	longHeartbeat = "\nsentinel: {heartbeat: 5s}\n"
)

// newWorkspace has a build without the race detector, whose memory would be most of a peak.
func newWorkspace(t *testing.T) *rig.Workspace {
	workspace := rig.NewFor(t, rig.CrossBuild(t))
	workspace.Setenv("PATH", os.Getenv("PATH"))
	return workspace
}

func wantWithinMemory(t *testing.T, peakMiB float64) {
	t.Helper()
	if t.Logf("%.0f MiB", peakMiB); peakMiB > maxMiB {
		t.Errorf("it took %.0f MiB, want %d at most", peakMiB, maxMiB)
	}
}

// waitWithinMemory waits for a process that is to stay within maxMiB.
func waitWithinMemory(t *testing.T, process *rig.Process) rig.Exit {
	t.Helper()
	wantWithinMemory(t, process.PeakMiB())
	return process.Wait()
}

func list(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

// oversized is JSON of under 1 MiB, with the limit that it passes.
var oversized = map[string]struct{ json, limit string }{
	"unclosed": {strings.Repeat("[", 900_000), levels},
	"deep":     {strings.Repeat(`{"a":`, 9000) + "1" + strings.Repeat("}", 9000), levels},
	"wide":     {list(`{"":0}`, 140_000), values},
}
