package trace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

const openTrace = `{"type":"header"}
{"type":"decision","verdict":"refused"}
{"type":"decision","verdict":"run"}
`

func conclude(t *testing.T, text string) (string, *trace.End, error) {
	path := filepath.Join(t.TempDir(), "run.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	stop := &trace.Stop{Cause: ending.RuntimeLost}
	end := trace.EndOf(stop, true)
	err := trace.Conclude(path, stop, end)
	after, _ := os.ReadFile(path)
	return string(after), end, err
}

func TestConcludeDropsATornLineAndCountsTheRest(t *testing.T) {
	after, end, err := conclude(t, openTrace+`{"type":"deci`)
	added, kept := strings.CutPrefix(after, openTrace)
	lines := strings.Split(added, "\n")
	if err != nil || !kept || len(lines) != 3 || !strings.HasPrefix(lines[0], `{"type":"stop"`) || !strings.Contains(lines[1], `"reason":"runtime_lost"`) {
		t.Errorf("%v:\n%s", err, after)
	}
	if end.Status != ending.Stopped || end.Steps != 2 || end.Executed != 1 || *end.GoalMet {
		t.Errorf("%+v", end)
	}
}

func TestConcludeLeavesAloneWhatIsEndedOrIsNoTrace(t *testing.T) {
	for text, fails := range map[string]bool{openTrace + `{"type":"end"}` + "\n": false, "name: arm\n": true, "name: arm": true} {
		if after, _, err := conclude(t, text); after != text || (err != nil) != fails {
			t.Errorf("%q became %q (%v)", text, after, err)
		}
	}
}
