package trace_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/gate"
	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/trace"
)

const smallCap = 256 << 10

// longRun leaves its trace open. Every third step is refused.
func longRun(t *testing.T, path string, steps int) *trace.File {
	file := trace.NewCappedFile(path, smallCap)
	write := func(record trace.Record) {
		line, _ := trace.Encode(record)
		_, err := file.Write(line)
		testkit.Must(t, err)
	}
	write(&trace.Header{Format: trace.Format, Run: "long"})
	for step := range steps {
		decision := &trace.Decision{Asked: trace.Asked{Step: step}, Ruling: gate.Ruling{Verdict: gate.Run}}
		if step%3 == 0 {
			decision.Verdict = gate.Refused
		}
		write(decision)
		write(&trace.Result{Step: step, Text: strings.Repeat("x", 500)})
		if step%10 == 0 {
			_, err := file.Keep(fmt.Sprint(step, strings.Repeat("x", 5000)))
			testkit.Must(t, err)
		}
	}
	return file
}

func sizeOf(t *testing.T, folder string) (size int64) {
	testkit.Must(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestALongRunKeepsItsLatestStepsAndCanBeEnded(t *testing.T) {
	for steps, drops := range map[int]bool{3: false, 90: false, 1500: true} {
		folder := t.TempDir()
		path := filepath.Join(folder, "long.jsonl")
		testkit.Must(t, longRun(t, path, steps).Close())
		testkit.Must(t, trace.Conclude(path, &trace.Stop{}, &trace.End{}))
		runs := trace.List(folder)
		if len(runs) != 1 || runs[0].Header.Run != "long" || runs[0].End.Steps != steps || runs[0].End.Executed != steps*2/3 {
			t.Fatalf("%d steps: %+v", steps, runs)
		}

		records, err := trace.Open(path)
		testkit.Must(t, err)
		var seen []int
		testkit.Must(t, records.Each(func(record trace.Record) error {
			if decision, is := record.(*trace.Decision); is {
				seen = append(seen, decision.Step)
			}
			return nil
		}))
		testkit.Must(t, records.Close())
		for i, step := range seen {
			if step != records.Dropped+i {
				t.Fatalf("%d were dropped, and then come %v", records.Dropped, seen)
			}
		}
		size := sizeOf(t, folder)
		if records.Dropped+len(seen) != steps || records.Dropped > 0 != drops || size > smallCap*4/5 || drops && size < smallCap/2 {
			t.Errorf("%d steps: %d dropped and %d kept, in %d bytes", steps, records.Dropped, len(seen), size)
		}
	}
}

func TestAnotherRunDeletesNoLiveTrace(t *testing.T) {
	for _, steps := range []int{3, 300} {
		folder := t.TempDir()
		path := filepath.Join(folder, "1.jsonl")
		live := longRun(t, path, steps)
		testkit.Must(t, writeRun(filepath.Join(folder, "2.jsonl"), "other"))
		testkit.Must(t, trace.Prune(folder, 1))
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
		testkit.Must(t, live.Close())
		testkit.Must(t, writeRun(filepath.Join(folder, "3.jsonl"), "other"))
		testkit.Must(t, trace.Prune(folder, 1))
		if left, _ := filepath.Glob(filepath.Join(folder, "1.*")); len(left) > 0 {
			t.Errorf("once it has ended, %q are left", left)
		}
	}
}

func TestALongRunKeepsItsLatestFramesWithinItsShare(t *testing.T) {
	const folderCap, frames = 1 << 20, 100
	path := filepath.Join(t.TempDir(), "run.jsonl")
	file := trace.NewCappedFile(path, folderCap)
	defer file.Close()
	for i := range frames {
		jpeg := make([]byte, 10_000+i)
		if err := file.KeepImage(trace.Digest(jpeg), jpeg); err != nil {
			t.Fatal(err)
		}
	}
	kept, _ := os.ReadDir(filepath.Dir(trace.ImagePath(path, "")))
	if _, err := os.Stat(trace.ImagePath(path, trace.Digest(make([]byte, 10_000+frames-1)))); err != nil || len(kept) != folderCap/4/(10_000+frames) {
		t.Errorf("%d frames are kept; the last: %v", len(kept), err)
	}
}
