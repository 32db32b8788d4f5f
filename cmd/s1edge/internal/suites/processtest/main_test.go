// Package processtest tests the built s1edge binary with a process as its environment.
package processtest

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == asProgram {
		beProgram(os.Args[2], os.Args[3], os.Args[4])
		return
	}
	rig.Main(m)
}

const (
	gift  = "ship_fastest_gift"
	stops = "stop: true\n" + rig.LongTimeouts
)

// A shop is a workspace with the program, and what that has received.
type shop struct {
	*rig.Workspace
	t     *testing.T
	flags []string
	log   *rig.ChildLog
}

// newShop adds settings to the order desk's own actions file.
func newShop(t *testing.T, scenario, quirk, settings string) *shop {
	t.Helper()
	s := &shop{Workspace: rig.New(t), t: t, log: rig.NewChildLog(t)}
	s.Write("order.yaml", rig.ReadSource(t, "envs/order/actions.yaml")+settings)
	s.flags = []string{"--actions", "order.yaml", "--env-cmd",
		fmt.Sprintf("exec '%s' %s %s %s '%s'", rig.Must(os.Executable()), asProgram, s.log.Address, scenario, quirk)}
	return s
}

func (s *shop) args(command, modelURL string, flags ...string) []string {
	return slices.Concat([]string{command, "--model-url", modelURL}, s.flags, flags)
}

func (s *shop) run(modelURL string, flags ...string) *rig.Process {
	s.t.Helper()
	return s.Start(append(s.args("run", modelURL, "--goal", "Ship it."), flags...)...)
}

// ops waits until the program and its children are gone, and returns all that it was asked.
func (s *shop) ops() string {
	s.t.Helper()
	var ops []string
	for _, line := range s.log.All() {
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
