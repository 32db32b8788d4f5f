// Package jsonlimit refuses JSON that would take far more memory decoded than it
// takes as text. A limit on bytes does not: two bytes make a value, and one a level.
package jsonlimit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

const (
	maxValues = 100_000 // about a megabyte of ordinary JSON
	maxLevels = 200
)

// ErrExceeded is wrapped by every refusal.
var ErrExceeded = errors.New("over the limit")

// A Meter measures JSON in pieces, as it arrives. Each value at the top has the
// limits to itself. The zero Meter has the limits of a message.
type Meter struct {
	MostValues, MostLevels int

	values, levels  int
	quoted, escaped bool
}

// Add measures the next piece. It does not check that the JSON is valid.
func (m *Meter) Add(piece []byte) error {
	for _, c := range piece {
		switch {
		case c == '\n': // no string holds one, so a stray quote hides nothing past its line
			m.quoted, m.escaped = false, false
		case m.escaped:
			m.escaped = false
		case m.quoted:
			m.quoted, m.escaped = c != '"', c == '\\'
		case c == '"':
			m.quoted = true
		case c == ']' || c == '}':
			if m.levels = max(m.levels-1, 0); m.levels == 0 {
				m.values = 0
			}
		case c == '[' || c == '{':
			if m.levels++; m.levels > cmp.Or(m.MostLevels, maxLevels) {
				return fmt.Errorf("%w of %d levels of nesting", ErrExceeded, m.levels-1)
			}
			fallthrough
		case m.levels > 0 && (c == ',' || c == ':'):
			if m.values++; m.values > cmp.Or(m.MostValues, maxValues) {
				return fmt.Errorf("%w of %d keys and values", ErrExceeded, m.values-1)
			}
		}
	}
	return nil
}

// Check measures a whole message. Its error reads on from "the message is".
func Check(message []byte) error { return new(Meter).Add(message) }

// Unmarshal is json.Unmarshal for a message that passes Check.
func Unmarshal[T any](message []byte, into *T) error {
	if err := Check(message); err != nil {
		return err
	}
	return json.Unmarshal(message, into)
}

// EachMember visits the members of an object in order, which a map would lose. Null has none.
func EachMember(valid []byte, visit func(name string, value []byte) error) (err error) {
	object := gjson.ParseBytes(valid)
	if !object.IsObject() && object.Raw != "null" {
		return fmt.Errorf("expected a JSON object, not %.40s", valid)
	} else if object.IsObject() {
		object.ForEach(func(name, value gjson.Result) bool { err = visit(name.Str, []byte(value.Raw)); return err == nil })
	}
	return err
}

// Reader returns a stream that fails, for good, at the first message over the limits.
func Reader(stream io.ReadCloser) io.ReadCloser { return &reader{ReadCloser: stream} }

type reader struct {
	io.ReadCloser
	meter   Meter
	refusal error
}

func (r *reader) Read(into []byte) (n int, err error) {
	if r.refusal == nil {
		n, err = r.ReadCloser.Read(into)
		r.refusal = r.meter.Add(into[:n])
	}
	if r.refusal != nil {
		return 0, fmt.Errorf("its message is %w", r.refusal)
	}
	return n, err
}
