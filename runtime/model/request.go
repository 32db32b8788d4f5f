package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"s1edge/runtime/action"
)

// usualSize holds most requests without growing.
const usualSize = 3072

// EncodeRequest returns the body that asks the model of that name.
func EncodeRequest(name string, request Request) ([]byte, error) {
	body := action.AppendText(append(make([]byte, 0, usualSize), `{"model":`...), name)
	body, err := AppendAsked(body, request.State, request.Questions)
	return append(body, '}'), err
}

// AppendAsked appends the members `state` and `questions` to a JSON object that has others already.
func AppendAsked(to []byte, state State, questions Questions) ([]byte, error) {
	to = state.AppendJSON(append(to, `,"state":`...))
	return questions.appendJSON(append(to, `,"questions":`...))
}

// AppendJSON appends the state.
func (s State) AppendJSON(to []byte) []byte {
	to = action.AppendText(append(to, `{"goal":`...), s.Goal)
	if s.Instructions != "" {
		to = action.AppendText(append(to, `,"instructions":`...), s.Instructions)
	}
	to = s.Observation.AppendJSON(append(to, `,"observation":`...))
	to = appendList(append(to, `,"history":`...), s.History, func(entry string) string { return entry })
	return append(to, '}')
}

func appendList[T any](to []byte, items []T, text func(T) string) []byte {
	to = append(to, '[')
	for i, item := range items {
		if i > 0 {
			to = append(to, ',')
		}
		to = action.AppendText(to, text(item))
	}
	return append(to, ']')
}

// MarshalJSON implements json.Marshaler.
func (q Questions) MarshalJSON() ([]byte, error) { return q.appendJSON(nil) }

func (q Questions) appendJSON(to []byte) ([]byte, error) {
	to = append(to, '{')
	for i, question := range q {
		to = action.AppendText(append(action.AppendKey(to, i, question.ID), `{"type":`...), string(question.Type))
		to = action.AppendText(append(to, `,"instructions":`...), question.Instructions)
		switch {
		case question.Type == Score:
			to = appendList(append(to, `,"criteria":`...), question.Criteria, func(level Criterion) string { return level.Description })
		case question.Type != Choice && question.Type != Noul:
			return nil, fmt.Errorf("question %q: unknown type %q", question.ID, question.Type)
		case len(question.Criteria) > 0:
			to = append(to, `,"criteria":{`...)
			for place, option := range question.Criteria {
				to = action.AppendText(action.AppendKey(to, place, option.Name), option.Description)
			}
			to = append(to, '}')
		}
		to = append(to, '}')
	}
	return append(to, '}'), nil
}

// A wireQuestion's criteria are an array for a score, and otherwise an object.
type wireQuestion struct {
	Type         Type            `json:"type"`
	Instructions string          `json:"instructions"`
	Criteria     json.RawMessage `json:"criteria"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (q *Questions) UnmarshalJSON(data []byte) error {
	*q = nil
	return eachMember(data, func(id string, value json.RawMessage) error {
		var wire wireQuestion
		if err := json.Unmarshal(value, &wire); err != nil {
			return fmt.Errorf("question %q: %w", id, err)
		}
		criteria, err := decodeCriteria(wire)
		if err != nil {
			return fmt.Errorf("question %q: %w", id, err)
		}
		*q = append(*q, Question{ID: id, Type: wire.Type, Instructions: wire.Instructions, Criteria: criteria})
		return nil
	})
}

func decodeCriteria(wire wireQuestion) (criteria []Criterion, err error) {
	switch {
	case wire.Type != Choice && wire.Type != Noul && wire.Type != Score:
		err = fmt.Errorf("unknown type %q", wire.Type)
	case wire.Criteria == nil:
	case wire.Type == Score:
		var levels []string
		err = json.Unmarshal(wire.Criteria, &levels)
		for i, description := range levels {
			criteria = append(criteria, Criterion{strconv.Itoa(i), description})
		}
	default:
		err = eachMember(wire.Criteria, func(name string, description json.RawMessage) error {
			criteria = append(criteria, Criterion{Name: name})
			return json.Unmarshal(description, &criteria[len(criteria)-1].Description)
		})
	}
	return criteria, err
}

// eachMember visits the members of a JSON object in order. Null has none.
func eachMember(object []byte, visit func(name string, value json.RawMessage) error) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return errors.New("expected a JSON object")
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if err := visit(fmt.Sprint(name), value); err != nil {
			return err
		}
	}
	return nil
}
