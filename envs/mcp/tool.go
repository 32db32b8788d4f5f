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
	// The SDK does not keep their order, so the required come first.
	for _, name := range slices.Concat(root.Required, slices.Sorted(maps.Keys(root.Properties))) {
		if slices.ContainsFunc(a.Params, func(p action.Param) bool { return p.Name == name }) {
			continue
		}
		property, err := input.flatten(root.Properties[name], 0)
		var param action.Param
		if err == nil {
			param, err = property.param()
		}
		if err = cmp.Or(err, outside.CheckName("p"+name)); err != nil {
			return a, fmt.Errorf("parameter %q %w", name, err)
		}
		if param.Name, param.Optional = name, !slices.Contains(root.Required, name); param.Optional {
			param.Default = property.Default
		}
		a.Params, space.Types[a.Name+" "+name] = append(a.Params, param), property.convert
	}
	return a, nil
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
