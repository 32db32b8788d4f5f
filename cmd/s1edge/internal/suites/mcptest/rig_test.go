// Package mcptest runs the built binary against MCP servers.
package mcptest

import (
	"bufio"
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
	reports  chan string // closed once the server's process has ended
	received []string
	shutDown func() // ends a server that s1edge did not start
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newBench(t *testing.T, s script) *bench {
	b := &bench{Workspace: rig.New(t), t: t, reports: make(chan string, 1000), shutDown: func() {}}
	reports := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { reports.Close() })
	go b.hear(reports)
	s.ReportTo, s.Token = reports.Addr().String(), token
	self, text := must(os.Executable()), string(must(json.Marshal(s)))
	if !s.HTTP {
		// The shell stays, so that the server is a grandchild, as it is under npx.
		b.flags = []string{"--mcp", fmt.Sprintf("'%s' serve '%s'; exit $?", self, text)}
		return b
	}
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	server := exec.Command(self, "serve", text)
	server.ExtraFiles = []*os.File{must(listener.File())}
	defer server.ExtraFiles[0].Close()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	b.shutDown = func() { _, _ = server.Process.Kill(), server.Wait() } // it may have ended already
	t.Cleanup(b.shutDown)
	b.await("started")
	b.Setenv("DESK_TOKEN", token)
	b.flags = []string{"--mcp", "http://" + listener.Addr().String(), "--mcp-header", "Authorization: Bearer $DESK_TOKEN"}
	return b
}

func (b *bench) hear(reports net.Listener) {
	defer close(b.reports)
	connection, err := reports.Accept()
	if err != nil {
		return
	}
	go func() {
		<-b.t.Context().Done()
		connection.Close()
	}()
	for lines := bufio.NewScanner(connection); lines.Scan(); {
		b.reports <- lines.Text()
	}
}

// await returns the server's next report that begins so.
func (b *bench) await(beginning string) string {
	b.t.Helper()
	for {
		report := rig.Await(b.t, beginning, b.reports)
		if report == "" {
			b.t.Fatalf("the server ended without %q, after %q", beginning, b.received)
		}
		if b.received = append(b.received, report); strings.HasPrefix(report, beginning) {
			return report
		}
	}
}

// calls waits for the server's process to end, and returns what it was asked, less observe.
func (b *bench) calls() []string {
	b.t.Helper()
	b.shutDown()
	for report := "-"; report != ""; {
		report = rig.Await(b.t, "the server's process to end", b.reports)
		b.received = append(b.received, report)
	}
	return slices.Compact(slices.DeleteFunc(slices.Clone(b.received), func(report string) bool {
		return report == "" || strings.HasPrefix(report, "started") || strings.HasPrefix(report, "observe")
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
		return modeltest.Reply(modeltest.Answers(r.Questions, map[string]string{
			"next_action": actions[min(r.Step, len(actions)-1)], "add_note__note": "gift", "choose_carrier__carrier": "express",
		}, 0.99))
	})
}

func shipping(t *testing.T) *modeltest.Server {
	return picking(t, "add_note", "pick_item", "pack", "choose_carrier", "ship")
}

var (
	transports = map[string]script{"stdio": {}, "http": {HTTP: true, Legacy: true}}
	protocols  = map[string]script{"stdio": {}, "http": {HTTP: true}, "stdio, legacy": {Legacy: true}, "http, legacy": {HTTP: true, Legacy: true}}
)

func each[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}
