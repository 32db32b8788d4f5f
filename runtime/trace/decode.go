package trace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"s1edge/runtime/jsonlimit"
)

// ErrUnknownType is a record that a later version may write, and that a reader should skip.
var ErrUnknownType = errors.New("there is no record of that type")

// Decode reads one line of a trace.
func Decode(line []byte) (Record, error) {
	// A record holds several messages' worth, and may be from before those had limits.
	if err := (&jsonlimit.Meter{MostValues: 500_000, MostLevels: 10_000}).Add(line); err != nil {
		return nil, err
	}
	kind, err := typeOf(line)
	if err != nil {
		return nil, err
	}
	for _, record := range []Record{&Header{}, &Waiting{}, &Decision{}, &Unanswered{}, &Result{}, &Stop{}, &Resumed{}, &End{}} {
		if _, own := record.stamp(); own == kind {
			if err := json.Unmarshal(line, record); err != nil {
				return nil, err
			}
			return record, nil
		}
	}
	if !json.Valid(line) {
		return nil, errors.New("it is not JSON")
	}
	return nil, fmt.Errorf("%w: %.40q", ErrUnknownType, kind)
}

// typeOf spares a line as Encode wrote it from being parsed twice.
func typeOf(line []byte) (string, error) {
	if rest, ours := bytes.CutPrefix(line, []byte(`{"type":"`)); ours {
		kind, _, _ := bytes.Cut(rest, []byte(`"`))
		return string(kind), nil
	}
	var opening Stamp
	err := json.Unmarshal(line, &opening)
	return opening.Type, err
}
