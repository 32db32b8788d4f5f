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

// A fixture is a workspace with the program, and what that has received.
type fixture struct {
	*rig.Workspace
	t     *testing.T
	flags []string
	log   *rig.ChildLog
}

// newFixture adds settings to the order desk's own actions file.
func newFixture(t *testing.T, scenario, quirk, settings string) *fixture {
	t.Helper()
	f := &fixture{Workspace: rig.New(t), t: t, log: rig.NewChildLog(t)}
	f.Write("order.yaml", rig.ReadSource(t, "envs/order/actions.yaml")+settings)
	f.flags = []string{"--actions", "order.yaml", "--env-cmd",
		fmt.Sprintf("exec '%s' %s %s %s '%s'", rig.Must(os.Executable()), asProgram, f.log.Address, scenario, quirk)}
	return f
}

func (f *fixture) args(command, modelURL string, flags ...string) []string {
	return slices.Concat([]string{command, "--model-url", modelURL}, f.flags, flags)
}

func (f *fixture) run(modelURL string, flags ...string) *rig.Process {
	f.t.Helper()
	return f.Start(append(f.args("run", modelURL, "--goal", "Ship it."), flags...)...)
}

// ops waits until the program and its children are gone, and returns all that it was asked.
func (f *fixture) ops() string {
	f.t.Helper()
	var ops []string
	for _, line := range f.log.All() {
		if asked := (request{}); json.Unmarshal([]byte(line), &asked) == nil {
			ops = append(ops, asked.Op)
		}
	}
	return strings.Join(ops, " ")
}

func (f *fixture) wantOps(want string) {
	f.t.Helper()
	if got := f.ops(); got != want {
		f.t.Errorf("the program received %q, want %q", got, want)
	}
}

func (f *fixture) wantEnd(exit rig.Exit, code int, reason ending.Reason) rig.Trace {
	f.t.Helper()
	run := f.LastTrace()
	if exit.Code != code || run.End.Reason != reason {
		f.t.Errorf("exit code %d after %+v, want %d and %s", exit.Code, run.End, code, reason)
	}
	return run
}
