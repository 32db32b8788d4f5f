// Package releasetest checks that s1edge still opens the files that a release wrote. See testdata/README.md.
package releasetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/action"
	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

func TestMain(m *testing.M) { rig.Main(m) }

// upgraded returns a workspace that holds the release's files.
func upgraded(t *testing.T) *rig.Workspace {
	t.Helper()
	w := rig.New(t)
	must(t, os.CopyFS(w.Dir, os.DirFS("testdata")))
	return w
}

// connectArm puts an emulator on a port with a relative path. Memory is kept for a robot whose
// file has moved only if its ports are the same.
func connectArm(t *testing.T, w *rig.Workspace) {
	t.Helper()
	port := w.Emulate("arm.yaml").Port("arm")
	must(t, os.Symlink(port, w.Path("arm.tty")))
	w.Edit("arm.yaml", rig.Edit{Old: port, New: "arm.tty"})
}

func memoryPath(w *rig.Workspace) string { return filepath.Join(w.State, "memory", "arm.json") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheRobotFileRunsAsItDid(t *testing.T) {
	t.Parallel()
	w := upgraded(t)
	w.Run("tools", "arm.yaml").Want(t, 0, "pick", "place", "go_home", "servos_cool", "arm (feetech)")
	w.Run("run", "arm.yaml", "--sim", "--model", "rules").Want(t, 0)

	then, now := rig.ParseTrace(t, w.Read("completed.jsonl")), w.LastTrace()
	if !reflect.DeepEqual(now.Header.Actions, then.Header.Actions) || now.Header.Gate != then.Header.Gate {
		t.Errorf("it compiles to\n%+v\nand the release made\n%+v", now.Header, then.Header)
	}
	sameStep := func(a, b trace.Decision) bool {
		return a.Equal(b.Call) && a.Ruling == b.Ruling && slices.Equal(a.State.Observation, b.State.Observation)
	}
	if len(then.Decisions) != 2 || !slices.EqualFunc(now.Decisions, then.Decisions, sameStep) {
		t.Errorf("it ran as\n%s\nand the release ran it as\n%s", now.Text, then.Text)
	}
}

func TestTheTracesAreShown(t *testing.T) {
	t.Parallel()
	w := upgraded(t)
	w.Run("trace", "show", "completed.jsonl").Want(t, 0, "pick(pad=left)", "place(pad=middle)", "left_pad", string(ending.EnvironmentTerminal))
	w.Run("trace", "show", "interrupted.jsonl").Want(t, 0, "pick(pad=left)", "interrupted", "SIGINT")
}

// A field that is dropped, renamed or moved shows when a record is written again.
func TestEveryRecordIsReadWhole(t *testing.T) {
	stamp := regexp.MustCompile(`"time":"[^"]*"`) // Encode sets it
	for _, name := range []string{"completed.jsonl", "interrupted.jsonl"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(t, err)
		for line := range strings.Lines(string(text)) {
			record, err := trace.Decode([]byte(line))
			must(t, err)
			again, err := trace.Encode(record)
			must(t, err)
			then, now := fieldsOf(t, stamp.ReplaceAllString(line, `"time":0`)), fieldsOf(t, stamp.ReplaceAllString(string(again), `"time":0`))
			now = slices.DeleteFunc(now, func(f action.Field) bool { // a field may be added
				return !slices.ContainsFunc(then, func(old action.Field) bool { return old.Name == f.Name })
			})
			if !slices.Equal(now, then) {
				t.Errorf("%s has\n%swhich is read as\n%s", name, line, again)
			}
		}
	}
}

func fieldsOf(t *testing.T, object string) (fields action.Fields) {
	t.Helper()
	must(t, json.Unmarshal([]byte(object), &fields))
	return fields
}

// runWithMemory runs the arm's first task, on a memory file of the release.
func runWithMemory(t *testing.T, name string) (rig.Exit, rig.Trace) {
	t.Helper()
	w := upgraded(t)
	connectArm(t, w)
	must(t, os.MkdirAll(filepath.Dir(memoryPath(w)), 0o750))
	must(t, os.Rename(w.Path(name), memoryPath(w)))
	return w.Run("run", "arm.yaml", "--model", "rules"), w.LastTrace()
}

func TestMemoryIsKept(t *testing.T) {
	t.Parallel()
	exit, run := runWithMemory(t, "completed.memory.json")
	exit.Want(t, 0)
	want := fieldsOf(t, `{"left":"nothing","middle":"red block","right":"blue block","gripper":"nothing"}`)
	if !slices.Equal(run.Header.Memory, want) || len(run.Decisions) > 0 {
		t.Errorf("the task was done already, and the run was:\n%s", run.Text)
	}
}

func TestUnsureMemoryStaysUnsure(t *testing.T) {
	t.Parallel()
	exit, run := runWithMemory(t, "interrupted.memory.json")
	exit.Want(t, 1, "pick(pad=left) was interrupted")
	if run.End.Reason != ending.MemoryUnsure || len(run.Decisions) > 0 {
		t.Errorf("nothing may move, and the run was:\n%s", run.Text)
	}
}
