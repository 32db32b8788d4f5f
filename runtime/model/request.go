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
	if request.State.History == nil {
		request.State.History = []string{}
	}
	return json.Marshal(struct {
		Model     string    `json:"model"`
		State     State     `json:"state"`
		Questions Questions `json:"questions"`
	}{name, request.State, request.Questions})
}

// A wireQuestion's criteria are an array for a score, and otherwise an object.
type wireQuestion struct {
	Type         Type            `json:"type"`
	Instructions string          `json:"instructions"`
	Criteria     json.RawMessage `json:"criteria,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (q Questions) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(q))
	for i, question := range q {
		criteria, err := encodeCriteria(question)
		if err != nil {
			return nil, fmt.Errorf("question %q: %w", question.ID, err)
		}
		members[i], err = encodeMember(question.ID, wireQuestion{question.Type, question.Instructions, criteria})
		if err != nil {
			return nil, fmt.Errorf("question %q: %w", question.ID, err)
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func encodeMember(id string, question wireQuestion) ([]byte, error) {
	key, _ := json.Marshal(id) // a string always encodes
	value, err := json.Marshal(question)
	return fmt.Appendf(nil, "%s:%s", key, value), err
}

func encodeCriteria(question Question) (json.RawMessage, error) {
	switch question.Type {
	case Choice, Noul:
		if len(question.Criteria) == 0 {
			return nil, nil
		}
		options := make(action.Fields, len(question.Criteria))
		for i, option := range question.Criteria {
			options[i] = action.Field{Name: option.Name, Value: action.Text(option.Description)}
		}
		return json.Marshal(options)
	case Score:
		levels := make([]string, len(question.Criteria))
		for i, level := range question.Criteria {
			levels[i] = level.Description
		}
		return json.Marshal(levels)
	default:
		return nil, fmt.Errorf("unknown type %q", question.Type)
	}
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
