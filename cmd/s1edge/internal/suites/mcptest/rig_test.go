// Package mcptest runs the built binary against MCP servers.
package mcptest

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "serve" {
		serve(os.Args[2])
		return
	}
	rig.Main(m)
}

const (
	token = "token-that-must-not-show"
	goal  = "Note the order as a gift, and ship it as fast as possible."
)

// A bench is a workspace with a server to run against.
type bench struct {
	*rig.Workspace
	t        *testing.T
	flags    []string
	log      *rig.ChildLog // of all that the server receives
	shutDown func()        // ends a server that s1edge did not start
}

func newBench(t *testing.T, s script) *bench {
	b := &bench{Workspace: rig.New(t), t: t, log: rig.NewChildLog(t), shutDown: func() {}}
	s.ReportTo, s.Token = b.log.Address, token
	self, text := rig.Must(os.Executable()), string(rig.Must(json.Marshal(s)))
	if !s.HTTP {
		// The shell stays, so that the server is a grandchild, as it is under npx.
		b.flags = []string{"--mcp", fmt.Sprintf("'%s' serve '%s'; exit $?", self, text)}
		return b
	}
	listener := rig.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	server := exec.Command(self, "serve", text)
	server.ExtraFiles = []*os.File{rig.Must(listener.File())}
	defer server.ExtraFiles[0].Close()
	rig.Check(t, server.Start())
	b.shutDown = func() { _, _ = server.Process.Kill(), server.Wait() } // it may have ended already
	t.Cleanup(b.shutDown)
	b.log.AwaitPrefix("started")
	b.Setenv("DESK_TOKEN", token)
	b.flags = []string{"--mcp", "http://" + listener.Addr().String(), "--mcp-header", "Authorization: Bearer $DESK_TOKEN"}
	return b
}

// calls waits for the server's process to end, and returns what it was asked, less observe.
func (b *bench) calls() []string {
	b.t.Helper()
	b.shutDown()
	return slices.Compact(slices.DeleteFunc(b.log.All(), func(report string) bool {
		return strings.HasPrefix(report, "started") || strings.HasPrefix(report, "observe")
	}))
}

func (b *bench) start(model *modeltest.Server, flags ...string) *rig.Process {
	return b.Start(slices.Concat([]string{"run", "--goal", goal, "--model-url", model.URL}, b.flags, flags)...)
}

func (b *bench) tools(flags ...string) rig.Exit {
	return b.Run(slices.Concat([]string{"tools"}, b.flags, flags)...)
}

func (b *bench) expectEnd(reason ending.Reason) rig.Trace {
	b.t.Helper()
	trace := b.LastTrace()
	if trace.End.Reason != reason {
		b.t.Errorf("the run ended with %s (%s), want %s", trace.End.Reason, trace.End.Detail, reason)
	}
	return trace
}

// expectStopped checks that the last thing that the server heard was a stop, and that the trace says so.
func (b *bench) expectStopped(reason ending.Reason) {
	b.t.Helper()
	if calls := b.calls(); len(calls) == 0 || calls[len(calls)-1] != "stop {}" {
		b.t.Errorf("the server received %q, want a stop last", calls)
	}
	if stop := b.expectEnd(reason).Stop; !stop.Confirmed {
		b.t.Errorf("the stop is not confirmed: %+v", stop)
	}
}

// picking is a model that picks these actions in turn, and then the last for ever.
func picking(t *testing.T, actions ...string) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return rig.Answer(r, map[string]string{
			"next_action": actions[min(r.Step, len(actions)-1)], "add_note__note": "gift", "choose_carrier__carrier": "express",
		}, 0.99)

	})
}

func shipping(t *testing.T) *modeltest.Server {
	return picking(t, "add_note", "pick_item", "pack", "choose_carrier", "ship")
}

var (
	transports = map[string]script{"stdio": {}, "http": {HTTP: true, Legacy: true}}
	protocols  = map[string]script{"stdio": {}, "http": {HTTP: true}, "stdio, legacy": {Legacy: true}, "http, legacy": {HTTP: true, Legacy: true}}
)
