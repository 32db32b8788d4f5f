package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
)

// Kind names the protocol in a handover.
const Kind = "mcp"

// A Target is a server to start, or one to reach over streamable HTTP.
type Target struct {
	Command outside.Command `json:"-"`
	URL     string
	Headers http.Header // sent to that URL only
	Version string      // ours
}

// IsURL reports whether text is a server's URL, and not a command.
func IsURL(text string) bool {
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

func (s *Server) open(ctx context.Context) (err error) {
	var transport sdk.Transport = &sdk.StreamableClientTransport{
		Endpoint: s.target.URL, MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: outside.MaxMessage,
		HTTPClient: &http.Client{
			Transport:     bounded{s.target.Headers},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if s.target.URL == "" {
		if s.child, err = s.target.Command.Start(); err != nil {
			return err
		}
		// The pipes outlive the session, which the SDK ends at the first rubbish.
		transport = &sdk.IOTransport{Reader: io.NopCloser(s.child.Out), Writer: input{s.child}, MaxLineLength: outside.MaxMessage}
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "s1edge", Version: s.target.Version}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	s.session, err = client.Connect(ctx, transport, nil)
	return err
}

// input gives each write to the child a deadline.
type input struct{ child *outside.Child }

func (i input) Write(line []byte) (int, error) {
	return len(line), i.child.Send(context.Background(), []byte(strings.TrimSuffix(string(line), "\n")))
}

func (input) Close() error { return nil }

// bounded adds our headers, and caps each response.
type bounded struct{ headers http.Header }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "s1edge")
	for name, values := range b.headers {
		request.Header[name] = values
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, outside.MaxMessage)
	}
	return response, err
}

func (s *Server) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("it does not answer: %w", ctx.Err())
	}
	if s.child != nil {
		return s.child.Explain(fmt.Errorf("%w (a server must print nothing but MCP messages)", err))
	}
	// A URL may hold a secret.
	if address, parseErr := url.Parse(s.target.URL); parseErr == nil && address.RawQuery != "" {
		return errors.New(strings.ReplaceAll(err.Error(), address.RawQuery, "…"))
	}
	return err
}

// Close ends the session, and the server if we started it.
func (s *Server) Close() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		if s.session != nil {
			_ = s.session.Close() // there is nothing more to ask of it
		}
	}()
	if s.child != nil {
		s.child.Close()
	}
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
}

// A handover is the server's address, or else the very line that calls its stop.
type handover struct {
	Target
	Request json.RawMessage
}

const sentinelCall = "s1edge-sentinel"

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
	plan, _ := json.Marshal(handover{s.target, fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":%s}`, sentinelCall, params)})
	return outside.Handover{Kind: Kind, Plan: plan, Child: s.child}
}

// TakeOver is an outside.Takeover. Over HTTP it opens a session of its own.
func TakeOver(plan json.RawMessage, child *outside.Child) func(context.Context) error {
	var given handover
	if err := json.Unmarshal(plan, &given); err != nil {
		return func(context.Context) error { return err }
	}
	if child != nil {
		return child.StopByLine(given.Request, judgeStop)
	}
	return func(ctx context.Context) error {
		s := &Server{target: given.Target}
		if err := s.open(ctx); err != nil {
			return s.explain(ctx, err)
		}
		return s.Stop(ctx) // the session ends with the sentinel
	}
}

func judgeStop(line []byte) (isReply bool, failure error) {
	var response struct {
		ID     string
		Result *struct {
			IsError           bool
			StructuredContent struct{ OK *bool }
		}
	}
	_ = json.Unmarshal(line, &response) // the id of any other reply is a number, and is left empty
	if result := response.Result; result == nil || result.IsError || result.StructuredContent.OK != nil && !*result.StructuredContent.OK {
		failure = fmt.Errorf("its stop tool failed: %.200s", line)
	}
	return response.ID == sentinelCall, failure
}
