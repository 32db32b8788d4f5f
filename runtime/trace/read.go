package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"s1edge/runtime/jsonlimit"
)

// longestLine is a hundred times the largest request that a model takes.
const longestLine = 32 << 20

// A Reader reads a trace one record at a time, so its memory does not grow with the trace.
type Reader struct {
	Path   string
	Header *Header
	// Cut is set, once all is read, if the last line was not whole, as after a crash.
	Cut bool
	// Dropped is, once all is read, how many steps of a long run are no longer kept.
	Dropped int

	file  *os.File
	lines *bufio.Scanner
	line  int
}

// Open reads a trace's header.
func Open(path string) (*Reader, error) {
	// Just opening a serial port can reset the board behind it.
	if info, err := os.Stat(path); err == nil && info.Mode()&(os.ModeDevice|os.ModeDir) != 0 {
		return nil, fmt.Errorf("%s is not a file; `s1edge trace list` shows the traces", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; `s1edge trace list` shows the traces", err)
	}
	r := &Reader{Path: path, file: file, lines: bufio.NewScanner(file)}
	r.lines.Buffer(nil, longestLine)
	first, failure := r.next()
	if r.Header, _ = first.(*Header); errors.Is(failure, jsonlimit.ErrExceeded) {
		err = failure
	} else if r.Header == nil {
		err = fmt.Errorf("%s is not a trace, which begins with a header on one line of JSON; `s1edge trace list` shows the traces", path)
	} else if r.Header.Format > Format {
		err = fmt.Errorf("%s has format %d, and this s1edge reads up to %d; update it", path, r.Header.Format, Format)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// Each visits the records after the header, until visit fails. Those in earlier parts come first.
func (r *Reader) Each(visit func(Record) error) error {
	if earlier := r.Header.Earlier; earlier != nil {
		r.Dropped = earlier.Steps
		counting := func(record Record) error {
			if _, isStep := record.(*Decision); isStep {
				r.Dropped--
			}
			return visit(record)
		}
		for n := max(1, earlier.Parts-partsKept); n <= earlier.Parts; n++ {
			part, err := Open(PartPath(r.Path, n))
			if err == nil {
				err = cmp.Or(part.eachOwn(counting), part.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return r.eachOwn(visit)
}

func (r *Reader) eachOwn(visit func(Record) error) error {
	for {
		record, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

func (r *Reader) next() (Record, error) {
	var damage error
	for r.lines.Scan() {
		r.line++
		line := bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		} else if damage != nil {
			return nil, damage
		}
		record, err := Decode(line)
		switch {
		case err == nil:
			return record, nil
		case errors.Is(err, jsonlimit.ErrExceeded):
			return nil, fmt.Errorf("%s:%d: this record is %w; remove the line to read the rest", r.Path, r.line, err)
		case !errors.Is(err, ErrUnknownType):
			damage = fmt.Errorf("%s:%d: this record is damaged (%.100s); remove the line to read the rest", r.Path, r.line, err.Error())
		}
	}
	if err := r.lines.Err(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w; a record takes %d MiB at most", r.Path, r.line+1, err, longestLine>>20)
	}
	r.Cut = r.Cut || damage != nil
	return nil, io.EOF
}

// A Summary is how a run began and ended.
type Summary struct {
	Path   string
	Header *Header
	End    *End // nil if it is running, or was cut short
}

// List summarises the traces in a folder, newest first. It reads only their two ends.
func List(folder string) []Summary {
	entries, _ := os.ReadDir(folder) // there is none before the first run
	var summaries []Summary
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".jsonl") || !entry.Type().IsRegular() {
			continue
		}
		if r, err := Open(filepath.Join(folder, entry.Name())); err == nil {
			r.Header.Actions = nil // the bulk of it, and there may be thousands
			summaries = append(summaries, Summary{r.Path, r.Header, r.end()})
			_ = r.Close() // it was only read
		}
	}
	slices.SortStableFunc(summaries, func(a, b Summary) int { return b.Header.Time.Compare(a.Header.Time) })
	return summaries
}

func (r *Reader) end() *End {
	const longestEnd = 16 << 10
	info, err := r.file.Stat()
	if err != nil {
		return nil
	}
	tail, _ := io.ReadAll(io.NewSectionReader(r.file, max(0, info.Size()-longestEnd), longestEnd))
	tail = bytes.TrimSpace(tail)
	last, _ := Decode(tail[bytes.LastIndexByte(tail, '\n')+1:])
	end, _ := last.(*End)
	return end
}

// ErrUnknownType is a record that a later version may write, and that a reader should skip.
var ErrUnknownType = errors.New("there is no record of that type")

// Decode reads one line of a trace.
func Decode(line []byte) (Record, error) {
	// A record holds several messages' worth, and may be from before those had limits.
	if err := (&jsonlimit.Meter{MostValues: 500_000, MostLevels: 10_000}).Add(line); err != nil {
		return nil, err
	}
	var head struct{ Type string }
	if err := json.Unmarshal(line, &head); err != nil {
		return nil, err
	}
	for _, record := range []Record{&Header{}, &Waiting{}, &Decision{}, &Unanswered{}, &Result{}, &Stop{}, &Resumed{}, &End{}} {
		if _, own := record.stamp(); own == head.Type {
			if err := json.Unmarshal(line, record); err != nil {
				return nil, err
			}
			return record, nil
		}
	}
	return nil, fmt.Errorf("%w: %.40q", ErrUnknownType, head.Type)
}
