package mqtt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
)

const (
	maxPayload = 64 << 10
	maxText    = 256 // a text goes to the model, the trace and the terminal
)

// isBare matches a payload that is a plain number or a few words.
func isBare(text string) bool { return conf.MadeOf(text, "_ .:+-", unicode.L, unicode.M, unicode.N) }

// parse finds the reading in a payload. Its error reads on from "the message".
func (r reading) parse(payload []byte) (driver.Value, error) {
	if len(payload) > maxPayload {
		return driver.Value{}, fmt.Errorf("has %d bytes, over the limit of %d", len(payload), maxPayload)
	}
	payload = bytes.TrimSpace(payload)
	if len(r.field) == 0 && len(payload) <= maxText && isBare(string(payload)) && string(payload) != "null" {
		if value, ok := driver.Text(string(payload)).As(r.Kind); ok {
			return value, nil
		}
		return driver.Value{}, fmt.Errorf("is %.40q, which is not %s", payload, r.Kind)
	}
	if !utf8.Valid(payload) || !json.Valid(payload) {
		return driver.Value{}, errors.New("is not JSON")
	}
	for _, key := range r.field {
		if payload = member(payload, key); payload == nil {
			return driver.Value{}, fmt.Errorf("has no field %s", strings.Join(r.field, "."))
		}
	}
	value, ok := decode(payload)
	if !ok || value.Kind != r.Kind {
		return driver.Value{}, fmt.Errorf("has %#.40q where %s should be", payload, wanted(r.Kind))
	}
	return value, nil
}

func wanted(kind driver.Kind) string {
	switch kind {
	case driver.KindText:
		return fmt.Sprintf("a line of text of up to %d bytes", maxText)
	case driver.KindList:
		return "a list of short texts or numbers"
	default:
		return kind.String()
	}
}

// member returns what an object has under a key, or a list at a position, or nil.
func member(raw json.RawMessage, key string) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) == nil {
		return object[key]
	}
	var list []json.RawMessage
	if at, err := strconv.Atoi(key); err == nil && json.Unmarshal(raw, &list) == nil && at >= 0 && at < len(list) {
		return list[at]
	}
	return nil
}

// decode converts valid JSON to a value of whichever kind it is.
func decode(raw json.RawMessage) (driver.Value, bool) {
	if raw[0] != '[' {
		return decodeSingle(raw)
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		return driver.Value{}, false
	}
	texts := make([]string, len(items))
	for i, item := range items {
		value, ok := decodeSingle(item)
		if !ok {
			return driver.Value{}, false
		}
		texts[i] = value.String()
	}
	return driver.List(texts), true
}

func decodeSingle(raw json.RawMessage) (driver.Value, bool) {
	switch raw[0] {
	case '"':
		var text string
		err := json.Unmarshal(raw, &text)
		return driver.Text(text), err == nil && len(text) <= maxText && !strings.ContainsFunc(text, unicode.IsControl)
	case 't', 'f':
		return driver.Flag(raw[0] == 't'), true
	default: // null, an object and a list are no numbers either
		return driver.Text(string(raw)).As(driver.KindNumber)
	}
}
