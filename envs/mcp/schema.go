package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"s1edge/envs/internal/actions"
	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

// A schema is as much of JSON Schema as says what values there are.
type schema struct {
	Ref                 string `json:"$ref"`
	Type                action.Value
	Title, Description  string
	Default, Const, Not action.Value
	Enum                []action.Value
	OneOf, AnyOf, AllOf []json.RawMessage
	Minimum, Maximum    *float64
	ExclusiveMinimum    action.Value
	ExclusiveMaximum    action.Value
	MultipleOf          float64
	Candidates          string `json:"x-candidates"`
	Properties          map[string]json.RawMessage
	Required            []string
	Others              action.Value `json:"additionalProperties"`

	options   []action.Option // from Enum, Const and the alternatives
	low, high float64         // the least and the greatest integer within its bounds
}

// A document is a tool's input schema, as it is being read.
type document struct {
	root  any
	spent int // references can make a small document take for ever to read
}

// flatten follows a schema through references and alternatives, leaving out
// null, to one that says itself what it takes. Its errors read on from a name.
func (d *document) flatten(text json.RawMessage, depth int) (schema, error) {
	const deepest, budget, perSchema = 10, 1 << 20, 200
	var s schema
	if d.spent += perSchema + len(text); d.spent > budget {
		return s, errors.New("has a schema that is too large, once its references are followed")
	}
	if depth > deepest || json.Unmarshal(text, &s) != nil {
		return s, errors.New("has a schema that is missing, malformed, or refers to itself")
	}
	s.low, s.high = s.bounds()
	for _, value := range append(s.Enum, s.Const) {
		if !value.IsNull() {
			s.options = append(s.options, action.Option{Value: value})
		}
	}
	if len(s.options) > 0 { // nothing beside the list can add to it
		return s, nil
	}
	parts := slices.Concat(s.OneOf, s.AnyOf, s.AllOf)
	if s.Ref != "" {
		parts = []json.RawMessage{d.lookUp(s.Ref)}
	}
	if len(s.AllOf) > 1 || len(parts) > 0 && len(s.Properties) > 0 {
		return s, errors.New("combines too many schemas")
	}
	var alternatives []schema
	for _, part := range parts {
		inner, err := d.flatten(part, depth+1)
		if err != nil {
			return s, err
		}
		// zod writes undefined as "not anything".
		if inner.Type != action.Text("null") && inner.Not.String() != "{}" {
			alternatives = append(alternatives, inner)
		}
	}
	return s.with(alternatives)
}

func (s schema) with(alternatives []schema) (schema, error) {
	if len(alternatives) == 1 && alternatives[0].Const.IsNull() {
		inner := alternatives[0]
		inner.Description, inner.Default = cmp.Or(s.Description, inner.Description), cmp.Or(s.Default, inner.Default)
		inner.Candidates, inner.MultipleOf = cmp.Or(s.Candidates, inner.Candidates), cmp.Or(s.MultipleOf, inner.MultipleOf)
		inner.low, inner.high = max(s.low, inner.low), min(s.high, inner.high)
		return inner, nil
	}
	for _, alternative := range alternatives {
		if len(alternative.options) == 0 && s.Candidates == "" {
			return s, errors.New("takes values of several kinds, and not all are listed")
		}
		if !alternative.Const.IsNull() {
			alternative.options[0].Meaning = outside.Brief(cmp.Or(alternative.Description, alternative.Title))
		}
		s.options = append(s.options, alternative.options...)
	}
	return s, nil
}

// lookUp follows a reference inside the document. Any other leads nowhere.
func (d *document) lookUp(ref string) json.RawMessage {
	path, local := strings.CutPrefix(ref, "#/")
	node := d.root
	for key := range strings.SplitSeq(path, "/") {
		object, _ := node.(map[string]any)
		node = object[strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")]
		// zod points at wherever a schema first appeared, which may be among alternatives.
		if list, isList := node.([]any); isList {
			byIndex := map[string]any{}
			for i, item := range list {
				byIndex[strconv.Itoa(i)] = item
			}
			node, d.spent = byIndex, d.spent+len(list)
		}
	}
	if !local || node == nil {
		return nil
	}
	text, _ := json.Marshal(node) // it was decoded from JSON
	return text
}

// kind is the schema's type, less any null beside it.
func (s schema) kind() string {
	var kinds []string
	if text, _ := s.Type.MarshalJSON(); json.Unmarshal(text, &kinds) == nil {
		return strings.Join(slices.DeleteFunc(kinds, func(kind string) bool { return kind == "null" }), " or ")
	}
	return s.Type.String()
}

func (s schema) param() (action.Param, error) {
	param := action.Param{Instructions: outside.Brief(s.Description)}
	switch {
	case s.Candidates != "":
		param.Kind, param.From = action.KindFrom, s.Candidates
	case len(s.options) > 0:
		param.Kind, param.Options = action.KindChoices, actions.Distinct(s.options)
	case s.kind() == "boolean":
		param.Kind, param.Options = action.KindFlag, outside.FlagOptions()
	case s.kind() == "integer":
		param.Kind, param.Options = action.KindLevels, s.levels()
		if len(param.Options) == 0 {
			return param, fmt.Errorf("is an integer without a minimum and a maximum that leave at most %d values", action.MaxLevels)
		}
	default:
		what := map[string]string{"string": "free text", "number": "any number", "array": "a list", "object": "an object"}[s.kind()]
		return param, fmt.Errorf("takes %s, and the model only picks; give it an enum, or x-candidates", cmp.Or(what, "anything"))
	}
	if len(param.Options) == 0 && param.From == "" {
		return param, errors.New("has no value that can be named")
	}
	return param, nil
}

func (s schema) bounds() (low, high float64) {
	low, high = math.Inf(-1), math.Inf(1)
	// In older drafts, a flag makes the bound beside it exclusive.
	if s.Minimum != nil {
		if low = math.Ceil(*s.Minimum); s.ExclusiveMinimum == action.Flag(true) {
			low = math.Floor(*s.Minimum) + 1
		}
	}
	if s.Maximum != nil {
		if high = math.Floor(*s.Maximum); s.ExclusiveMaximum == action.Flag(true) {
			high = math.Ceil(*s.Maximum) - 1
		}
	}
	if bound, ok := s.ExclusiveMinimum.Native().(float64); ok {
		low = max(low, math.Floor(bound)+1)
	}
	if bound, ok := s.ExclusiveMaximum.Native().(float64); ok {
		high = min(high, math.Ceil(bound)-1)
	}
	return low, high
}

func (s schema) levels() (levels []action.Option) {
	step := max(1, s.MultipleOf)
	first := math.Ceil(s.low/step) * step
	if count := math.Floor((s.high-first)/step) + 1; count >= 1 && count <= action.MaxLevels {
		for i := range int(count) {
			if level := first + float64(i)*step; level == math.Trunc(level) {
				levels = append(levels, action.Option{Value: action.Number(level)})
			}
		}
	}
	return levels
}

// convert gives a candidate the declared type: the keys of a map are always text.
func (s schema) convert(value action.Value) (action.Value, bool) {
	var typed action.Value
	_ = json.Unmarshal([]byte(value.String()), &typed) // text that is not JSON leaves it null
	number, isNumber := typed.Native().(float64)
	switch s.kind() {
	case "string":
		return action.Text(value.String()), true
	case "integer":
		return typed, isNumber && number == math.Trunc(number)
	case "number":
		return typed, isNumber
	case "boolean":
		return typed, typed == action.Flag(true) || typed == action.Flag(false)
	default:
		return value, true
	}
}
