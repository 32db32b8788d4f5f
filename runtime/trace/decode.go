package trace

import (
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
