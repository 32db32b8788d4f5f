package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"s1edge/runtime/model"
)

// takeOpenAI rewrites a request to the Decisions API as a System One request.
func takeOpenAI(body members) (sent []attachment, err error) {
	var input []struct {
		Role    string
		Content []struct {
			Type, Text, Detail string
			ImageURL           string `json:"image_url"`
		}
	}
	var asked []struct {
		Type, Name, Instructions string
		Choices                  []struct{ Value, Description string }
		Levels                   []struct{ Label, Description string }
	}
	if err := cmp.Or(take(body, "input", &input), take(body, "questions", &asked)); err != nil {
		return nil, err
	} else if len(input) != 1 || input[0].Role != "user" || body["state"] != nil {
		return nil, errors.New("input must be one message from the user, and state is unknown")
	}
	var texts []string
	for _, part := range input[0].Content {
		switch part.Type {
		case "input_text":
			texts = append(texts, part.Text)
		case "input_image":
			sent = append(sent, attachment{captioned(texts), part.ImageURL})
		default:
			return nil, fmt.Errorf("unknown type of part %q", part.Type)
		}
	}
	types := map[string]model.Type{"choice": model.Choice, "predicate": model.Noul, "score": model.Score}
	var questions model.Questions
	for _, wire := range asked {
		question := model.Question{ID: wire.Name, Type: types[wire.Type], Instructions: wire.Instructions}
		if (wire.Choices != nil) != (wire.Type == "choice") || (wire.Levels != nil) != (wire.Type == "score") {
			return nil, fmt.Errorf("question %q: only a choice has choices, and only a score has levels", wire.Name)
		}
		for _, choice := range wire.Choices {
			question.Criteria = append(question.Criteria, model.Criterion{Name: choice.Value, Description: choice.Description})
		}
		for i, level := range wire.Levels {
			question.Criteria = append(question.Criteria, model.Criterion{Name: strconv.Itoa(i), Description: level.Label})
		}
		questions = append(questions, question)
	}
	body["state"] = stateIn(texts)
	body["questions"], err = questions.MarshalJSON()
	return sent, err
}

// openAIReply lists the answers in the order asked. One of type [model.Refusal] is a refusal.
func openAIReply(questions model.Questions, answers model.Answers, usage model.Usage) ([]byte, error) {
	type object = map[string]any
	list := []object{}
	for _, question := range questions {
		answer, given := answers[question.ID]
		if !given {
			continue
		}
		wire, odds := object{"type": answer.Type, "name": question.ID}, []object{}
		for i, option := range question.Criteria {
			odds = append(odds, object{"value": option.Name, "probability": answer.Probabilities[option.Name]})
			if answer.Type == model.Score {
				odds[i]["value"], odds[i]["label"] = i, option.Description
			}
		}
		switch answer.Type {
		case model.Noul:
			wire["type"], wire["probability"] = "predicate", answer.Noul
		case model.Choice:
			wire["choice"], wire["confidence"], wire["probabilities"] = answer.Choice, answer.Confidence, odds
		case model.Score:
			wire["score"], wire["confidence"], wire["probabilities"] = answer.Score, answer.Confidence, odds
		}
		list = append(list, wire)
	}
	return json.Marshal(object{"model": "modeltest", "answers": list, "usage": usage})
}
