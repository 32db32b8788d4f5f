package dashboard

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"s1edge/runtime/trace"
)

const (
	maxRuns = 100
	// shownTail is how much of a long trace the page is given: some 500 steps.
	shownTail = 2 << 20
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
	summaries := []runSummary{}
	for _, run := range trace.List(r.folder) {
		if header := run.Header; header.Robot == r.robot {
			id := strings.TrimSuffix(filepath.Base(run.Path), ".jsonl")
			summaries = append(summaries, runSummary{id, header.Time, header.Goal, header.Simulated, run.End})
		}
	}
	summaries = summaries[:min(len(summaries), maxRuns)]
	reply(w, http.StatusOK, summaries)
}

func (r runs) serveOne(w http.ResponseWriter, request *http.Request) {
	records, err := r.read(request.PathValue("run"))
	if err != nil {
		refuse(w, http.StatusNotFound, errors.New("this robot has no such run; its trace may have been pruned"))
		return
	}
	reply(w, http.StatusOK, records)
}

// read returns a trace's header, and the whole records among its last bytes.
func (r runs) read(id string) (records []json.RawMessage, err error) {
	var header trace.Header
	file, err := os.OpenInRoot(r.folder, id+".jsonl")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, shownTail)).ReadBytes('\n')
	if json.Unmarshal(first, &header) != nil || header.Robot != r.robot {
		return nil, os.ErrNotExist
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, max(int64(len(first)), info.Size()-shownTail), shownTail))
	if room := shownTail - info.Size(); header.Earlier != nil && room > 0 {
		rest = append(r.tail(trace.PartPath(id, header.Earlier.Parts), room), rest...)
	}
	records = []json.RawMessage{first}
	for line := range bytes.Lines(rest) {
		if bytes.HasPrefix(line, []byte(`{"type":`)) && json.Valid(line) {
			records = append(records, line)
		}
	}
	return records, err
}

// tail returns the last bytes of a long run's earlier part.
func (r runs) tail(part string, size int64) []byte {
	file, err := os.OpenInRoot(r.folder, part)
	if err != nil {
		return nil
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(0, end-size), size))
	_, whole, _ := bytes.Cut(tail, []byte("\n")) // the first line is cut, or is the header
	return whole
}
