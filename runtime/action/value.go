package action

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// A Value is a parameter's value or a fact: any JSON value, which keeps its
// type. Values compare with ==. The zero Value is null.
type Value struct{ json string }

// Text returns a text value.
func Text(text string) Value {
	encoded, _ := json.Marshal(text) // text always encodes
	return Value{string(encoded)}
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
	var native any
	_ = json.Unmarshal([]byte(v.json), &native) // only null fails, and leaves nil
	return native
}

// IsNull reports whether v is no value at all.
func (v Value) IsNull() bool { return v.json == "" }

// String returns text as it is, and anything else as JSON.
func (v Value) String() string {
	var text string
	if strings.HasPrefix(v.json, `"`) && json.Unmarshal([]byte(v.json), &text) == nil {
		return text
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

// MarshalJSON implements json.Marshaler.
func (f Fields) MarshalJSON() ([]byte, error) {
	members := make([]string, len(f))
	for i, field := range f {
		members[i] = Text(field.Name).json + ":" + field.Value.encoded()
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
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
