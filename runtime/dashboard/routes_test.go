package dashboard

import (
	"cmp"
	"encoding/json"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"gopkg.in/yaml.v3"

	"s1edge/runtime/internal/testkit"
	"s1edge/runtime/supervise"
)

// A description is the part of the OpenAPI file that the tests read.
type description struct {
	Paths      map[string]map[string]operation
	Components struct {
		Responses map[string]describedReply
		Schemas   map[string]*jsonschema.Schema
	}
}

type operation struct {
	Security  *[]any
	Responses map[string]describedReply
}

type describedReply struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema *jsonschema.Schema }
}

func (s site) description(headers ...string) (d description) {
	var document any
	testkit.Must(s.t, yaml.Unmarshal([]byte(s.ask("/api/openapi.yaml", "", headers...).body), &document))
	text, err := json.Marshal(document)
	testkit.Must(s.t, err)
	testkit.Must(s.t, json.Unmarshal([]byte(regexp.MustCompile(`#/components/\w+/`).ReplaceAllString(string(text), "#/$$defs/")), &d))
	return d
}

func (d description) operations() map[string]operation {
	all := map[string]operation{}
	for path, methods := range d.Paths {
		for method, described := range methods {
			all[strings.ToUpper(method)+" "+path] = described
		}
	}
	return all
}

func TestTheDescriptionHasEveryRouteAndEachIsGuardedAsItSays(t *testing.T) {
	s, w := serveWalker(t, Config{Token: goodToken}, "")
	described := s.description("Authorization", "Bearer "+goodToken).operations()
	for pattern := range s.routes() {
		pattern = strings.TrimSuffix(pattern, "{$}")
		operation, found := described[pattern]
		if delete(described, pattern); !found {
			t.Errorf("%s is not described", pattern)
		}
		method, path, _ := strings.Cut(strings.NewReplacer("{robot}", "walker", "{", "", "}", "").Replace(pattern), " ")
		body := map[string]string{http.MethodPost: stopBody}[method]
		if status := s.ask(path, body).status; (status == http.StatusUnauthorized) != (operation.Security == nil) {
			t.Errorf("%s answers %d without a token", pattern, status)
		}
		for _, header := range [][2]string{{"Origin", "http://other.example"}, {"Host", "other.example"}} {
			s.ask(path, body, "Authorization", "Bearer "+goodToken, header[0], header[1]).want(t, http.StatusForbidden, "the dashboard")
		}
	}
	for pattern := range described {
		t.Errorf("%s is not served", pattern)
	}
	w.wantUntouched(t)
}

// wantFields holds a schema to the type that is encoded, both ways, so that it covers the fields that are seldom sent.
func (d description) wantFields(t *testing.T, path string, schema *jsonschema.Schema, of reflect.Type) {
	if schema != nil && schema.Ref != "" {
		schema = d.Components.Schemas[strings.TrimPrefix(schema.Ref, "#/$defs/")]
	}
	switch kind := of.Kind(); {
	case schema == nil:
		t.Errorf("%s is not described", path)
	case of.Implements(reflect.TypeFor[json.Marshaler]()): // a time, or a robot's own values
	case kind == reflect.Pointer:
		d.wantFields(t, path, schema, of.Elem())
	case kind == reflect.Slice, kind == reflect.Map:
		d.wantFields(t, path+"[]", cmp.Or(schema.Items, schema.AdditionalProperties), of.Elem())
	case kind == reflect.Struct:
		left := maps.Clone(schema.Properties)
		for _, field := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				d.wantFields(t, path+"."+name, left[name], field.Type)
				delete(left, name)
			}
		}
		for name := range left {
			t.Errorf("%s.%s is never sent", path, name)
		}
	default:
		want := cmp.Or(map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number"}[kind], "string")
		if schema.Type != want && !slices.Contains(schema.Types, want) && schema.Enum == nil {
			t.Errorf("%s is not described as a %s", path, want)
		}
	}
}

func TestTheDescriptionHasEveryField(t *testing.T) {
	s, _ := serveWalker(t, Config{}, "")
	d := s.description()
	for name, value := range map[string]any{
		"Robot": robot{}, "Command": supervise.Command{}, "Answer": answer{}, "CommandAnswer": startAnswer{},
		"StopAnswer": stopAnswer{}, "Outcome": outcome{}, "Run": runSummary{},
	} {
		d.wantFields(t, name, d.Components.Schemas[name], reflect.TypeOf(value))
	}
}

