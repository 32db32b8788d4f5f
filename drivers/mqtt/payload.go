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
	if bare := string(bytes.TrimSpace(payload)); len(r.field) == 0 && len(payload) <= maxPayload && len(bare) <= maxText && isBare(bare) && bare != "null" {
		if value, ok := driver.Text(bare).As(r.Kind); ok {
			return value, nil
		}
		return driver.Value{}, fmt.Errorf("is %.40q, which is not %s", bare, r.Kind)
	}
	payload, err := r.find(payload)
	if err != nil {
		return driver.Value{}, err
	}
	value, ok := decode(payload)
	if ok && value.Kind == driver.KindText && r.Kind == driver.KindFlag {
		value, ok = value.As(driver.KindFlag) // switches say "ON" and "OFF"
	}
	if !ok || value.Kind != r.Kind {
		return driver.Value{}, fmt.Errorf("has %#.40q where %s should be", payload, wanted(r.Kind))
	}
	return value, nil
}

// find returns the reading's field of a JSON payload.
func (r reading) find(payload []byte) (json.RawMessage, error) {
	if len(payload) > maxPayload {
		return nil, fmt.Errorf("is over the limit of %d bytes", maxPayload)
	}
	if payload = bytes.TrimSpace(payload); r.Kind == driver.KindObjects {
		payload = nullNonFinite(payload)
	}
	if !utf8.Valid(payload) || !json.Valid(payload) {
		return nil, errors.New("is not JSON")
	}
	found, err := r.field.find(payload)
	if err != nil {
		return nil, fmt.Errorf("%w %s", err, r.field)
	}
	return found, nil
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

// A path is the keys and list positions that lead to a value.
type path []string

func (p path) String() string { return strings.Join(p, ".") }

var (
	// errLeftOut is for an object that is silent about a field. errNoField is for
	// whatever else stands in the way, such as a null, or a list that is too short.
	errLeftOut = errors.New("has no field")
	errNoField = errors.New("has no field")
)

// find returns what lies at the end of the path. A key may have dots in it, as
// PM2.5 has, so steps are joined where they lead nowhere apart.
func (p path) find(raw json.RawMessage) (json.RawMessage, error) {
	if len(p) == 0 {
		return raw, nil
	}
	var list []json.RawMessage
	if at, err := strconv.Atoi(p[0]); err == nil && json.Unmarshal(raw, &list) == nil && at >= 0 && at < len(list) {
		return p[1:].find(list[at])
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) != nil || object == nil {
		return nil, errNoField
	}
	failure := errLeftOut
	for steps := 1; steps <= len(p); steps++ {
		if member, has := object[p[:steps].String()]; has {
			found, err := p[steps:].find(member)
			if err == nil {
				return found, nil
			}
			if !errors.Is(err, errLeftOut) {
				failure = err
			}
		}
	}
	return nil, failure
}

// whyOffline says why a message on an availability topic does not mean online, or is "" if it does.
func whyOffline(message driver.Message) string {
	said := reading{Reading: driver.Reading{Kind: driver.KindText}}
	if bytes.HasPrefix(bytes.TrimSpace(message.Payload), []byte("{")) {
		said.field = path{"state"} // as Zigbee2MQTT has it
	}
	word, err := said.parse(message.Payload)
	if flag, _ := word.As(driver.KindFlag); err == nil && (flag.Flag || strings.EqualFold(word.Text, "online")) {
		return ""
	}
	return fmt.Sprintf("its sensor is not online: %s says %#.40q", message.Topic, message.Payload)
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
