package trace

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/tidwall/gjson"

	"s1edge/runtime/ending"
	"s1edge/runtime/gate"
)

// EndOf returns the end that follows from a run's last stop, less its counts.
// measured says whether the task has a `done`.
func EndOf(stop *Stop, measured bool) *End {
	end := &End{Status: stop.Cause.Status(), Reason: stop.Cause, Detail: stop.Detail}
	if measured {
		end.GoalMet = new(stop.Cause == ending.EnvironmentTerminal)
	}
	return end
}

// Conclude ends a trace that its runtime left open, and fills in end's counts
// from it. It drops a last line that was cut short, and leaves a trace that has
// its end already as it is.
func Conclude(path string, stop *Stop, end *End) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		whole, ended, err := tally(file, end)
		if ended || err != nil {
			return err
		}
		if err := file.Truncate(whole); err != nil {
			return err
		}
	}
	for _, record := range []Record{stop, end} {
		line, err := Encode(record)
		if err == nil {
			_, err = file.Write(line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tally counts a trace's steps into end, and returns the size of its whole lines.
func tally(trace io.Reader, end *End) (whole int64, ended bool, err error) {
	for lines, steps := bufio.NewReader(trace), new(count); ; {
		line, err := lines.ReadBytes('\n')
		if whole == 0 && !bytes.HasPrefix(line, []byte(opening)) {
			return 0, false, errors.New("it has no header")
		}
		if errors.Is(err, io.EOF) {
			return whole, ended, nil
		} else if err != nil {
			return whole, ended, err
		}
		if !json.Valid(line) {
			return whole, ended, errors.New("it is not a trace")
		}
		whole, ended = whole+int64(len(line)), steps.add(line) == "end"
		end.Steps, end.Executed = steps.steps, steps.executed
	}
}

// A count is the steps of a trace, with those of its earlier parts.
type count struct {
	steps, executed int
	shadow          bool
}

// add takes in a record's line, and returns its type.
func (c *count) add(line []byte) (kind string) {
	record := gjson.GetManyBytes(line, "type", "verdict")
	switch kind = record[0].Str; kind {
	case "header":
		header := gjson.GetManyBytes(line, "earlier.steps", "earlier.executed", "shadow")
		*c = count{int(header[0].Int()), int(header[1].Int()), header[2].Bool()}
	case "decision":
		if c.steps++; record[1].Str == string(gate.Run) && !c.shadow {
			c.executed++
		}
	}
	return kind
}
