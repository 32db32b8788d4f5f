package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"

	"s1edge/runtime/jsonlimit"
)

// malformed is the type given to an answer that does not decode. Check refuses
// it, so it spoils a decision only if the decision rests on it.
const malformed Type = "malformed"

var errTruncated = errors.New("the server cut the state short, so the model did not see all of it; " +
	"shorten the instructions and facts, or give the model a larger context")

type wireReply struct {
	Answers   Answers         `json:"answers"`
	Error     json.RawMessage `json:"error"`
	Truncated json.RawMessage `json:"truncated"`
	Usage     json.RawMessage `json:"usage"`
	Model     json.RawMessage `json:"model"`
	ID        json.RawMessage `json:"id"`
}

// decodeWire takes a plain reply in one pass. Any other is read answer by answer,
// since the one that is malformed may be one that nobody asked for.
func decodeWire(body []byte) (wire wireReply, err error) {
	if !bytes.Contains(body, []byte("null")) && fastjson.Unmarshal(body, &wire) == nil {
		return wire, nil
	}
	var apart struct {
		wireReply
		Answers map[string]json.RawMessage `json:"answers"`
	}
	err = json.Unmarshal(body, &apart)
	if wire = apart.wireReply; apart.Answers != nil {
		wire.Answers = make(Answers, len(apart.Answers))
	}
	for id, answer := range apart.Answers {
		wire.Answers[id] = decodeAnswer(answer)
	}
	return wire, err
}

// DecodeReply reads the body of a 200 response. The answers that it returns
// have yet to pass [Question.Check].
func DecodeReply(body []byte) (Reply, error) {
	if err := jsonlimit.Check(body); err != nil {
		return Reply{}, fmt.Errorf("the reply is %w; %s", err, checkURL)
	}
	wire, err := decodeWire(body)
	usage := loosely[struct {
		Usage
		Truncated json.RawMessage `json:"truncated"`
	}](wire.Usage)

	switch {
	case isSet(wire.Error):
		return Reply{}, fmt.Errorf("the reply is an error: %s", cmp.Or(explain(body), "no reason given"))
	case isSet(wire.Truncated) || isSet(usage.Truncated):
		return Reply{}, errTruncated
	case err != nil && !json.Valid(body):
		return Reply{}, fmt.Errorf("the reply is not JSON: %s; %s", cmp.Or(explain(body), err.Error()), checkURL)
	case err != nil || wire.Answers == nil:
		return Reply{}, fmt.Errorf(`the reply has no "answers" object; %s`, checkURL)
	}

	return Reply{
		Model:     oneLine(loosely[string](wire.Model)),
		RequestID: oneLine(loosely[string](wire.ID)),
		Answers:   wire.Answers,
		Usage:     usage.Usage,
	}, nil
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
	// The fast library recurses without a limit.
	if len(data) > 0 && jsonlimit.Check(data) == nil && fastjson.Unmarshal(data, &value) != nil {
		_ = json.Unmarshal(data, &value) // this library reads on past a wrong type
	}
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
