package rig

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"s1edge/runtime/trace"
)

// A Trace is a run's records, sorted by type. One that is missing is zero.
type Trace struct {
	Text       string
	Types      []string // of every record, in order
	Header     trace.Header
	Decisions  []trace.Decision
	Unanswered []trace.Unanswered
	Results    []trace.Result
	Stop       trace.Stop
	End        trace.End
}

// ParseTrace reads a trace, or the output of --json. Any line that is not a
// record fails the test.
func ParseTrace(t testing.TB, text string) Trace {
	t.Helper()
	parsed := Trace{Text: text}
	for line := range strings.Lines(text) {
		recordType := decode[trace.Stamp](t, line).Type
		parsed.Types = append(parsed.Types, recordType)
		switch recordType {
		case "header":
			parsed.Header = decode[trace.Header](t, line)
		case "decision":
			parsed.Decisions = append(parsed.Decisions, decode[trace.Decision](t, line))
		case "unanswered":
			parsed.Unanswered = append(parsed.Unanswered, decode[trace.Unanswered](t, line))
		case "result":
			parsed.Results = append(parsed.Results, decode[trace.Result](t, line))
		case "stop":
			parsed.Stop = decode[trace.Stop](t, line)
		case "end":
			parsed.End = decode[trace.End](t, line)
		}
	}
	return parsed
}

func decode[Record any](t testing.TB, line string) (record Record) {
	t.Helper()
	if err := json.Unmarshal([]byte(line), &record); err != nil {
		t.Fatalf("not a record of a trace: %v\n%s", err, line)
	}
	return record
}

// Traces returns the traces in the state folder, oldest first.
func (w *Workspace) Traces() []Trace {
	w.t.Helper()
	paths, err := filepath.Glob(filepath.Join(w.State, "traces", "*.jsonl"))
	Check(w.t, err)
	var traces []Trace
	for _, path := range paths {
		traces = append(traces, ParseTrace(w.t, ReadFile(w.t, path)))
	}
	// Their names tell only whole seconds apart.
	slices.SortFunc(traces, func(a, b Trace) int { return a.Header.Time.Compare(b.Header.Time) })
	return traces
}

// LastTrace returns the newest trace in the state folder.
func (w *Workspace) LastTrace() Trace {
	w.t.Helper()
	traces := w.Traces()
	if len(traces) == 0 {
		w.t.Fatal("there is no trace in the state folder")
	}
	return traces[len(traces)-1]
}
