package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
)

// malformed is the type given to an answer that does not decode. Check refuses
// it, so it spoils a decision only if the decision rests on it.
const malformed Type = "malformed"

var errTruncated = errors.New("the server cut the state short, so the model did not see all of it; " +
	"shorten the instructions and facts, or give the model a larger context")

// A wireReply is read answer by answer, since the one that is malformed may be one that nobody asked for.
type wireReply struct {
	Answers   map[string]json.RawMessage `json:"answers"`
	Error     json.RawMessage            `json:"error"`
	Truncated json.RawMessage            `json:"truncated"`
	Usage     json.RawMessage            `json:"usage"`
	Model     json.RawMessage            `json:"model"`
	ID        json.RawMessage            `json:"id"`
}

// DecodeReply reads the body of a 200 response. The answers that it returns
// have yet to pass [Question.Check]. A reply that says it failed still has them,
// and those that cannot be read come as one that is malformed.
func DecodeReply(body []byte) (Reply, error) {
	if err := jsonlimit.Check(body); err != nil {
		return unread(body), fmt.Errorf("the reply is %w; %s", err, checkURL)
	}
	var wire wireReply
	err := json.Unmarshal(body, &wire)
	usage := decodeLenient[struct {
		Usage
		Truncated json.RawMessage `json:"truncated"`
	}](wire.Usage)
	answers := Answers{}
	for id, answer := range wire.Answers {
		answers[id] = decodeAnswer(answer)
	}
	if wire.Answers == nil {
		answers = unread(body).Answers
	}

	switch {
	case isSet(wire.Error):
		return Reply{Answers: answers}, fmt.Errorf("the reply is an error: %s", cmp.Or(explain(body), "no reason given"))
	case isSet(wire.Truncated) || isSet(usage.Truncated):
		return Reply{Answers: answers}, errTruncated
	case err != nil && !json.Valid(body):
		return unread(body), fmt.Errorf("the reply is not JSON: %s; %s", cmp.Or(explain(body), err.Error()), checkURL)
	case err != nil || wire.Answers == nil:
		return unread(body), fmt.Errorf(`the reply has no "answers" object; %s`, checkURL)
	}

	return Reply{
		Model:     oneLine(decodeLenient[string](wire.Model)),
		RequestID: oneLine(decodeLenient[string](wire.ID)),
		Answers:   answers,
		Usage:     usage.Usage,
	}, nil
}

// unread tells a model's garbled reply from, say, a proxy's page.
func unread(body []byte) Reply {
	if !bytes.Contains(body, []byte(`"answers"`)) {
		return Reply{}
	}
	return Reply{Answers: Answers{"": {Type: malformed}}}
}

func decodeAnswer(data json.RawMessage) Answer {
	var wire struct {
		Answer
		Probabilities map[string]*float64 `json:"probabilities"` // a float64 would read null as 0
	}
	if json.Unmarshal(data, &wire) != nil {
		return Answer{Type: malformed}
	}
	answer := wire.Answer
	if len(wire.Probabilities) > 0 {
		answer.Probabilities = make(map[string]float64, len(wire.Probabilities))
	}
	for name, probability := range wire.Probabilities {
		if probability == nil {
			return Answer{Type: malformed}
		}
		answer.Probabilities[name] = *probability
	}
	return answer
}

// AppendJSON appends the answers as a trace holds them: an object even if they are nil, with null for
// a number that is not finite. A model in this process can give one in a part that is not checked.
func (a Answers) AppendJSON(to []byte) []byte {
	var all action.Fields
	for _, id := range slices.Sorted(maps.Keys(a)) {
		answer := a[id]
		fields, odds := action.Fields{{Name: "type", Value: action.Text(string(answer.Type))}}, action.Fields{}
		if answer.Choice != "" {
			fields = append(fields, action.Field{Name: "choice", Value: action.Text(answer.Choice)})
		}
		for i, number := range []*float64{answer.Noul, answer.Score, answer.Confidence} {
			if number != nil {
				fields = append(fields, action.Field{Name: []string{"noul", "score", "confidence"}[i], Value: action.Number(*number)})
			}
		}
		for _, name := range slices.Sorted(maps.Keys(answer.Probabilities)) {
			odds = append(odds, action.Field{Name: name, Value: action.Number(answer.Probabilities[name])})
		}
		if len(odds) > 0 {
			fields = append(fields, action.Field{Name: "probabilities", Value: odds.Object()})
		}
		all = append(all, action.Field{Name: id, Value: fields.Object()})
	}
	return all.AppendJSON(to)
}

// decodeLenient decodes as much of data as fits a T. It is for fields that differ
// from server to server, and on which no decision rests.
func decodeLenient[T any](data []byte) T {
	var value T
	_ = jsonlimit.Unmarshal(data, &value) // it reads on past a wrong type
	return value
}

// isSet reports whether a field says anything but "no", whatever its type.
func isSet(field json.RawMessage) bool {
	switch string(field) {
	case "", "null", "false", "0", `""`:
		return false
	}
	return true
}
