package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
)

// compile makes an action of a tool, or says why a model that only picks cannot use it.
func compile(tool *sdk.Tool, space *outside.Space) (action.Action, error) {
	a := action.Action{Name: tool.Name, Description: outside.Brief(strings.TrimSpace(cmp.Or(tool.Description, tool.Title)))}
	a.Risk, a.Why = tierOf(tool)
	if err := outside.CheckName(tool.Name); err != nil {
		return a, err
	}
	input, root, err := inputOf(tool)
	if err != nil {
		return a, fmt.Errorf("its input %w", err)
	}
	err = input.addParams(&a, space, root, "")
	return a, err
}

// addParams makes a parameter of each property, and of each member of an object among them, as OBJECT.MEMBER.
func (d *document) addParams(a *action.Action, space *outside.Space, object schema, prefix string) error {
	// The SDK does not keep their order, so the required come first.
	done := map[string]bool{}
	for _, key := range slices.Concat(object.Required, slices.Sorted(maps.Keys(object.Properties))) {
		if done[key] {
			continue
		}
		done[key] = true
		name, required := prefix+key, slices.Contains(object.Required, key)
		property, err := d.flatten(object.Properties[key], 0)
		if err == nil && prefix == "" && !required && property.holdsOptions() && !object.hasDottedName() {
			if err := d.addParams(a, space, property, name+"."); err != nil {
				return err
			}
			continue
		}
		var param action.Param
		if err == nil {
			param, err = property.param()
		}
		if err = cmp.Or(err, outside.CheckName("p"+name)); err != nil {
			return fmt.Errorf("parameter %q %w", name, err)
		}
		if param.Name, param.Optional = name, !required; param.Optional {
			param.Default = property.Default
		}
		a.Params, space.Types[a.Name+" "+name] = append(a.Params, param), property.convert
	}
	return nil
}

// holdsOptions reports whether s is an object that lists its members, and requires none.
func (s schema) holdsOptions() bool {
	return s.kind() == "object" && len(s.options)+len(s.Required)+len(s.Candidates) == 0 && (len(s.Properties) > 0 || s.Others == action.Flag(false))
}

func (s schema) hasDottedName() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.Properties)), func(name string) bool { return strings.Contains(name, ".") })
}

// nest puts the members of objects back into them.
func nest(tool *sdk.Tool, given action.Fields) (arguments action.Fields) {
	if _, root, _ := inputOf(tool); root.hasDottedName() { // it has been read before
		return given
	}
	objects := map[string]action.Fields{}
	for _, field := range given {
		if object, member, nested := strings.Cut(field.Name, "."); nested {
			objects[object] = append(objects[object], action.Field{Name: member, Value: field.Value})
		} else {
			arguments = append(arguments, field)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		arguments = append(arguments, action.Field{Name: name, Value: objects[name].Object()})
	}
	return arguments
}

func inputOf(tool *sdk.Tool) (*document, schema, error) {
	input := &document{root: tool.InputSchema}
	text, _ := json.Marshal(tool.InputSchema) // it was decoded from JSON
	root, err := input.flatten(text, 0)
	return input, root, err
}

func tierOf(tool *sdk.Tool) (action.Risk, string) {
	hints := cmp.Or(tool.Annotations, &sdk.ToolAnnotations{})
	switch said, hasRisk := tool.Meta["risk"]; {
	case said == "read" || said == "write" || said == "destructive":
		return action.Risk(fmt.Sprint(said)), "its _meta.risk says so"
	case hasRisk:
		return action.Destructive, "its _meta.risk is no tier, and what is unknown is unsafe"
	case hints.ReadOnlyHint:
		return action.Read, "it has readOnlyHint"
	case hints.DestructiveHint == nil:
		return action.Destructive, "it has neither readOnlyHint nor destructiveHint, which MCP takes as destructive"
	case *hints.DestructiveHint:
		return action.Destructive, "it has destructiveHint"
	default:
		return action.Write, "its destructiveHint is false"
	}
}

// A reply is a tool's result: its text, and its JSON object if it has one.
type reply struct {
	text   string
	object []byte
	failed bool // it has isError, or says "ok": false
}

func replyOf(result *sdk.CallToolResult) (reply, error) {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	r := reply{text: strings.TrimSpace(strings.Join(texts, "\n"))}
	// Some SDKs wrap whatever a tool returns as {"result": …}, with the thing itself as text.
	structured, _ := result.StructuredContent.(map[string]any)
	if inner, wrapped := structured["result"]; wrapped && len(structured) == 1 {
		structured, _ = inner.(map[string]any)
	}
	if structured != nil {
		r.object, _ = json.Marshal(structured) // it was decoded from JSON
	} else if strings.HasPrefix(r.text, "{") && json.Valid([]byte(r.text)) {
		r.object = []byte(r.text)
		if err := jsonlimit.Check(r.object); err != nil { // as text, it has not been measured
			return reply{}, fmt.Errorf("the JSON in its reply is %w; have it say less", err)
		}
	}
	var verdict struct{ OK any }
	_ = json.Unmarshal(r.object, &verdict) // without an object there is no verdict
	r.failed = result.IsError || verdict.OK == false
	return r, nil
}

func (r reply) failure(tool string) error {
	if !r.failed {
		return nil
	}
	return fmt.Errorf("its %s tool failed: %s", tool, outside.Brief(cmp.Or(r.text, string(r.object))))
}
