package action

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/tidwall/gjson"

	"s1edge/runtime/jsonlimit"
)

// A Value is a parameter's value or a fact: any JSON value, which keeps its
// type. Values compare with ==. The zero Value is null.
type Value struct{ json string }

// Text returns a text value.
func Text(text string) Value { return Value{string(AppendText(nil, text))} }

// AppendText appends text as a JSON string.
func AppendText(to []byte, text string) []byte { return gjson.AppendJSONString(to, text) }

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
func (v Value) Native() any { return gjson.Parse(v.json).Value() }

// IsNull reports whether v is no value at all.
func (v Value) IsNull() bool { return v.json == "" }

// String returns text as it is, and anything else as JSON.
func (v Value) String() string {
	if parsed := gjson.Parse(v.json); parsed.Type == gjson.String {
		return parsed.Str
	}
	return v.encoded()
}

func (v Value) encoded() string { return cmp.Or(v.json, "null") }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(v.encoded()), nil }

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

// Object returns the fields as one value.
func (f Fields) Object() Value { return Value{string(f.AppendJSON(nil))} }

// AppendJSON appends the object.
func (f Fields) AppendJSON(to []byte) []byte {
	to = append(to, '{')
	for i, field := range f {
		to = append(AppendKey(to, i, field.Name), field.Value.encoded()...)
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

// MarshalJSON implements json.Marshaler.
func (f Fields) MarshalJSON() ([]byte, error) { return f.AppendJSON(nil), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Fields) UnmarshalJSON(data []byte) error {
	*f = nil
	return jsonlimit.EachMember(data, func(name string, value []byte) error {
		*f = append(*f, Field{Name: name})
		return (*f)[len(*f)-1].Value.UnmarshalJSON(value)
	})
}
