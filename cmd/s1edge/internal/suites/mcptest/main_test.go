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

// A fixture is a workspace with a server to run against.
type fixture struct {
	*rig.Workspace
	t        *testing.T
	flags    []string
	log      *rig.ChildLog // of all that the server receives
	shutDown func()        // ends a server that s1edge did not start
}

func newFixture(t *testing.T, s serverConfig) *fixture {
	f := &fixture{Workspace: rig.New(t), t: t, log: rig.NewChildLog(t), shutDown: func() {}}
	s.ReportTo, s.Token = f.log.Address, token
	self, text := rig.Must(os.Executable()), string(rig.Must(json.Marshal(s)))
	if !s.HTTP {
		// The shell stays, so that the server is a grandchild, as it is under npx.
		f.flags = []string{"--mcp", fmt.Sprintf("'%s' serve '%s'; exit $?", self, text)}
		return f
	}
	listener := rig.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	server := exec.Command(self, "serve", text)
	server.ExtraFiles = []*os.File{rig.Must(listener.File())}
	defer server.ExtraFiles[0].Close()
	rig.Check(t, server.Start())
	f.shutDown = func() { _, _ = server.Process.Kill(), server.Wait() } // it may have ended already
	t.Cleanup(f.shutDown)
	f.log.AwaitPrefix("started")
	f.Setenv("DESK_TOKEN", token)
	f.flags = []string{"--mcp", "http://" + listener.Addr().String(), "--mcp-header", "Authorization: Bearer $DESK_TOKEN"}
	return f
}

// calls waits for the server's process to end, and returns what it was asked, less observe.
func (f *fixture) calls() []string {
	f.t.Helper()
	f.shutDown()
	return slices.Compact(slices.DeleteFunc(f.log.All(), func(report string) bool {
		return strings.HasPrefix(report, "started") || strings.HasPrefix(report, "observe")
	}))
}

func (f *fixture) start(model *modeltest.Server, flags ...string) *rig.Process {
	return f.Start(slices.Concat([]string{"run", "--goal", goal, "--model-url", model.URL}, f.flags, flags)...)
}

func (f *fixture) tools(flags ...string) rig.Exit {
	return f.Run(slices.Concat([]string{"tools"}, f.flags, flags)...)
}

func (f *fixture) wantEnd(reason ending.Reason) rig.Trace {
	f.t.Helper()
	trace := f.LastTrace()
	if trace.End.Reason != reason {
		f.t.Errorf("the run ended with %s (%s), want %s", trace.End.Reason, trace.End.Detail, reason)
	}
	return trace
}

// wantStopped checks that the last thing that the server heard was a stop, and that the trace says so.
func (f *fixture) wantStopped(reason ending.Reason) {
	f.t.Helper()
	if calls := f.calls(); len(calls) == 0 || calls[len(calls)-1] != "stop {}" {
		f.t.Errorf("the server received %q, want a stop last", calls)
	}
	if stop := f.wantEnd(reason).Stop; !stop.Confirmed {
		f.t.Errorf("the stop is not confirmed: %+v", stop)
	}
}

// orderModel is a model that picks these actions in turn, and then the last for ever.
func orderModel(t *testing.T, actions ...string) *modeltest.Server {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return rig.Answer(r, map[string]string{
			"next_action": actions[min(r.Step, len(actions)-1)], "add_note__note": "gift", "choose_carrier__carrier": "express",
		}, 0.99)

	})
}

func shippingModel(t *testing.T) *modeltest.Server {
	return orderModel(t, "add_note", "pick_item", "pack", "choose_carrier", "ship")
}

var (
	transports = map[string]serverConfig{"stdio": {}, "http": {HTTP: true, Legacy: true}}
	protocols  = map[string]serverConfig{"stdio": {}, "http": {HTTP: true}, "stdio, legacy": {Legacy: true}, "http, legacy": {HTTP: true, Legacy: true}}
)
