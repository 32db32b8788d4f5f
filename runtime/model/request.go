package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"s1edge/runtime/action"
)

// EncodeRequest returns the body that asks the model of that name.
func EncodeRequest(name string, request Request) ([]byte, error) {
	return json.Marshal(struct {
		Model     string          `json:"model"`
		State     json.RawMessage `json:"state"`
		Questions Questions       `json:"questions"`
	}{name, request.State.AppendJSON(nil), request.Questions})
}

// AppendAsked appends the members `state` and `questions` to a JSON object that has others already.
//
// Deprecated: use encoding/json.
func AppendAsked(to []byte, state State, questions Questions) ([]byte, error) {
	asked, err := questions.MarshalJSON()
	return fmt.Appendf(to, `,"state":%s,"questions":%s`, state.AppendJSON(nil), asked), err
}

// AppendJSON appends the state as a model is sent it: its history is a list even if it is nil.
func (s State) AppendJSON(to []byte) []byte {
	s.History = append([]string{}, s.History...)
	encoded, _ := json.Marshal(s) // text and fields always encode
	return append(to, encoded...)
}

// A wireQuestion's criteria are an array for a score, and otherwise an object.
type wireQuestion struct {
	Type         Type            `json:"type"`
	Instructions string          `json:"instructions"`
	Criteria     json.RawMessage `json:"criteria,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (q Questions) MarshalJSON() ([]byte, error) {
	object := make(action.Fields, len(q))
	for i, question := range q {
		criteria, err := encodeCriteria(question)
		if err != nil {
			return nil, fmt.Errorf("question %q: %w", question.ID, err)
		}
		object[i].Name = question.ID
		object[i].Value, _ = action.ValueOf(wireQuestion{question.Type, question.Instructions, criteria}) // text and JSON always encode
	}
	return object.MarshalJSON()
}

func encodeCriteria(question Question) (json.RawMessage, error) {
	levels, options := []string{}, action.Fields{}
	for _, criterion := range question.Criteria {
		levels = append(levels, criterion.Description)
		options = append(options, action.Field{Name: criterion.Name, Value: action.Text(criterion.Description)})
	}
	switch {
	case question.Type == Score:
		return json.Marshal(levels)
	case question.Type != Choice && question.Type != Noul:
		return nil, fmt.Errorf("unknown type %q", question.Type)
	case len(options) == 0:
		return nil, nil
	}
	return options.MarshalJSON()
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
