package dashboard

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"s1edge/runtime/trace"
)

const (
	mostRuns = 100
	// shownTail is how much of a long trace the page is given: some 500 steps.
	shownTail = 2 << 20
	endTail   = 16 << 10
)

// runs are one robot's traces in a folder.
type runs struct{ folder, robot string }

type runSummary struct {
	ID        string     `json:"id"`
	Time      time.Time  `json:"time"`
	Goal      string     `json:"goal"`
	Simulated bool       `json:"simulated"`
	End       *trace.End `json:"end,omitempty"` // absent if it is running, or was cut short
}

func (r runs) serveList(w http.ResponseWriter, _ *http.Request) {
	entries, _ := os.ReadDir(r.folder) // there is none before the first run
	summaries := []runSummary{}
	for _, file := range slices.Backward(entries) {
		id, isTrace := strings.CutSuffix(file.Name(), ".jsonl")
		if !isTrace || len(summaries) == mostRuns {
			continue
		}
		header, records, err := r.read(id, endTail)
		if err != nil {
			continue
		}
		summary := runSummary{ID: id, Time: header.Time, Goal: header.Goal, Simulated: header.Simulated}
		last, _ := trace.Decode(records[len(records)-1]) // one of a later version is no end
		summary.End, _ = last.(*trace.End)
		summaries = append(summaries, summary)
	}
	slices.SortStableFunc(summaries, func(a, b runSummary) int { return b.Time.Compare(a.Time) })
	reply(w, http.StatusOK, summaries)
}

func (r runs) serveOne(w http.ResponseWriter, request *http.Request) {
	_, records, err := r.read(request.PathValue("run"), shownTail)
	if err != nil {
		refuse(w, http.StatusNotFound, errors.New("this robot has no such run; its trace may have been pruned"))
		return
	}
	reply(w, http.StatusOK, records)
}

// read returns a trace's header, and its records: the header's, and the whole
// ones among its last bytes.
func (r runs) read(id string, tail int64) (header trace.Header, records []json.RawMessage, err error) {
	file, err := os.OpenInRoot(r.folder, id+".jsonl")
	if err != nil {
		return header, nil, err
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, shownTail)).ReadBytes('\n')
	if json.Unmarshal(first, &header) != nil || header.Robot != r.robot {
		return header, nil, os.ErrNotExist
	}
	info, err := file.Stat()
	if err != nil {
		return header, nil, err
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, max(int64(len(first)), info.Size()-tail), tail))
	records = []json.RawMessage{first}
	for line := range bytes.Lines(rest) {
		if bytes.HasPrefix(line, []byte(`{"type":`)) && json.Valid(line) {
			records = append(records, line)
		}
	}
	return header, records, err
}
