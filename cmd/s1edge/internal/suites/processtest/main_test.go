// Package processtest tests the built s1edge binary with a process as its environment.
package processtest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == asProgram {
		beProgram(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	rig.Main(m)
}

const (
	gift = "ship_fastest_gift"
	// patient keeps a busy machine from ending a run.
	patient = "model: {deadline: 1m}\nsentinel: {heartbeat: 5s}\n"
	stops   = "stop: true\n" + patient
)

// A shop is a workspace with the program, and what that has received.
type shop struct {
	*rig.Workspace
	t        *testing.T
	flags    []string
	lines    chan string // closed when the program and its children are gone
	received []string
}

// newShop adds settings to the order desk's own actions file.
func newShop(t *testing.T, scenario, quirk, settings string) *shop {
	t.Helper()
	listener := sure(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	s := &shop{Workspace: rig.New(t), t: t, lines: make(chan string, 1024)}
	s.Write("order.yaml", string(sure(os.ReadFile(rig.Source("envs/order/actions.yaml"))))+settings)
	s.flags = []string{"--actions", "order.yaml", "--env-cmd",
		fmt.Sprintf("exec '%s' %s %s %s '%s'", sure(os.Executable()), asProgram, listener.Addr(), scenario, quirk)}
	go func() {
		defer close(s.lines)
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			for lines := bufio.NewScanner(conn); lines.Scan(); {
				s.lines <- lines.Text()
			}
		}
	}()
	return s
}

func (s *shop) args(command, modelURL string, flags ...string) []string {
	return slices.Concat([]string{command, "--model-url", modelURL}, s.flags, flags)
}

func (s *shop) run(modelURL string, flags ...string) *rig.Process {
	s.t.Helper()
	return s.Start(append(s.args("run", modelURL, "--goal", "Ship it."), flags...)...)
}

// await returns the next line with text in it that the program has received.
func (s *shop) await(text string) string {
	s.t.Helper()
	for {
		line := rig.Await(s.t, "the program to receive "+text, s.lines)
		if line == "" {
			s.t.Fatalf("the program ended without %s, after %q", text, s.received)
		}
		if s.received = append(s.received, line); strings.Contains(line, text) {
			return line
		}
	}
}

// ops waits until the program and its children are gone, and returns all that it was asked.
func (s *shop) ops() string {
	s.t.Helper()
	next := func() string { return rig.Await(s.t, "the program and its children to end", s.lines) }
	for line := next(); line != ""; line = next() {
		s.received = append(s.received, line)
	}
	var ops []string
	for _, line := range s.received {
		if asked := (request{}); json.Unmarshal([]byte(line), &asked) == nil {
			ops = append(ops, asked.Op)
		}
	}
	return strings.Join(ops, " ")
}

func (s *shop) wantOps(want string) {
	s.t.Helper()
	if got := s.ops(); got != want {
		s.t.Errorf("the program received %q, want %q", got, want)
	}
}

func (s *shop) wantEnd(exit rig.Exit, code int, reason ending.Reason) rig.Trace {
	s.t.Helper()
	run := s.LastTrace()
	if exit.Code != code || run.End.Reason != reason {
		s.t.Errorf("exit code %d after %+v, want %d and %s", exit.Code, run.End, code, reason)
	}
	return run
}

// picking is a model that always picks one action, with its first values, and says yes to a guard.
func picking(t *testing.T, name string, probability float64) string {
	return modeltest.NewServer(t, func(r modeltest.Request) modeltest.Response {
		return modeltest.Reply(modeltest.Answers(r.Questions, map[string]string{"next_action": name}, probability))
	}).URL
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}
