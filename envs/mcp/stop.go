package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/stop"
)

// offerStop takes a tool as the fail-safe, unless it could not be called as one.
func offerStop(tool *sdk.Tool, space *outside.Space) {
	_, input, _ := inputOf(tool) // a schema that cannot be read requires nothing that we know of
	if space.Stops = len(input.Required) == 0; !space.Stops {
		why := fmt.Sprintf("it requires %q, and the fail-safe is called with no arguments", input.Required[0])
		space.Unsupported = append(space.Unsupported, outside.Unsupported{Name: tool.Name, Why: why})
	}
}

// Stop implements outside.Backend. It gets through even if the session is broken.
func (s *Server) Stop(ctx context.Context) error { return s.stopping.await(ctx, s.sendStop) }

func (s *Server) sendStop(ctx context.Context) error {
	r, err := s.call(ctx, stopTool, nil)
	switch {
	case err == nil:
		return r.failure(stopTool)
	case ctx.Err() != nil:
		return outside.ErrStopUnanswered
	case isRefusal(err):
		return err
	}
	return s.fallbackStop()(ctx)
}

// A handover is the server's address, or else the very line that calls its stop.
type handover struct {
	Target
	Request json.RawMessage
}

const stopCallID = "s1edge-stop"

// Handover is for the sentinel. Over stdio it carries on our session, which the
// SDK cannot join, so its one request is written out here.
func (s *Server) Handover() outside.Handover {
	call := &sdk.CallToolParams{Name: stopTool, Arguments: struct{}{}}
	const withoutHandshake = "2026-07-28" // from this version on, each request says who asks
	if version := s.session.InitializeResult().ProtocolVersion; version >= withoutHandshake {
		call.Meta = sdk.Meta{
			sdk.MetaKeyProtocolVersion:    version,
			sdk.MetaKeyClientInfo:         &sdk.Implementation{Name: "s1edge", Version: s.target.Version},
			sdk.MetaKeyClientCapabilities: struct{}{},
		}
	}
	params, _ := json.Marshal(call) // strings always encode
	plan, _ := json.Marshal(handover{s.target, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":%s}`, stopCallID, params)})
	return outside.Handover{Kind: Kind, Plan: plan, Child: s.child}
}

// TakeOver is an outside.Takeover. Over HTTP it opens a session of its own.
func TakeOver(plan json.RawMessage, child *outside.Child) func(context.Context) error {
	var given handover
	if err := json.Unmarshal(plan, &given); err != nil {
		return func(context.Context) error { return err }
	}
	if child != nil {
		return child.StopByLine(given.Request, parseStopReply)
	}
	var stopping pendingStop
	return func(ctx context.Context) error { return stopping.await(ctx, given.stopInNewSession) }
}

func (t Target) stopInNewSession(ctx context.Context) error {
	s := &Server{target: t}
	if err := s.open(ctx); err != nil {
		return s.explain(ctx, err)
	}
	_, err := s.callOrFail(ctx, stopTool, nil)
	go s.Close() // the stop's report does not wait for the session to close
	return err
}

// A pendingStop lets a stop outlast the attempt that sent it. The SDK would
// tell the server to cancel it, half done, at each attempt's deadline.
type pendingStop struct{ answer atomic.Pointer[chan error] }

func (p *pendingStop) await(ctx context.Context, send func(context.Context) error) error {
	answer := p.answer.Load()
	if answer == nil {
		answer = new(make(chan error, 1))
		p.answer.Store(answer)
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stop.Patience)
			defer cancel()
			*answer <- send(ctx)
		}()
	}
	select {
	case err := <-*answer:
		p.answer.CompareAndSwap(answer, nil)
		return err
	case <-ctx.Done():
		return outside.ErrStopUnanswered
	}
}

// invalidate keeps an old stop's answer from vouching for what is done after it.
func (p *pendingStop) invalidate() { p.answer.Store(nil) }

func parseStopReply(line []byte) (isReply bool, failure error) {
	var response struct {
		ID     any
		Result json.RawMessage
	}
	if json.Unmarshal(line, &response) != nil || response.ID != stopCallID {
		return false, nil
	}
	var result *sdk.CallToolResult
	if json.Unmarshal(response.Result, &result) != nil || result == nil {
		return true, fmt.Errorf("its stop tool failed: %.200s", line)
	}
	r, err := replyOf(result)
	return true, cmp.Or(err, r.failure(stopTool))
}
