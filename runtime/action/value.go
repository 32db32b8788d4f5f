package action

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	fastjson "github.com/segmentio/encoding/json"
)

// A Value is a parameter's value or a fact: any JSON value, which keeps its
// type. Values compare with ==. The zero Value is null.
type Value struct{ json string }

// Text returns a text value.
func Text(text string) Value { return Value{string(AppendText(make([]byte, 0, len(text)+2), text))} }

// AppendText appends text as a JSON string. The Append functions are for what is
// encoded at every step, where encoding/json would scan each level over again.
func AppendText(to []byte, text string) []byte {
	return fastjson.AppendEscape(to, text, fastjson.EscapeHTML)
}

// Number returns a numeric value, or null for a number that is not finite.
func Number(number float64) Value {
	encoded, _ := json.Marshal(number + 0) // adding 0 turns -0 into 0
	return Value{string(encoded)}
}

// Flag returns a true or false value.
func Flag(flag bool) Value { return Value{strconv.FormatBool(flag)} }

// ValueOf returns the value that native has as JSON.
func ValueOf(native any) (Value, error) {
	if native == nil {
		return Value{}, nil
	}
	encoded, err := json.Marshal(native)
	return Value{string(encoded)}, err
}

// Native returns v as encoding/json would decode it.
func (v Value) Native() any {
	if number, err := strconv.ParseFloat(v.json, 64); err == nil { // the commonest, in an interlock
		return number
	}
	var native any
	_ = json.Unmarshal([]byte(v.json), &native) // only null fails, and leaves nil
	return native
}

// IsNull reports whether v is no value at all.
func (v Value) IsNull() bool { return v.json == "" }

// String returns text as it is, and anything else as JSON.
func (v Value) String() string {
	if v.IsNull() {
		return "null"
	}
	if v.json[0] == '"' && !strings.Contains(v.json, `\`) {
		return v.json[1 : len(v.json)-1]
	}
	var text string
	if v.json[0] == '"' && json.Unmarshal([]byte(v.json), &text) == nil {
		return text
	}
	return v.json
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.IsNull() {
		return []byte("null"), nil
	}
	return []byte(v.json), nil
}

// UnmarshalJSON implements json.Unmarshaler. Equal values come out equal,
// however they were spelled.
func (v *Value) UnmarshalJSON(data []byte) error {
	var native any
	err := json.Unmarshal(data, &native)
	if err == nil {
		*v, err = ValueOf(native)
	}
	return err
}

// A Field is a value with a name.
type Field struct {
	Name  string
	Value Value
}

// Fields is a JSON object that keeps its order.
type Fields []Field

// Get returns the value of the named field, or null.
func (f Fields) Get(name string) Value {
	for _, field := range f {
		if field.Name == name {
			return field.Value
		}
	}
	return Value{}
}

// MarshalJSON implements json.Marshaler.
func (f Fields) MarshalJSON() ([]byte, error) { return f.AppendJSON(nil), nil }

// AppendJSON appends the object.
func (f Fields) AppendJSON(to []byte) []byte {
	to = append(to, '{')
	for i, field := range f {
		to = append(AppendKey(to, i, field.Name), cmp.Or(field.Value.json, "null")...)
	}
	return append(to, '}')
}

// AppendKey opens the member of a JSON object that has this place in it, from 0.
func AppendKey(to []byte, place int, name string) []byte {
	if place > 0 {
		to = append(to, ',')
	}
	return append(AppendText(to, name), ':')
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fields) UnmarshalJSON(data []byte) error {
	*f = nil
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return fmt.Errorf("expected an object, not %.40s", data)
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		field := Field{Name: fmt.Sprint(key)}
		if err := decoder.Decode(&field.Value); err != nil {
			return err
		}
		*f = append(*f, field)
	}
	return nil
}
