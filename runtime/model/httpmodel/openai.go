package httpmodel

import (
	"encoding/json"
	"fmt"

	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/model"
)

// This file translates to and from OpenAI's Decisions API. A reply becomes a System
// One body, so that it meets the same checks, and a bridge can pass it to any robot.

func appendOpenAIInput(to, state []byte, images []model.Image) []byte {
	to = appendAsText(append(to, `,"input":[{"role":"user","content":[{"type":"input_text","text":`...), state)
	for _, image := range images {
		to = action.AppendText(append(to, `},{"type":"input_text","text":`...), caption(image))
		to = appendBase64(append(to, `},{"type":"input_image","image_url":`...), dataURL, image)
	}
	return append(to, `}]}]`...)
}

type openAIQuestion struct {
	Type         model.Type     `json:"type"`
	Name         string         `json:"name"`
	Instructions string         `json:"instructions"`
	Choices      []openAIChoice `json:"choices,omitempty"`
	Levels       []openAILevel  `json:"levels,omitempty"`
}

type openAIChoice struct {
	Value       string `json:"value"`
	Description string `json:"description,omitempty"`
}

type openAILevel struct {
	Label string `json:"label"`
}

// predicate is OpenAI's word for a noul.
const predicate model.Type = "predicate"

func openAIQuestions(encoded []byte) ([]byte, error) {
	var questions model.Questions
	if err := jsonlimit.Unmarshal(encoded, &questions); err != nil {
		return nil, fmt.Errorf("its questions cannot be translated: %w", err)
	}
	list := make([]openAIQuestion, len(questions))
	for i, question := range questions {
		wire := openAIQuestion{Type: question.Type, Name: question.ID, Instructions: question.Instructions}
		if question.Type == model.Noul {
			wire.Type = predicate
		}
		for _, option := range question.Criteria {
			switch question.Type {
			case model.Choice:
				wire.Choices = append(wire.Choices, openAIChoice{option.Name, option.Description})
			case model.Score:
				wire.Levels = append(wire.Levels, openAILevel{option.Description})
			default: // a predicate has no place for criteria
				wire.Instructions += "\nIf " + option.Name + ": " + option.Description
			}
		}
		list[i] = wire
	}
	return json.Marshal(list)
}

// fromOpenAI rewrites a reply's answers. Anything else it leaves for [model.DecodeReply] to judge.
func fromOpenAI(body []byte) []byte {
	var reply map[string]json.RawMessage
	var list []json.RawMessage
	if jsonlimit.Unmarshal(body, &reply) != nil || json.Unmarshal(reply["answers"], &list) != nil || list == nil {
		return body
	}
	answers := map[string]json.RawMessage{}
	for _, encoded := range list {
		name, answer := fromOpenAIAnswer(encoded)
		if _, repeated := answers[name]; repeated {
			answer = malformed
		}
		answers[name] = answer
	}
	reply["answers"], _ = json.Marshal(answers) // what was just decoded encodes
	body, _ = json.Marshal(reply)
	return body
}

// malformed is an answer that fails its check.
var malformed = json.RawMessage(`"malformed"`)

// fromOpenAIAnswer copies numbers as they were written, so that one that is missing or null never becomes 0.
func fromOpenAIAnswer(encoded []byte) (name string, answer json.RawMessage) {
	var wire struct {
		Type                                   model.Type
		Name                                   string
		Choice, Probability, Score, Confidence json.RawMessage
		Probabilities                          []struct{ Value, Probability json.RawMessage }
	}
	if json.Unmarshal(encoded, &wire) != nil {
		return wire.Name, malformed
	}
	if wire.Type == predicate {
		wire.Type = model.Noul
	}
	odds := map[string]json.RawMessage{}
	for _, option := range wire.Probabilities {
		value := string(option.Value) // a level's number
		notText := wire.Type == model.Choice && json.Unmarshal(option.Value, &value) != nil
		if _, repeated := odds[value]; repeated || notText {
			return wire.Name, malformed
		}
		odds[value] = option.Probability
	}
	answer, _ = json.Marshal(struct { // what was just decoded encodes
		Type          model.Type                 `json:"type"`
		Choice        json.RawMessage            `json:"choice,omitempty"`
		Noul          json.RawMessage            `json:"noul,omitempty"`
		Score         json.RawMessage            `json:"score,omitempty"`
		Confidence    json.RawMessage            `json:"confidence,omitempty"`
		Probabilities map[string]json.RawMessage `json:"probabilities,omitempty"`
	}{wire.Type, wire.Choice, wire.Probability, wire.Score, wire.Confidence, odds})
	return wire.Name, answer
}
