// Package mcp makes an environment of an MCP server: its tools are the actions,
// but for observe, reset and stop.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/action"
)

// The tools that are not actions.
const (
	observeTool = "observe"
	resetTool   = "reset"
	stopTool    = "stop"
)

// maxTools ends a list whose pages never do.
const maxTools = 1000

// A Server is a session with an MCP server. It is an outside.Backend.
type Server struct {
	session  *sdk.ClientSession
	target   Target
	child    *outside.Child // nil over HTTP
	tools    []*sdk.Tool
	last     atomic.Pointer[outside.Observation] // for a server with no observe
	stopping pendingStop
	// fallbackStop stops the server without our session, which the SDK ends at the first rubbish.
	fallbackStop func() func(context.Context) error
	limitErr     atomic.Pointer[error] // the limit that a response has passed
}

// Connect opens a session, and lists the tools.
func Connect(ctx context.Context, target Target) (*Server, error) {
	s := &Server{target: target}
	s.forget()
	s.fallbackStop = sync.OnceValue(func() func(context.Context) error { return TakeOver(s.Handover().Plan, s.child) })
	err := s.open(ctx)
	if err == nil {
		err = s.list(ctx)
	}
	if err != nil {
		err = s.explain(ctx, err)
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) list(ctx context.Context) error {
	cursor := ""
	for range maxTools {
		page, err := s.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		if s.tools, cursor = append(s.tools, page.Tools...), page.NextCursor; len(s.tools) > maxTools {
			break
		} else if cursor == "" {
			return nil
		}
	}
	return fmt.Errorf("it lists over %d tools, or pages of them", maxTools)
}

func (s *Server) forget() { s.last.Store(&outside.Observation{Text: "No action has been taken yet."}) }

func (s *Server) has(name string) bool { return s.index(name) >= 0 }

func (s *Server) index(name string) int {
	return slices.IndexFunc(s.tools, func(tool *sdk.Tool) bool { return tool.Name == name })
}

// Fill puts the server's instructions, actions and stop into a space.
func (s *Server) Fill(space *outside.Space) {
	if space.Instructions == "" {
		const longest = 8000
		instructions := s.session.InitializeResult().Instructions
		space.Instructions = strings.ToValidUTF8(instructions[:min(len(instructions), longest)], "")
	}
	space.Stops, space.Types = false, map[string]func(action.Value) (action.Value, bool){}
	for _, tool := range s.tools {
		if tool.Name == stopTool {
			offerStop(tool, space)
		}
		if tool.Name == observeTool || tool.Name == resetTool || tool.Name == stopTool {
			continue
		}
		a, err := compile(tool, space)
		if _, twice := action.Offers(space.Actions).Find(a.Name); twice {
			err = errors.New("the server lists it twice")
		}
		if err != nil {
			space.Unsupported = append(space.Unsupported, outside.Unsupported{Name: tool.Name, Why: err.Error()})
		} else {
			space.Actions = append(space.Actions, a)
		}
	}
}

func (s *Server) call(ctx context.Context, tool string, arguments action.Fields) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if tool != stopTool && tool != observeTool {
		s.stopping.invalidate()
	}
	result, err := s.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: append(action.Fields{}, arguments...)})
	if err != nil {
		return reply{}, s.explain(ctx, err)
	}
	r, err := replyOf(result)
	if r.failed {
		r.text, r.object = s.target.redact(r.text), []byte(s.target.redact(string(r.object)))
	}
	return r, err
}

// callOrFail calls a tool whose failure is the environment's.
func (s *Server) callOrFail(ctx context.Context, tool string, arguments action.Fields) (reply, error) {
	r, err := s.call(ctx, tool, arguments)
	if err == nil {
		err = r.failure(tool)
	}
	return r, err
}

// Reset implements outside.Backend.
func (s *Server) Reset(ctx context.Context, goal string) (err error) {
	if s.forget(); s.has(resetTool) {
		_, err = s.callOrFail(ctx, resetTool, action.Fields{{Name: "goal", Value: action.Text(goal)}})
	}
	return err
}

// Observe implements outside.Backend.
func (s *Server) Observe(ctx context.Context) (seen outside.Observation, err error) {
	if !s.has(observeTool) {
		return *s.last.Load(), nil
	}
	r, err := s.callOrFail(ctx, observeTool, nil)
	if err != nil || r.object == nil {
		return outside.Observation{Text: r.text}, err
	}
	if err := json.Unmarshal(r.object, &seen); err != nil {
		return seen, fmt.Errorf("its observation is not {text, fields, candidates, terminal}: %w", err)
	}
	if seen.Text == "" && len(seen.Fields) == 0 { // it has a shape of its own
		seen.Text = string(r.object)
	}
	return seen, nil
}

// Execute implements outside.Backend.
func (s *Server) Execute(ctx context.Context, call action.Call) (outside.Result, error) {
	// An optional parameter with no value is left out, since its type may not allow null.
	given := slices.DeleteFunc(slices.Clone(call.Params), func(param action.Field) bool { return param.Value.IsNull() })
	if at := s.index(call.Action); at >= 0 {
		given = nest(s.tools[at], given)
	}
	r, err := s.call(ctx, call.Action, given)
	var result outside.Result
	if json.Unmarshal(r.object, &result) != nil { // a tool may return whatever it likes
		result = outside.Result{}
	}
	if result.OK = err == nil && !r.failed; result.Text == "" && len(result.Fields) == 0 {
		result.Text = cmp.Or(r.text, string(r.object))
	}
	if err == nil {
		seen := outside.Observation{Text: fmt.Sprintf("The result of %s: %s", call, result.Text), Fields: result.Fields}
		var offered struct{ Candidates map[string]outside.Candidates }
		if json.Unmarshal(r.object, &offered) == nil {
			seen.Candidates = offered.Candidates
		}
		s.last.Store(&seen)
	}
	return result, err
}
