package driver

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Kind is the type of a Value.
type Kind int

// The kinds of value.
const (
	KindNumber Kind = iota
	KindText
	KindFlag
	KindList
	KindObjects // a reading
	KindObject  // an argument
	KindImage   // a reading of a Camera
)

func (k Kind) String() string {
	return [...]string{"a number", "text", "true or false", "a list", "objects", "an object", "an image"}[k]
}

// A Value is an argument or a reading. Only the field of its Kind is set.
type Value struct {
	Kind    Kind
	Number  float64
	Text    string
	Flag    bool
	List    []string
	Objects map[string]Object // by name
	Object  Object
}

// Number returns a numeric value.
func Number(number float64) Value { return Value{Kind: KindNumber, Number: number} }

// Text returns a text value.
func Text(text string) Value { return Value{Kind: KindText, Text: text} }

// Flag returns a true or false value.
func Flag(flag bool) Value { return Value{Kind: KindFlag, Flag: flag} }

// List returns a list of texts.
func List(items []string) Value { return Value{Kind: KindList, List: items} }

func (v Value) String() string {
	switch v.Kind {
	case KindNumber:
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	case KindFlag:
		return strconv.FormatBool(v.Flag)
	case KindList:
		return strings.Join(v.List, ", ")
	case KindObjects:
		return fmt.Sprint(v.Objects)
	case KindObject:
		return fmt.Sprint(v.Object)
	default:
		return v.Text
	}
}

// As converts v where its meaning is plain: "20" is a number, "on" is true,
// and any single value is text. A number must be finite.
func (v Value) As(kind Kind) (Value, bool) {
	if v.Kind >= KindList || kind >= KindList {
		return v, v.Kind == kind
	}
	switch kind {
	case KindNumber:
		number, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
		return Number(number), err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	case KindFlag:
		switch strings.ToLower(v.String()) {
		case "true", "yes", "on", "1":
			return Flag(true), true
		case "false", "no", "off", "0":
			return Flag(false), true
		}
		return v, false
	default:
		return Text(v.String()), true
	}
}
