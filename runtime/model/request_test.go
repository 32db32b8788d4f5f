package model_test

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
)

// Nothing here is in alphabetical order, so that any sorting shows.
var questions = model.Questions{
	{ID: "next", Type: model.Choice, Instructions: "What next?", Criteria: []model.Criterion{{Name: "wait", Description: "Stay"}, {Name: "pick", Description: `Grip "it"`}, {Name: "左", Description: "Left"}}},
	{ID: "done", Type: model.Noul, Instructions: "Done?"},
	{ID: "gently", Type: model.Noul, Instructions: "Gently?", Criteria: []model.Criterion{{Name: "true", Description: "Soft"}, {Name: "false", Description: "Firm"}}},
	{ID: "force", Type: model.Score, Instructions: "How hard?", Criteria: []model.Criterion{{Name: "0", Description: "Low"}, {Name: "1", Description: "High"}}},
}

const questionsOnTheWire = `{"next":{"type":"choice","instructions":"What next?","criteria":{"wait":"Stay","pick":"Grip \"it\"","左":"Left"}},` +
	`"done":{"type":"noul","instructions":"Done?"},` +
	`"gently":{"type":"noul","instructions":"Gently?","criteria":{"true":"Soft","false":"Firm"}},` +
	`"force":{"type":"score","instructions":"How hard?","criteria":["Low","High"]}}`

func TestEncodeRequest(t *testing.T) {
	body, err := model.EncodeRequest("tiny", model.Request{
		State:     model.State{Goal: "Tidy", Observation: action.Fields{{Name: "pose", Value: action.Text("home")}, {Name: "holding", Value: action.Flag(false)}}},
		Questions: questions,
		Offers:    action.Offers{{Name: "never_sent"}},
	})
	want := `{"model":"tiny","state":{"goal":"Tidy","observation":{"pose":"home","holding":false},"history":[]},"questions":` + questionsOnTheWire + `}`
	if err != nil || string(body) != want {
		t.Errorf("got %s, %v\nwant %s", body, err, want)
	}
}

func TestEncodeRequestRefusesAnUnknownType(t *testing.T) {
	_, err := model.EncodeRequest("tiny", model.Request{Questions: model.Questions{{ID: "why", Type: "essay"}}})
	wantError(t, err, `question "why": unknown type "essay"`)
}

func TestQuestionsAreReadInOrder(t *testing.T) {
	got := model.Questions{{ID: "stale"}}
	if err := json.Unmarshal([]byte(questionsOnTheWire), &got); err != nil || !reflect.DeepEqual(got, questions) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, questions)
	}
}

func TestQuestionsRefuseOtherShapes(t *testing.T) {
	for wire, want := range map[string]string{
		`[]`:                     "expected a JSON object",
		`{"q":7}`:                `question "q"`,
		`{"q":{"type":"essay"}}`: "unknown type",
		`{"q":{"type":"choice","criteria":["a"]}}`:    "expected a JSON object",
		`{"q":{"type":"choice","criteria":{"a":1}}}`:  "number",
		`{"q":{"type":"score","criteria":{"0":"a"}}}`: "object",
	} {
		wantError(t, json.Unmarshal([]byte(wire), new(model.Questions)), want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestTheReleasedAppendFunctionsBuildTheSameRequest(t *testing.T) {
	state := model.State{Goal: "Tidy", Observation: action.Fields{{Name: "pose", Value: action.Text("<home>")}}}
	want, _ := model.EncodeRequest("tiny", model.Request{State: state, Questions: questions})
	got, err := model.AppendAsked(action.AppendText(action.AppendKey([]byte("{"), 0, "model"), "tiny"), state, questions)
	if err != nil || string(got)+"}" != string(want) {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
	if got := state.Observation.AppendJSON(action.AppendKey(nil, 1, "seen")); string(got) != `,"seen":{"pose":"\u003chome\u003e"}` {
		t.Errorf("got %s", got)
	}
}

func TestANumberThatIsNotFiniteIsRecordedAsNull(t *testing.T) {
	answers := model.Answers{"q": {Type: model.Noul, Noul: new(0.0), Score: new(math.NaN()), Probabilities: map[string]float64{"x": math.Inf(1)}}}
	if got := answers.AppendJSON(nil); string(got) != `{"q":{"type":"noul","noul":0,"score":null,"probabilities":{"x":null}}}` {
		t.Errorf("got %s", got)
	}
}
