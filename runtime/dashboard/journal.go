package dashboard

import (
	"bytes"
	"encoding/json"
	"sync"

	"s1edge/runtime/supervise"
)

const (
	// journalSize holds the last fifty or so steps of a run.
	journalSize = 256 << 10
	// maxRobots bounds what a broker can make the dashboard keep.
	maxRobots = 2000
)

// journals hold the latest records of each robot's present run, for a browser
// that opens it late.
type journals struct {
	mu      sync.Mutex
	byRobot map[string]*journal
	count   int // numbers every record
}

type journal struct {
	run     string
	entries []entry
	size    int
}

type entry struct {
	number int
	line   json.RawMessage
}

func newJournals() *journals { return &journals{byRobot: map[string]*journal{}} }

// gap stands where records may be missing.
const gap = `{"type":"gap"}`

func is(kind string, line []byte) bool { return bytes.HasPrefix(line, []byte(`{"type":"`+kind+`"`)) }

// A runHeader is the part of a header that a status has too.
type runHeader struct {
	Type string `json:"type"`
	Run  string `json:"run"`
	Goal string `json:"goal"`
}

func (j *journals) add(robot string, line []byte) {
	line = bytes.ToValidUTF8(line, []byte("\uFFFD")) // or a browser would hang up on the frame
	j.mu.Lock()
	defer j.mu.Unlock()
	j.append(robot, line)
}

// follow keeps a journal to the run that its robot is in. Only a header says whose
// the records are, so after a lost one they would pass for those of the run before.
func (j *journals) follow(status supervise.Status) {
	j.mu.Lock()
	defer j.mu.Unlock()
	run := j.byRobot[status.Robot]
	if status.Run != "" && (run == nil || run.run != status.Run) {
		header, _ := json.Marshal(runHeader{"header", status.Run, status.Goal}) // text always encodes
		j.append(status.Robot, header)                                          // the real one replaces it, if it is still to come
		j.markGap(status.Robot)
	} else if status.State == supervise.Offline {
		j.markGap(status.Robot)
	}
}

// interrupt marks every run that was under way when the broker was lost.
func (j *journals) interrupt() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for robot := range j.byRobot {
		j.markGap(robot)
	}
}

func (j *journals) markGap(robot string) {
	if run := j.byRobot[robot]; run != nil && !run.endsWith("end") && !run.endsWith("gap") {
		j.append(robot, []byte(gap))
	}
}

func (run *journal) endsWith(kind string) bool { return is(kind, run.entries[len(run.entries)-1].line) }

func (j *journals) append(robot string, line []byte) {
	run := j.byRobot[robot]
	if run == nil && len(j.byRobot) >= maxRobots {
		return
	} else if len(line) > journalSize {
		j.markGap(robot)
		return
	}
	if run == nil || is("header", line) {
		var header runHeader
		_ = json.Unmarshal(line, &header) // with no run in it, the next status starts another
		run = &journal{run: header.Run}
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
