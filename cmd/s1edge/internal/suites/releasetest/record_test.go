package releasetest

import (
	"flag"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
)

var release = flag.String("release", "", "a release's binary, which is to write testdata again")

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("it replaces testdata; run it with -release")
	}
	for _, name := range []string{"completed", "interrupted"} {
		t.Run(name, func(t *testing.T) {
			w := rig.NewFor(t, *release)
			w.Dir = "/tmp/robot" // a memory file holds the full path of its robot file
			must(t, os.Mkdir(w.Dir, 0o750))
			defer os.RemoveAll(w.Dir)
			w.Run("init", "arm").Want(t, 0)
			keep(t, "arm.yaml", w.Path("arm.yaml"))
			keep(t, "so101.json", w.Path("so101.json"))

			connectArm(t, w)
			run, code := w.Start("run", "arm.yaml", "--model", "rules", "--trace", "run.jsonl"), 0
			if name == "interrupted" {
				awaitFile(t, memoryPath(w)) // it is saved as unsure when the first action begins
				run.Signal(syscall.SIGINT)
				code = 1
			}
			run.Wait().Want(t, code)
			keep(t, name+".jsonl", w.Path("run.jsonl"))
			keep(t, name+".memory.json", memoryPath(w))
		})
	}
}

func keep(t *testing.T, name, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(filepath.Join("testdata", name), data, 0o644))
}

func awaitFile(t *testing.T, path string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
	t.Fatalf("%s was never written", path)
}
