package model

import (
	"encoding/json"
	"fmt"
	"strconv"

	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
)

// EncodeRequest returns the body that asks the model of that name.
func EncodeRequest(name string, request Request) ([]byte, error) {
	body, err := AppendAsked(fmt.Appendf(nil, `{"model":%s`, action.AppendText(nil, name)), request.State, request.Questions)
	return append(body, '}'), err
}

// AppendAsked appends the members `state` and `questions` to a JSON object that has others already.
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
	var object action.Fields
	for _, question := range q {
		wire := action.Fields{{Name: "type", Value: action.Text(string(question.Type))}, {Name: "instructions", Value: action.Text(question.Instructions)}}
		levels, options := []string{}, action.Fields{}
		for _, criterion := range question.Criteria {
			levels = append(levels, criterion.Description)
			options = append(options, action.Field{Name: criterion.Name, Value: action.Text(criterion.Description)})
		}
		switch {
		case question.Type == Score:
			list, _ := action.ValueOf(levels) // text always encodes
			wire = append(wire, action.Field{Name: "criteria", Value: list})
		case question.Type != Choice && question.Type != Noul:
			return nil, fmt.Errorf("question %q: unknown type %q", question.ID, question.Type)
		case len(options) > 0:
			wire = append(wire, action.Field{Name: "criteria", Value: options.Object()})
		}
		object = append(object, action.Field{Name: question.ID, Value: wire.Object()})
	}
	return object.MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler.
func (q *Questions) UnmarshalJSON(data []byte) error {
	*q = nil
	return jsonlimit.EachMember(data, func(id string, value []byte) error {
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
		err = jsonlimit.EachMember(wire.Criteria, func(name string, description []byte) error {
			criteria = append(criteria, Criterion{Name: name})
			return json.Unmarshal(description, &criteria[len(criteria)-1].Description)
		})
	}
	return criteria, err
}