func TestRealRepliesAreAsDescribed(t *testing.T) {
	folder := t.TempDir()
	writeTrace(t, folder, "past", "walker", end)
	s, w := serveWalker(t, Config{}, folder)
	s.images.add("walker", "digest", []byte("a frame"))
	d := s.description()
	for _, schema := range d.Components.Schemas { // clients must ignore other fields, but we send none
		if schema.Properties != nil {
			schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
	}
	routes, untried := http.NewServeMux(), d.operations()
	for pattern, handler := range s.routes() {
		routes.Handle(pattern, handler)
	}
	try := func(path, body string, status int, text string) response {
		t.Helper()
		got := s.ask(path, body)
		got.want(t, status, text)
		request, _ := http.NewRequestWithContext(t.Context(), map[bool]string{true: http.MethodPost}[body != ""], path, nil)
		_, pattern := routes.Handler(request)
		pattern = strings.TrimSuffix(pattern, "{$}")
		delete(untried, pattern)
		described := d.operations()[pattern].Responses[strconv.Itoa(got.status)]
		if described.Ref != "" {
			described = d.Components.Responses[strings.TrimPrefix(described.Ref, "#/$defs/")]
		}
		kind, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
		if content, found := described.Content[kind]; !found {
			t.Errorf("%s: %d as %s is not described", pattern, got.status, kind)
		} else if kind == "application/json" {
			schema, err := (&jsonschema.Schema{AllOf: []*jsonschema.Schema{content.Schema}, Defs: d.Components.Schemas}).Resolve(nil)
			testkit.Must(t, err)
			if err := schema.Validate(decoded[any](t, got)); err != nil {
				t.Errorf("%s: %v, in %s", pattern, err, got.body)
			}
		}
		return got
	}

	token := decoded[robot](t, try("/api/robots/walker", "", http.StatusOK, `"live":true`)).Token
	start := `{"command":"start","token":"` + token + `"}`
	run := decoded[startAnswer](t, try(commands, start, http.StatusOK, `"ok":true`)).Run
	try(walkerOutcomes+run+"?wait="+strconv.Itoa(int(patience/time.Second)), "", http.StatusOK, `"outcome":"completed"`)
	if w.steps.Load() != walk {
		t.Errorf("it was done after %d steps", w.steps.Load())
	}
	if again := try(commands, start, http.StatusOK, `"ok":false`); strings.Contains(again.body, run) {
		t.Errorf("a refused start was told of a run: %s", again.body)
	}
	try(walkerOutcomes+run+"?wait=3601", "", http.StatusBadRequest, "0 to 3600")
	try(walkerOutcomes+"null", "", http.StatusNotFound, "no such run")
	try("/api/robots/other/outcomes/"+run, "", http.StatusNotFound, "no such robot")
	try("/api/robots/other", "", http.StatusNotFound, "no such robot")
	try(commands, "{", http.StatusBadRequest, "no command")
	try(commands, stopBody, http.StatusOK, `"ok":true`)
	try("/api/stop", stopBody, http.StatusOK, `"ok":true`)
	try("/api/robots", "", http.StatusOK, `"stop_confirmed":true`)
	try("/api/robots/walker/dismiss", "{}", http.StatusOK, `"ok":false`)
	try("/api/robots/walker/images/digest", "", http.StatusOK, "a frame")
	try("/api/robots/walker/images/other", "", http.StatusNotFound, "not kept")
	try("/api/runs", "", http.StatusOK, "goal_reached")
	try("/api/runs/past", "", http.StatusOK, "goal_reached")
	try("/api/openapi.yaml", "", http.StatusOK, "openapi: 3.1")
	try("/api/stream", "", http.StatusBadRequest, "")
	try("/metrics", "", http.StatusOK, "s1edge_")
	try("/healthz", "", http.StatusOK, `"ok":true`)
	try("/", "", http.StatusOK, "<title>")
	try("/main.js", "", http.StatusOK, "import")
	for pattern := range untried {
		t.Errorf("no reply of %s was checked", pattern)
	}
}
