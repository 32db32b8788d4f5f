package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// compiled describes the parameters of a tool with this input, or says why it is unsupported.
func compiled(t *testing.T, input string) string {
	t.Helper()
	space := &outside.Space{Types: map[string]func(action.Value) (action.Value, bool){}}
	a, err := compile(&sdk.Tool{Name: "act", InputSchema: decode[any](t, input)}, space)
	if err != nil {
		return err.Error()
	}
	var params []string
	for _, param := range a.Params {
		text := strings.TrimSpace(fmt.Sprint(param.Name, " ", param.Kind, " ", param.From))
		for _, option := range param.Options {
			text += strings.TrimSuffix(" "+encode(option.Value)+"="+option.Meaning, "=")
		}
		if param.Optional {
			text += ", else " + encode(param.Default)
		}
		params = append(params, strings.TrimSuffix(text+": "+param.Instructions, ": "))
	}
	return strings.Join(params, "; ")
}

func requiring(property string) string {
	return `{"type":"object","required":["p"],"properties":{"p":` + property + `},"$defs":{
		"Side":{"type":"string","enum":["left","right"],"description":"A side."}, "Int":{"type":"integer"},
		"a/b":{"type":"boolean"}, "Loop":{"anyOf":[{"$ref":"#/$defs/Loop"},{"type":"null"}]}}}`
}

func TestAnOptionalObjectsMembersAreParameters(t *testing.T) {
	const input = `{"properties":{"id":{"enum":[1]},"with":{"type":"object","properties":{"a.b":{"enum":[2]},"c":{"type":"boolean"}}}}}`
	if got := compiled(t, input); !strings.Contains(got, "with.a.b choices 2, else null; with.c flag") {
		t.Errorf("the parameters are %s", got)
	}
	if got := compiled(t, strings.Replace(input, `"type":"object"`, `"type":"object","required":["c"]`, 1)); !strings.Contains(got, "takes an object") {
		t.Errorf("with a required member, the parameters are %s", got)
	}
	for input, want := range map[string]string{input: `{"id":1,"with":{"a.b":2}}`, `{"properties":{"with.a.b":{}}}`: `{"id":1,"with.a.b":2}`} {
		given := decode[action.Fields](t, `{"id":1,"with.a.b":2}`)
		if got := encode(nest(&sdk.Tool{InputSchema: decode[any](t, input)}, given)); got != want {
			t.Errorf("the arguments are %s, want %s", got, want)
		}
	}
}

func TestTiers(t *testing.T) {
	for tool, want := range map[string]action.Risk{
		`{}`:                                     action.Destructive,
		`{"annotations":{}}`:                     action.Destructive,
		`{"annotations":{"readOnlyHint":false}}`: action.Destructive,
		`{"annotations":{"destructiveHint":null}}`:                             action.Destructive,
		`{"annotations":{"idempotentHint":true,"openWorldHint":false}}`:        action.Destructive,
		`{"annotations":{"readOnlyHint":false,"destructiveHint":false}}`:       action.Write,
		`{"_meta":{"risk":"write"}}`:                                           action.Write,
		`{"annotations":{"readOnlyHint":true}}`:                                action.Read,
		`{"annotations":{"destructiveHint":true}}`:                             action.Destructive,
		`{"annotations":{"destructiveHint":false}}`:                            action.Write,
		`{"annotations":{"readOnlyHint":true,"destructiveHint":true}}`:         action.Read,
		`{"_meta":{"risk":"destructive"},"annotations":{"readOnlyHint":true}}`: action.Destructive,
		`{"_meta":{"risk":"read"},"annotations":{"destructiveHint":true}}`:     action.Read,
		`{"_meta":{"risk":"write"},"annotations":{"readOnlyHint":true}}`:       action.Write,
		`{"_meta":{"risk":"low"},"annotations":{"readOnlyHint":true}}`:         action.Destructive,
		`{"_meta":{"risk":{"level":1}}}`:                                       action.Destructive,
	} {
		if got, why := tierOf(decode[*sdk.Tool](t, tool)); got != want {
			t.Errorf("%s is %s because %s, want %s", tool, got, why, want)
		}
	}
}

func TestParameters(t *testing.T) {
	for _, test := range []struct{ property, want string }{
		{`{"type":"string","enum":["a","b"],"description":"Which?"}`, `choices "a" "b": Which?`},
		{`{"enum":[1,2.5,true,null,"",1]}`, `choices 1 2.5 true`},
		{`{"const":"only"}`, `choices "only"`},
		{`{"oneOf":[{"const":"a","title":"Ay"},{"const":2,"title":"Two","description":"a pair"}]}`, `choices "a"=Ay 2=a pair`},
		{`{"type":"boolean"}`, `flag false true`},
		{`{"type":"integer","minimum":1,"maximum":10}`, `levels 1 2 3 4 5 6 7 8 9 10`},
		{`{"type":"integer","exclusiveMinimum":-2,"exclusiveMaximum":2}`, `levels -1 0 1`},
		{`{"type":"integer","minimum":0,"exclusiveMinimum":true,"maximum":3,"exclusiveMaximum":true}`, `levels 1 2`},
		{`{"type":"integer","minimum":10,"maximum":100,"multipleOf":25}`, `levels 25 50 75 100`},
		{`{"type":"integer","minimum":0,"maximum":6,"multipleOf":1.5}`, `levels 0 3 6`},
		{`{"type":"string","x-candidates":"items"}`, `from items`},
		{`{"anyOf":[{"type":"string"},{"type":"null"}],"x-candidates":"items"}`, `from items`},
		{`{"$ref":"#/$defs/Side"}`, `choices "left" "right": A side.`},
		{`{"$ref":"#/$defs/a~1b"}`, `flag false true`},
		{`{"$ref":"#/$defs/Side","enum":["left"]}`, `choices "left"`},
		{`{"$ref":"#/$defs/Int","minimum":1,"maximum":2}`, `levels 1 2`},
		{`{"allOf":[{"$ref":"#/$defs/Side"}],"description":"Where?"}`, `choices "left" "right": Where?`},
		{`{"anyOf":[{"$ref":"#/$defs/Side"},{"type":"null"}]}`, `choices "left" "right": A side.`},
		{`{"anyOf":[{"$ref":"#/$defs/Side"},{"const":"both"}]}`, `choices "left" "right" "both"`},
		{`{"anyOf":[{"anyOf":[{"not":{}},{"enum":["a","b"]}]},{"type":"null"}]}`, `choices "a" "b"`},
		{`{"type":["boolean","null"]}`, `flag false true`},
		{`{"type":["null","integer"],"minimum":0,"maximum":1}`, `levels 0 1`},
	} {
		if got := compiled(t, requiring(test.property)); got != "p "+test.want {
			t.Errorf("%s\n got %s\nwant p %s", test.property, got, test.want)
		}
	}
}

