// Package livetest puts the built binary to a System One server that others
// wrote, with real weights. `make test-live` runs it.
package livetest

import (
	"bufio"
	"flag"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

var (
	folder  = flag.String("live", "", "the `folder` that holds the server and its weights, or is to")
	running = flag.String("url", "", "the `URL` of a server that `make live-server` has started, in place of a new one")
)

func TestMain(m *testing.M) { rig.Main(m) }

func needLive(t *testing.T) {
	t.Helper()
	if *folder == "" {
		t.Skip("it needs a live model; run `make test-live`")
	}
}

// serve starts the server, which has loaded no model yet, and returns its URL.
func serve(t *testing.T) string {
	t.Helper()
	if needLive(t); *running != "" {
		return *running
	}
	output, input, err := os.Pipe()
	rig.Check(t, err)
	server := exec.CommandContext(t.Context(), "./serve", *folder, "0")
	server.Stdout, server.Stderr = input, input
	rig.Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it has been killed
	input.Close()

	listening := regexp.MustCompile(`running on (http://\S+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); t.Log(lines.Text()) {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go io.Copy(os.Stderr, output) //nolint:errcheck // it ends with the server
			return found[1]
		}
	}
	t.Fatal("the server did not start")
	return ""
}

// A modelFixture is one model, and a workspace with the examples in it.
type modelFixture struct {
	*rig.Workspace
	flags []string
}

func newModelFixture(t *testing.T, url, model string) modelFixture {
	workspace := rig.New(t)
	workspace.Run("init", "arm").Want(t, 0)
	workspace.Run("init", "cart").Want(t, 0)
	// The server gives way to all else on this machine, so no limit of time may end a run.
	workspace.Edit("arm.yaml", rig.Edit{Old: "time: 10m", New: "time: 2h"})
	workspace.Edit("cart.yaml", rig.Add("limits: {time: 2h}"))
	return modelFixture{workspace, []string{"--sim", "--model-url", url, "--model", model, "--deadline", "10m"}}
}

// ask runs a command on the model, for as long as that takes, and logs what it printed.
func (m modelFixture) ask(t *testing.T, args ...string) rig.Exit {
	t.Helper()
	process := m.Start(append(args, m.flags...)...)
	<-process.Exited()
	exit := process.Wait()
	t.Logf("s1edge %s\n%s%s", strings.Join(args, " "), exit.Stderr, exit.Stdout)
	return exit
}
