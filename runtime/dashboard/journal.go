package dashboard

import (
	"bytes"
	"encoding/json"
	"sync"
)

const (
	// journalSize holds the last fifty or so steps of a run.
	journalSize = 256 << 10
	// mostRobots bounds what a broker can make the dashboard keep.
	mostRobots = 2000
)

// journals hold the latest records of each robot's present run, for a browser
// that opens it late.
type journals struct {
	mu      sync.Mutex
	byRobot map[string]*journal
	count   int // numbers every record
}

type journal struct {
	entries []entry
	size    int
}

type entry struct {
	number int
	line   json.RawMessage
}

func newJournals() *journals { return &journals{byRobot: map[string]*journal{}} }

func isHeader(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"type":"header"`)) }

func (j *journals) add(robot string, line []byte) {
	line = bytes.ToValidUTF8(line, []byte("\uFFFD")) // or a browser would hang up on the frame
	j.mu.Lock()
	defer j.mu.Unlock()
	run := j.byRobot[robot]
	if len(line) > journalSize || run == nil && len(j.byRobot) >= mostRobots {
		return
	}
	if run == nil || isHeader(line) {
		run = &journal{}
		j.byRobot[robot] = run
	}
	j.count++
	run.entries, run.size = append(run.entries, entry{j.count, line}), run.size+len(line)
	for run.size > journalSize && len(run.entries) > 2 { // the first, which is the header, stays
		run.size -= len(run.entries[1].line)
		run.entries[1] = run.entries[0]
		run.entries = run.entries[1:]
	}
}

// after returns a robot's records that follow a number, and the last one's.
func (j *journals) after(robot string, number int) (lines []json.RawMessage, last int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if run := j.byRobot[robot]; run != nil {
		for _, e := range run.entries {
			if e.number > number {
				lines = append(lines, e.line)
			}
		}
	}
	return lines, j.count
}
