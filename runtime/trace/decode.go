package trace

import (
	"encoding/json"
	"fmt"
)

// Decode reads one line of a trace. It fails on a type that it does not know,
// which a later version may write, and which a reader should skip.
func Decode(line []byte) (Record, error) {
	var opening Stamp
	if err := json.Unmarshal(line, &opening); err != nil {
		return nil, err
	}
	for _, record := range []Record{&Header{}, &Decision{}, &Unanswered{}, &Result{}, &Stop{}, &Resumed{}, &End{}} {
		if _, kind := record.stamp(); kind == opening.Type {
			if err := json.Unmarshal(line, record); err != nil {
				return nil, err
			}
			return record, nil
		}
	}
	return nil, fmt.Errorf("there is no record of type %.40q", opening.Type)
}