func TestUnsupportedParameters(t *testing.T) {
	for property, want := range map[string]string{
		`{"type":"string"}`:                             "takes free text",
		`{"anyOf":[{"type":"string"},{"type":"null"}]}`: "takes free text",
		`{"type":"number","minimum":0,"maximum":1}`:     "takes any number",
		`{"type":"array","items":{"enum":["a"]}}`:       "takes a list",
		`{"type":"object"}`:                             "takes an object",
		`{}`:                                            "takes anything",
		`{"type":"integer","minimum":0}`:                "is an integer without",
		`{"type":"integer","minimum":0,"maximum":10}`:   "is an integer without",
		`{"type":"integer","minimum":2,"maximum":1}`:    "is an integer without",
		`{"enum":[""]}`:                                 "has no value",
		`{"anyOf":[{"const":"a"},{"type":"string"}]}`:   "takes values of several kinds",
		`{"allOf":[{"enum":["a"]},{"enum":["b"]}]}`:     "combines too many",
		`{"$ref":"other.json#/$defs/Side"}`:             "has a schema that is missing",
		`{"$ref":"#/$defs/Nothing"}`:                    "has a schema that is missing",
		`{"$ref":"#/$defs/Loop"}`:                       "has a schema that is missing, malformed, or refers to itself",
		`{"enum":"a"}`:                                  "has a schema that is missing, malformed",
	} {
		if got := compiled(t, requiring(property)); !strings.HasPrefix(got, `parameter "p" `+want) {
			t.Errorf("%s\n got %s\nwant %s", property, got, want)
		}
	}
}

func TestWholeInputs(t *testing.T) {
	for input, want := range map[string]string{
		`{"type":"object"}`: "",
		`{"required":["z"],"properties":{"z":{"type":"boolean"},"b":{"enum":[1,2],"default":2},"a":{"type":"boolean"}}}`:   "z flag false true; a flag false true, else null; b choices 1 2, else 2",
		`{"properties":{"p":{"allOf":[{"$ref":"#/definitions/E"}],"default":"b"}},"definitions":{"E":{"enum":["a","b"]}}}`: `p choices "a" "b", else "b"`,
		`{"properties":{"a":{"anyOf":[{"enum":[1,2]},{"type":"null"}]},"b":{"$ref":"#/properties/a/anyOf/0"}}}`:            "a choices 1 2, else null; b choices 1 2, else null",
		`{"$ref":"#/$defs/In","$defs":{"In":{"required":["p"],"properties":{"p":{"type":"boolean"}}}}}`:                    "p flag false true",
		`{"required":["p"],"properties":{"p":{"type":"string"}},"allOf":[{"if":{},"then":{}}]}`:                            "its input combines too many schemas",
	} {
		if got := compiled(t, input); got != want {
			t.Errorf("%s\n got %s\nwant %s", input, got, want)
		}
	}
}

// Read in full, this would be over 200,000 schemas.
func TestASchemaThatMultipliesIsRefused(t *testing.T) {
	fan := func(to string, times int) string {
		return `{"anyOf":[` + strings.Repeat(`{"$ref":"#/$defs/`+to+`"},`, times) + `{"type":"null"}]}`
	}
	input := fmt.Sprintf(`{"properties":{"p":%s},"$defs":{"A":%s,"B":%s,"C":{"const":1}}}`, fan("A", 250), fan("B", 60), fan("C", 14))
	if got := compiled(t, input); !strings.Contains(got, "too large") {
		t.Errorf("got %.200s", got)
	}
}

func TestCandidatesTakeTheDeclaredType(t *testing.T) {
	for _, test := range []struct{ kind, candidate, want string }{
		{`"string"`, `7`, `"7"`}, {`"integer"`, `"7"`, `7`}, {`["integer","null"]`, `"7"`, `7`},
		{`"number"`, `"7.5"`, `7.5`}, {`"boolean"`, `"true"`, `true`}, {`null`, `"7"`, `"7"`},
		{`"integer"`, `7.5`, "unfit"}, {`"number"`, `"seven"`, "unfit"}, {`"boolean"`, `1`, "unfit"},
	} {
		value, fits := schema{Type: decode[action.Value](t, test.kind)}.convert(decode[action.Value](t, test.candidate))
		if got := map[bool]string{true: encode(value), false: "unfit"}[fits]; got != test.want {
			t.Errorf("%s as %s is %s, want %s", test.candidate, test.kind, got, test.want)
		}
	}
}
