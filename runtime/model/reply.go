package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// malformed is the type given to an answer that does not decode. Check refuses
// it, so it spoils a decision only if the decision rests on it.
const malformed Type = "malformed"

var errTruncated = errors.New("the server cut the state short, so the model did not see all of it; " +
	"shorten the instructions and facts, or give the model a larger context")

// DecodeReply reads the body of a 200 response. The answers that it returns
// have yet to pass [Question.Check].
func DecodeReply(body []byte) (Reply, error) {
	var wire struct {
		Answers   map[string]json.RawMessage `json:"answers"`
		Error     json.RawMessage            `json:"error"`
		Truncated json.RawMessage            `json:"truncated"`
		Usage     json.RawMessage            `json:"usage"`
		Model     json.RawMessage            `json:"model"`
		ID        json.RawMessage            `json:"id"`
	}
	err := json.Unmarshal(body, &wire)
	usage := loosely[struct {
		Usage
		Truncated json.RawMessage `json:"truncated"`
	}](wire.Usage)

	switch {
	case isSet(wire.Error):
		return Reply{}, fmt.Errorf("the reply is an error: %s", cmp.Or(explain(body), "no reason given"))
	case isSet(wire.Truncated) || isSet(usage.Truncated):
		return Reply{}, errTruncated
	case !json.Valid(body):
		return Reply{}, fmt.Errorf("the reply is not JSON: %s; %s", cmp.Or(explain(body), err.Error()), checkURL)
	case err != nil || wire.Answers == nil:
		return Reply{}, fmt.Errorf(`the reply has no "answers" object; %s`, checkURL)
	}

	reply := Reply{
		Model:     oneLine(loosely[string](wire.Model)),
		RequestID: oneLine(loosely[string](wire.ID)),
		Answers:   make(Answers, len(wire.Answers)),
		Usage:     usage.Usage,
	}
	for id, answer := range wire.Answers {
		reply.Answers[id] = decodeAnswer(answer)
	}
	return reply, nil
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

// loosely decodes as much of data as fits a T. It is for fields that differ
// from server to server, and on which no decision rests.
func loosely[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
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
