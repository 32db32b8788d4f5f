package trace_test

import (
	"reflect"
	"testing"

	"s1edge/runtime/trace"
)

func TestDecodeReturnsWhatWasEncoded(t *testing.T) {
	for _, record := range []trace.Record{
		&trace.Header{Robot: "arm"}, &trace.Decision{By: trace.ByOperator}, &trace.Unanswered{Error: "late"},
		&trace.Result{OK: true}, &trace.Stop{Confirmed: true}, &trace.Resumed{After: "pause"}, &trace.End{Steps: 2},
	} {
		line, _ := trace.Encode(record)
		if got, err := trace.Decode(line); err != nil || !reflect.DeepEqual(got, record) {
			t.Errorf("%s gave %+v, %v", line, got, err)
		}
	}
}

func TestDecodeRefusesWhatIsNoRecord(t *testing.T) {
	for _, line := range []string{``, `[]`, `{}`, `{"type":"weather"}`, `{"type":"end","steps":"two"}`} {
		if record, err := trace.Decode([]byte(line)); err == nil || record != nil {
			t.Errorf("%s gave %+v, %v", line, record, err)
		}
	}
}
