package trace_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/runtime/trace"
)

func writeRun(path, run string) error {
	line, _ := trace.Encode(&trace.Header{Run: run})
	file := trace.NewFile(path)
	defer file.Close()
	_, err := file.Write(line)
	return err
}

func TestAnEarlierTraceIsKeptBesideTheNewOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "run.jsonl")
	for _, run := range []string{"first", "second"} {
		if err := writeRun(path, run); err != nil {
			t.Fatal(err)
		}
	}
	paths, _ := filepath.Glob(path + "*")
	if len(paths) != 2 {
		t.Fatalf("%q", paths)
	}
	for i, want := range []string{"second", "first"} {
		if got, _ := os.ReadFile(paths[i]); !strings.Contains(string(got), want) || strings.Count(string(got), "\n") != 1 {
			t.Errorf("%s holds %s", paths[i], got)
		}
	}
}

func TestAFileThatIsNoTraceIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "arm.yaml")
	if err := os.WriteFile(path, []byte("name: arm\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := writeRun(path, "run")
	if got, _ := os.ReadFile(path); err == nil || string(got) != "name: arm\n" {
		t.Errorf("%v, and the file holds %q", err, got)
	}
}

func TestPruneDeletesTheOldestTracesOnly(t *testing.T) {
	for limit, want := range map[int64][]string{
		300: {"0.txt", "1.jsonl", "2.jsonl", "3.jsonl"},
		299: {"0.txt", "2.jsonl", "3.jsonl"},
		1:   {"0.txt", "3.jsonl"},
	} {
		t.Chdir(t.TempDir())
		for _, name := range []string{"0.txt", "1.jsonl", "2.jsonl", "3.jsonl"} {
			if err := os.WriteFile(name, make([]byte, 100), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		err := trace.Prune(".", limit)
		if got, _ := filepath.Glob("*"); err != nil || !slices.Equal(got, want) {
			t.Errorf("within %d bytes: %q, %v", limit, got, err)
		}
	}
}

func TestAFolderIsPrunedOnlyOnceItHasGrown(t *testing.T) {
	const limit = 6400
	folder := t.TempDir()
	run := func(name string, size int) {
		file := trace.NewCappedFile(filepath.Join(folder, name), limit)
		if _, err := file.Write(make([]byte, size)); err != nil || file.Close() != nil {
			t.Fatal(err)
		}
	}
	run("1.jsonl", 10)
	other := filepath.Join(folder, "0.jsonl") // another process's
	if err := os.WriteFile(other, make([]byte, limit), 0o600); err != nil {
		t.Fatal(err)
	}
	run("2.jsonl", 100)
	_, before := os.Stat(other)
	run("3.jsonl", 10)
	if _, after := os.Stat(other); before != nil || after == nil {
		t.Errorf("before it had grown: %v; after: %v", before, after)
	}
}
