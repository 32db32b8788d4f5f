package trace_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
	"s1edge/runtime/trace"
)

func TestDecodeReturnsWhatWasEncoded(t *testing.T) {
	for _, record := range []trace.Record{
		&trace.Header{Robot: "arm"}, &trace.Waiting{For: "a sensor"}, &trace.Unanswered{Error: "late"},
		&trace.Result{OK: true}, &trace.Stop{Confirmed: true}, &trace.Resumed{After: "pause"}, &trace.End{Steps: 2},
	} {
		line, _ := trace.Encode(record)
		if got, err := trace.Decode(line); err != nil || !reflect.DeepEqual(got, record) {
			t.Errorf("%s gave %+v, %v", line, got, err)
		}
	}
}

func TestADecisionIsEncodedAsTheStandardLibraryWould(t *testing.T) {
	half := 0.5
	decision := &trace.Decision{By: trace.ByOperator, Asked: trace.Asked{
		Step: 3,
		State: model.State{
			Goal: "Say \"hi\" <now>\n\u2028", Instructions: "\x00\xff", History: []string{"a", "b"},
			Observation: action.Fields{{Name: "z", Value: action.Number(1e21)}, {Name: "a\\", Value: action.Flag(true)}},
		},
		Questions: model.Questions{{ID: "q", Type: model.Choice, Instructions: "Which?", Criteria: []model.Criterion{{Name: "x", Description: "é"}}}},
		Answers: model.Answers{
			"q": {Type: model.Choice, Choice: "x", Confidence: &half, Probabilities: map[string]float64{"x": 1e-9}},
			"n": {Type: model.Noul, Noul: &half}, "s": {Type: model.Score, Score: &half},
		},
	}}
	ours, err := trace.Encode(decision)
	theirs, _ := json.Marshal(decision)
	var got, want map[string]any
	if err = errors.Join(err, json.Unmarshal(ours, &got), json.Unmarshal(theirs, &want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s (%v), want %s", ours, err, theirs)
	}
	if back, err := trace.Decode(ours); err != nil || !reflect.DeepEqual(back.(*trace.Decision).Answers, decision.Answers) {
		t.Errorf("it was read back as %+v, %v", back, err)
	}
}

func TestDecodeRefusesWhatIsNoRecord(t *testing.T) {
	for _, line := range []string{``, `[]`, `{}`, `{"type":"weather"}`, `{"type":"end","steps":"two"}`} {
		if record, err := trace.Decode([]byte(line)); err == nil || record != nil {
			t.Errorf("%s gave %+v, %v", line, record, err)
		}
	}
}
