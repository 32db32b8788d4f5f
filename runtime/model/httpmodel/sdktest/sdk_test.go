// Package sdktest holds the OpenAI dialect to the types of OpenAI's own SDK. Run it with `make test-openai`.
package sdktest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/jpeg"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/modeltest"
)

var questions = model.Questions{
	{ID: "next", Type: model.Choice, Instructions: "What next?", Criteria: []model.Criterion{{Name: "wait", Description: "Stay"}, {Name: "true", Description: "Go"}}},
	{ID: "done", Type: model.Noul, Instructions: "Done?", Criteria: []model.Criterion{{Name: "true", Description: "Clear"}, {Name: "false", Description: "Not yet"}}},
	{ID: "grip", Type: model.Score, Instructions: "How hard?", Criteria: []model.Criterion{{Name: "0", Description: "Soft"}, {Name: "1", Description: "Firm"}}},
}

// sameInTheSDK is the same request, built from the SDK's types alone.
func sameInTheSDK(frame []byte) openai.DecisionNewParams {
	text := func(text string) openai.DecisionInputPartUnionParam {
		return openai.DecisionInputPartUnionParam{OfInputText: &openai.DecisionInputTextParam{Text: text}}
	}
	parts := []openai.DecisionInputPartUnionParam{text(`{"goal":"x < 5","observation":{},"history":[]}`)}
	if frame != nil {
		parts = append(parts, text("Image cell:"), openai.DecisionInputPartUnionParam{
			OfInputImage: &openai.DecisionInputImageParam{ImageURL: "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(frame)},
		})
	}
	choice := func(value, description string) (c openai.DecisionNewParamsQuestionChoiceChoice) {
		c.Value.OfString, c.Description = openai.String(value), openai.String(description)
		return c
	}
	next := openai.DecisionNewParamsQuestionChoice{Name: openai.String("next"), Choices: []openai.DecisionNewParamsQuestionChoiceChoice{choice("wait", "Stay"), choice("true", "Go")}}
	done := openai.DecisionNewParamsQuestionPredicate{Name: openai.String("done")}
	grip := openai.DecisionNewParamsQuestionScore{Name: openai.String("grip"), Levels: []openai.DecisionNewParamsQuestionScoreLevel{{Label: "Soft"}, {Label: "Firm"}}}
	next.Instructions.OfString, grip.Instructions.OfString = openai.String("What next?"), openai.String("How hard?")
	done.Instructions.OfString = openai.String("Done?\nIf true: Clear\nIf false: Not yet")
	return openai.DecisionNewParams{
		Model:     "gpt-6-luna",
		Input:     openai.DecisionNewParamsInputUnion{OfDecisionInputMessageArray: []openai.DecisionInputMessageParam{{Content: openai.DecisionInputMessageContentUnionParam{OfParts: parts}}}},
		Questions: []openai.DecisionNewParamsQuestionUnion{{OfChoice: &next}, {OfPredicate: &done}, {OfScore: &grip}},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// askBoth has our client and then the SDK's ask one server.
func askBoth(t *testing.T, frame []byte, response modeltest.Response) (ours model.Reply, ourErr error, theirs *openai.Decision, theirErr error) {
	server := modeltest.NewServerWith(t, modeltest.Options{Dialect: "openai"}, func(modeltest.Request) modeltest.Response { return response })
	client := must(httpmodel.New(httpmodel.Config{URL: server.URL, Dialect: "openai", KeyEnv: "KEY"}, func(string) string { return "test-key" }))
	defer client.Close()
	request := model.Request{State: model.State{Goal: "x < 5"}, Questions: questions}
	if frame != nil {
		request.Images = []model.Image{{Name: "cell", JPEG: frame}}
	}
	ours, ourErr = client.Ask(t.Context(), request)
	sdk := openai.NewDecisionService(option.WithBaseURL(strings.TrimSuffix(server.URL, "decisions")), option.WithAPIKey("test-key"))
	theirs, theirErr = sdk.New(t.Context(), sameInTheSDK(frame))

	got := server.Requests()
	if len(got) != 2 {
		t.Fatalf("the server took %d requests: %v; %v", len(got), ourErr, theirErr)
	}
	var bodies [2]any
	for i := range bodies {
		_ = json.Unmarshal(got[i].Body, &bodies[i]) // the server has decoded it
	}
	if !reflect.DeepEqual(bodies[0], bodies[1]) || got[0].Header.Get("Authorization") != got[1].Header.Get("Authorization") {
		t.Errorf("we sent %s\nthe SDK sent %s", got[0].Body, got[1].Body)
	}
	return ours, ourErr, theirs, theirErr
}

func TestBothSendAndReadTheSame(t *testing.T) {
	var frame bytes.Buffer
	_ = jpeg.Encode(&frame, image.NewGray(image.Rect(0, 0, 64, 48)), nil)
	answers := modeltest.Answers(questions, map[string]string{"next": "true", "done": "false", "grip": "1"}, 0.75)
	for _, frame := range [][]byte{nil, frame.Bytes()} {
		ours, ourErr, theirs, theirErr := askBoth(t, frame, modeltest.Reply(answers))
		if ourErr != nil || theirErr != nil {
			t.Fatal(ourErr, theirErr)
		}
		next, done, grip := theirs.Answers[0].AsChoice(), theirs.Answers[1].AsPredicate(), theirs.Answers[2].AsScore()
		read := model.Answers{
			next.Name: {Type: model.Choice, Choice: next.Choice.OfString, Confidence: &next.Confidence, Probabilities: map[string]float64{}},
			done.Name: {Type: model.Noul, Noul: &done.Probability},
			grip.Name: {Type: model.Score, Score: &grip.Score, Confidence: &grip.Confidence, Probabilities: map[string]float64{}},
		}
		for i := range 2 {
			read[next.Name].Probabilities[next.Probabilities[i].Value.OfString] = next.Probabilities[i].Probability
			read[grip.Name].Probabilities[[]string{"0", "1"}[grip.Probabilities[i].Value]] = grip.Probabilities[i].Probability
		}
		if !reflect.DeepEqual(ours.Answers, read) || !reflect.DeepEqual(read, answers) || int64(ours.Usage.InputTokens) != theirs.Usage.InputTokens {
			t.Errorf("we read %s, %v\nthe SDK read %s, %v", ours.Answers.AppendJSON(nil), ours.Usage, read.AppendJSON(nil), theirs.Usage.InputTokens)
		}
	}
}

func TestTheSDKsRefusalIsOurs(t *testing.T) {
	refusal := must(json.Marshal(openai.DecisionAnswerRefusal{Name: "done"}))
	ours, ourErr, theirs, theirErr := askBoth(t, nil, modeltest.Raw(http.StatusOK, `{"answers":[`+string(refusal)+`]}`))
	if ourErr != nil || theirErr != nil {
		t.Fatal(ourErr, theirErr)
	}
	_, refused := theirs.Answers[0].AsAny().(openai.DecisionAnswerRefusal)
	if _, err := questions[1].Check(ours.Answers); !refused || err == nil || !strings.Contains(err.Error(), "is a refusal") {
		t.Errorf("got %v for %s", err, refusal)
	}
}

func TestBothReadAnErrorsMessage(t *testing.T) {
	_, ourErr, _, theirErr := askBoth(t, nil, modeltest.Raw(http.StatusBadRequest, `{"error":{"message":"Too many levels","type":"invalid_request_error","param":null,"code":null}}`))
	if theirs, is := theirErr.(*openai.Error); !is || theirs.Message != "Too many levels" || ourErr == nil || !strings.Contains(ourErr.Error(), theirs.Message) {
		t.Errorf("we got %v, the SDK %v", ourErr, theirErr)
	}
}
