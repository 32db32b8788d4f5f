package model_test

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"s1edge/runtime/model"
)

// object is JSON as the standard library decodes it with no help from package
// model, so that it can be the source of what to expect.
type object = map[string]any

// TestRecordedReplies reads what real servers have sent. The recordings belong
// to other projects and are not kept in this one.
func TestRecordedReplies(t *testing.T) {
	folder := os.Getenv("S1EDGE_REFERENCE_DATA")
	if folder == "" {
		t.Skip("S1EDGE_REFERENCE_DATA does not name a folder with model-replies in it")
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "model-replies", "*.json"))
	paths = slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".request.json") })
	if len(paths) == 0 {
		t.Fatalf("no replies in %s/model-replies", folder)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			status, body := readRecording(t, path)
			var generic object
			if err := json.Unmarshal(body, &generic); err != nil {
				t.Fatal(err)
			}
			if status == http.StatusOK {
				checkRecordedReply(t, body, generic)
			} else {
				checkRecordedError(t, model.NewStatusError(status, body), generic)
			}
		})
	}
}

func readRecording(t *testing.T, path string) (status int, body []byte) {
	body, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if strings.HasSuffix(path, ".wrapped.json") {
		var wrapped struct {
			Status int
			Body   json.RawMessage
		}
		if err := json.Unmarshal(body, &wrapped); err != nil {
			t.Fatal(err)
		}
		return wrapped.Status, wrapped.Body
	}
	if inName := regexp.MustCompile(`(\d{3})\.error\.json$`).FindStringSubmatch(path); inName != nil {
		status, _ = strconv.Atoi(inName[1])
		return status, body
	}
	return http.StatusOK, body
}

func checkRecordedReply(t *testing.T, body []byte, generic object) {
	reply, err := model.DecodeReply(body)
	if err != nil {
		t.Fatal(err)
	}
	id, _ := generic["id"].(string)
	usage := generic["usage"].(object)
	cost, _ := usage["cost"].(float64)
	want := model.Reply{
		Model: generic["model"].(string), RequestID: id, Answers: model.Answers{},
		Usage: model.Usage{InputTokens: int(*number(usage, "input_tokens")), OutputTokens: int(*number(usage, "output_tokens")), Cost: cost},
	}
	for id, recorded := range generic["answers"].(object) {
		answer := genericAnswer(recorded.(object))
		want.Answers[id] = answer

		question := model.Question{ID: id, Type: answer.Type}
		for _, name := range slices.Sorted(maps.Keys(answer.Probabilities)) {
			question.Criteria = append(question.Criteria, model.Criterion{Name: name})
		}
		pick, err := question.Check(reply.Answers)
		if name, probability := likeliest(answer); err != nil || pick.Name != name || math.Abs(pick.Probability-probability) > 1e-9 {
			t.Errorf("%s: got %v, %v, want %s at %v", id, pick, err, name, probability)
		}
	}
	if !reflect.DeepEqual(reply, want) {
		t.Errorf("got %+v\nwant %+v", reply, want)
	}
}

func genericAnswer(recorded object) model.Answer {
	answer := model.Answer{
		Type: model.Type(recorded["type"].(string)),
		Noul: number(recorded, "noul"), Score: number(recorded, "score"), Confidence: number(recorded, "confidence"),
	}
	answer.Choice, _ = recorded["choice"].(string)
	if probabilities, given := recorded["probabilities"].(object); given {
		answer.Probabilities = map[string]float64{}
		for name := range probabilities {
			answer.Probabilities[name] = *number(probabilities, name)
		}
	}
	return answer
}

func number(from object, name string) *float64 {
	if value, given := from[name].(float64); given {
		return &value
	}
	return nil
}

func likeliest(answer model.Answer) (name string, probability float64) {
	options := answer.Probabilities
	switch answer.Type {
	case model.Choice:
		return answer.Choice, options[answer.Choice]
	case model.Noul:
		options = map[string]float64{"true": *answer.Noul, "false": 1 - *answer.Noul}
	}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		if options[option] > probability {
			name, probability = option, options[option]
		}
	}
	return name, probability
}

// checkRecordedError takes the longest string outside any echoed input to be
// the server's explanation.
func checkRecordedError(t *testing.T, err *model.StatusError, generic object) {
	var explanation string
	var walk func(value any, echoed bool)
	walk = func(value any, echoed bool) {
		switch value := value.(type) {
		case object:
			for name, member := range value {
				walk(member, echoed || name == "input")
			}
		case []any:
			for _, item := range value {
				walk(item, echoed)
			}
		case string:
			if echoed && strings.Contains(err.Error(), value) {
				t.Errorf("%q echoes %q from the request", err, value)
			}
			if !echoed && len(value) > len(explanation) {
				explanation = value
			}
		}
	}
	walk(generic, false)
	if explanation == "" {
		t.Fatal("the recording explains nothing")
	}
	wantError(t, err, strings.TrimSuffix(explanation, "."))
	wantError(t, err, strconv.Itoa(err.Status))
	wantOneShortLine(t, err.Error())
	t.Log(err)
}
