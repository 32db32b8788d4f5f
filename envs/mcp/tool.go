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
