package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"s1edge/runtime/action"
	"s1edge/runtime/model"
)

func decodeRequest(dialect string, r *http.Request, body []byte) (Request, error) {
	var fields members
	if err := json.Unmarshal(body, &fields); err != nil {
		return Request{}, err
	}
	images, err := takeImages(dialect, r, fields)
	if err != nil {
		return Request{}, err
	}
	for name := range fields {
		if name != "model" && name != "state" && name != "questions" {
			return Request{}, fmt.Errorf("unknown field %q", name)
		}
	}

	var wire struct {
		Model     string
		Questions model.Questions
	}
	text, _ := json.Marshal(fields) // what was just decoded encodes
	switch err := json.Unmarshal(text, &wire); {
	case err != nil:
		return Request{}, err
	case wire.Model == "":
		return Request{}, errors.New("model is required")
	case len(fields["state"]) == 0 || !strings.ContainsAny(string(fields["state"][:1]), `"{[`):
		return Request{}, errors.New("state is required, as a string, an object or an array")
	}
	request := Request{Model: wire.Model, Questions: wire.Questions, Images: images, Header: r.Header, Body: body, textBytes: len(text)}
	_ = json.Unmarshal(fields["state"], &request.State) // another client's may have another shape
	return request, errors.Join(checkQuestions(wire.Questions), checkNoNullCriteria(fields["questions"]))
}

func checkQuestions(questions model.Questions) error {
	if count := len(questions); count < 1 || count > action.MaxQuestions {
		return fmt.Errorf("%d questions, not 1 to %d", count, action.MaxQuestions)
	}
	asked := map[string]bool{}
	for _, question := range questions {
		if question.ID == "" || asked[question.ID] {
			return fmt.Errorf("question id %q is empty or repeated", question.ID)
		}
		asked[question.ID] = true
		if err := checkQuestion(question); err != nil {
			return fmt.Errorf("question %q: %w", question.ID, err)
		}
	}
	return nil
}

func checkQuestion(question model.Question) error {
	switch count := len(question.Criteria); {
	case strings.TrimSpace(question.Instructions) == "":
		return errors.New("no instructions")
	case question.Type == model.Choice && (count < 2 || count > action.MaxOptions):
		return fmt.Errorf("%d options, not 2 to %d", count, action.MaxOptions)
	case question.Type == model.Score && (count < 2 || count > action.MaxLevels):
		return fmt.Errorf("%d levels, not 2 to %d", count, action.MaxLevels)
	}
	named := map[string]bool{}
	for _, option := range question.Criteria {
		switch {
		case option.Name == "" || named[option.Name]:
			return fmt.Errorf("option name %q is empty or repeated", option.Name)
		case strings.TrimSpace(option.Description) == "":
			return fmt.Errorf("option %q has no description", option.Name)
		case question.Type == model.Noul && option.Name != "true" && option.Name != "false":
			return fmt.Errorf("a noul has no option %q", option.Name)
		}
		named[option.Name] = true
	}
	return nil
}

// checkNoNullCriteria reads the wire itself: once decoded, null and absent are alike.
func checkNoNullCriteria(questions json.RawMessage) error {
	var byID map[string]struct{ Criteria json.RawMessage }
	_ = json.Unmarshal(questions, &byID) // absent questions are reported by checkQuestions
	for id, question := range byID {
		if string(question.Criteria) == "null" {
			return fmt.Errorf("question %q: null criteria", id)
		}
	}
	return nil
}
