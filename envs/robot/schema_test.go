package robot

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/robotfile"
)

// theRest has each kind of section that no example has.
const theRest = `
devices:
  belt: {driver: motor, pwm: 12, in1: 16, in2: 18}
  sign:
    driver: serial
    port: /dev/x
    stop: {send: STOP}
    operations: {show: {effect: switches, send: "S ${lit} ${word}", args: {lit: {type: flag}, word: {max_length: 9}}}}
  fan:
    driver: mqtt
    readings: {level: {topic: fan/level, available: fan/status, ask: {topic: fan/ask}}}
    operations: {set: {effect: switches, topic: fan/set, payload: "${to}", args: {to: {min: 0, max: 3}}, confirm: {level: "${to}"}}}
    stop: {topic: fan/set, payload: "0", confirm: {level: 0}}
actions: {rest: {do: [wait: 1s]}}
tasks: {nap: {goal: Nap., params: {long: {choices: [a, b], default: a}}}}
guards: {fire: {instructions: "Is it on fire?"}}
sentinel: {heartbeat: 1s}
keep_images: {disk: false}
supervisor: {broker: "mqtt://hub", home_assistant: {buttons: []}}
`

func robotFiles(t *testing.T) (files []map[string]any) {
	texts := []string{theRest}
	paths, _ := filepath.Glob("../examples/*.yaml")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		var file any
		if err := yaml.Unmarshal([]byte(text), &file); err != nil {
			t.Fatal(err)
		}
		files = append(files, asJSON(file).(map[string]any))
	}
	return files
}

// asJSON gives every map text for its keys, as an editor does.
func asJSON(value any) any {
	object := map[string]any{}
	switch value := value.(type) {
	case map[any]any:
		for key, item := range value {
			object[fmt.Sprint(key)] = asJSON(item)
		}
	case map[string]any:
		for key, item := range value {
			object[key] = asJSON(item)
		}
	case []any:
		for i := range value {
			value[i] = asJSON(value[i])
		}
		return value
	default:
		return value
	}
	return object
}

func loadTree(file map[string]any) error {
	data, _ := json.Marshal(file)
	data = regexp.MustCompile(`"(\d+)":`).ReplaceAll(data, []byte("$1: ")) // a choice that is a number stays one
	_, err := load("../examples/r.yaml", func(path string) ([]byte, error) {
		if strings.HasSuffix(path, "r.yaml") {
			return data, nil
		}
		return conf.ReadFile(path)
	}, nil)
	return err
}

// A schemaWalk goes down a file and the schema together.
type schemaWalk struct {
	root  *jsonschema.Schema
	visit func(section map[string]any, schema *jsonschema.Schema)
}

func (w schemaWalk) down(value any, schema *jsonschema.Schema) {
	section, isMap := value.(map[string]any)
	items, _ := value.([]any)
	switch {
	case schema == nil:
	case schema.Ref == "#/$defs/device":
		w.down(value, w.root.Defs[section["driver"].(string)])
	case schema.Ref != "":
		w.down(value, w.root.Defs[strings.TrimPrefix(schema.Ref, "#/$defs/")])
	case len(schema.AnyOf) > 0: // an argument of a serial operation
		kind := map[bool]string{true: "number", false: "text"}[section["min"] != nil]
		w.down(value, w.root.Defs[map[bool]string{true: "flag", false: kind}[section["type"] == "flag"]+"Argument"])
	case isMap:
		if isClosed(schema) {
			w.visit(section, schema)
		}
		for key, inner := range section {
			if own := schema.Properties[key]; own != nil {
				w.down(inner, own)
			} else {
				w.down(inner, schema.AdditionalProperties)
			}
		}
	}
	for _, item := range items {
		if schema != nil {
			w.down(item, schema.Items)
		}
	}
}

func isClosed(schema *jsonschema.Schema) bool {
	return schema.AdditionalProperties != nil && schema.AdditionalProperties.Not != nil
}

func parsedSchema(t *testing.T) (*jsonschema.Schema, *jsonschema.Resolved) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(Schema), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	return &schema, resolved
}

// The loader lists the keys of a section when it meets one that is like none of them.
func TestTheSchemaAndTheLoaderKnowTheSameKeys(t *testing.T) {
	const stranger = "qqqqqqqqqqqq"
	root, resolved := parsedSchema(t)
	listed, compared := regexp.MustCompile(stranger+`" in .*; use one of (.*)`), map[*jsonschema.Schema]bool{}
	for _, file := range robotFiles(t) {
		if err, unfit := loadTree(file), resolved.Validate(file); err != nil || unfit != nil {
			t.Fatalf("the loader says %v, and the schema %v", err, unfit)
		}
		schemaWalk{root, func(section map[string]any, schema *jsonschema.Schema) {
			if compared[schema] {
				return
			}
			compared[schema], section[stranger] = true, 1
			said, known := listed.FindStringSubmatch(fmt.Sprint(loadTree(file))), slices.Sorted(maps.Keys(schema.Properties))
			known = slices.DeleteFunc(known, func(key string) bool { return key == "keeps" }) // no driver reads it, so none lists it
			if resolved.Validate(file) == nil || said == nil || !slices.Equal(slices.Sorted(strings.SplitSeq(said[1], ", ")), known) {
				t.Errorf("the schema has %q, and the loader says %q", known, said)
			}
			delete(section, stranger)
			compareValues(t, section, schema, func() (loads, fits bool) { return loadTree(file) == nil, resolved.Validate(file) == nil })
		}}.down(file, root)
	}
	if closed := strings.Count(Schema, `"additionalProperties": false`); len(compared) != closed {
		t.Errorf("%d of the schema's %d sections were compared; add the others to theRest", len(compared), closed)
	}
}

// compareValues checks that the loader too refuses a section that lacks a key, or has a number out of range.
func compareValues(t *testing.T, section map[string]any, schema *jsonschema.Schema, verdicts func() (loads, fits bool)) {
	before := maps.Clone(section)
	refused := func(change string) {
		if loads, fits := verdicts(); loads || fits {
			t.Errorf("with %s, it loads: %t; it fits the schema: %t", change, loads, fits)
		}
		clear(section)
		maps.Copy(section, before)
	}
	for _, key := range schema.Required {
		delete(section, key)
		refused("no " + key)
	}
	for key, property := range schema.Properties {
		for past, limit := range map[float64]*float64{-1: property.Minimum, 1: property.Maximum} {
			if limit != nil {
				section[key] = *limit + past
				refused(fmt.Sprint(key, " at ", section[key]))
			}
		}
	}
}

func TestTheSchemaListsEveryDriverAndBoard(t *testing.T) {
	root, _ := parsedSchema(t)
	drivers := namesOf(robotfile.BuiltIn(), func(d driver.Driver) string { return d.Name })
	known := append([]string{"auto"}, namesOf(boards.All(), func(b boards.Board) string { return b.Name })...)
	if got := fmt.Sprint(root.Defs["device"].Properties["driver"].Enum, root.Properties["board"].Enum); got != fmt.Sprint(drivers, known) {
		t.Errorf("%s, want %s", got, fmt.Sprint(drivers, known))
	}
}
