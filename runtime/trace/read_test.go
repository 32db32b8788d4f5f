package trace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/trace"
)

const (
	aHeader = `{"type":"header","format":1,"run":"r"}` + "\n"
	aResult = `{"type":"result","step":0}` + "\n"
)

func TestReadingTracesAsTheyAreFound(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"clean":               {aHeader + aResult + aResult, "2 false <nil>"},
		"saved on Windows":    {"\uFEFF" + strings.ReplaceAll(aHeader+aResult+"\n"+aResult, "\n", "\r\n"), "2 false <nil>"},
		"no last line end":    {aHeader + strings.TrimSpace(aResult), "1 false <nil>"},
		"keys sorted by jq":   {aHeader + `{"step": 0, "type": "result"}`, "1 false <nil>"},
		"from a later s1edge": {aHeader + `{"type":"weather"}` + "\n" + aResult, "1 false <nil>"},
		"cut by a crash":      {aHeader + aResult + aResult[:20], "1 true <nil>"},
		"cut in its type":     {aHeader + aResult + aResult[:12], "1 true <nil>"},
		"cut by a power cut":  {aHeader + aResult + "\x00\x00\x00\x00", "1 true <nil>"},
		"damaged within":      {aHeader + aResult[:20] + "\n" + aResult, "t.jsonl:2: this record is damaged"},
		"empty":               {"", "is not a trace"},
		"a robot file":        {"devices:\n  arm: {}\n", "is not a trace"},
		"a later format":      {`{"type":"header","format":2}`, "has format 2"},
	} {
		path, records := filepath.Join(t.TempDir(), "t.jsonl"), 0
		if err := os.WriteFile(path, []byte(test.text), 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := trace.Open(path)
		got := fmt.Sprint(err)
		if err == nil {
			err = r.Each(func(trace.Record) error { records++; return nil })
			got = fmt.Sprint(records, r.Cut, err)
			_ = r.Close()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestPruningTakesATracesTextsWithIt(t *testing.T) {
	folder := t.TempDir()
	var kept []string
	for _, name := range []string{"1.jsonl", "2.jsonl"} {
		file := trace.NewFile(filepath.Join(folder, name))
		_, _ = file.Write([]byte(aHeader))
		path, err := file.Keep(strings.Repeat("x", 1000))
		if kept = append(kept, path); err != nil || file.Close() != nil {
			t.Fatal(err)
		}
	}
	err := trace.Prune(folder, 1500)
	left, _ := filepath.Glob(filepath.Join(folder, "*"))
	if text, _ := os.ReadFile(kept[1]); err != nil || len(left) != 2 || len(text) != 1000 {
		t.Errorf("%q are left (%v)", left, err)
	}
}
