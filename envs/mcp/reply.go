package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/jsonlimit"
)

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
