package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/envs/outside"
	"s1edge/runtime/jsonlimit"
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
			Transport:     limitedTransport{s.target.Headers, &s.limitErr},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if s.target.URL == "" {
		if s.child, err = s.target.Command.Start(); err != nil {
			return err
		}
		// The pipes outlive the session, which the SDK ends at the first rubbish.
		transport = &sdk.IOTransport{Reader: jsonlimit.Reader(io.NopCloser(s.child.Out)), Writer: input{s.child}, MaxLineLength: outside.MaxMessage}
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

// limitedTransport adds our headers, and caps each response.
type limitedTransport struct {
	headers  http.Header
	limitErr *atomic.Pointer[error]
}

// A watchedBody keeps the error of a limit, which the SDK drops from a stream of events.
type watchedBody struct {
	io.ReadCloser
	limitErr *atomic.Pointer[error]
}

func (b watchedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		b.limitErr.Store(new(fmt.Errorf("its message is over the limit of %d MiB", outside.MaxMessage>>20)))
	} else if errors.Is(err, jsonlimit.ErrExceeded) {
		b.limitErr.Store(&err)
	}
	return n, err
}

func (b limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "s1edge")
	maps.Copy(request.Header, b.headers)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = watchedBody{jsonlimit.Reader(http.MaxBytesReader(nil, response.Body, outside.MaxMessage)), b.limitErr}
	}
	return response, err
}

func (s *Server) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("it does not answer: %w", ctx.Err())
	}
	if limitErr := s.limitErr.Swap(nil); limitErr != nil {
		return fmt.Errorf("%w; have it say less", *limitErr)
	}
	if s.child == nil {
		return errors.New(s.target.redact(err.Error()))
	}
	if isRefusal(err) {
		return err
	}
	return s.child.Explain(fmt.Errorf("%w (a server must print nothing but MCP messages)", err))
}

// isRefusal reports whether the server answered with an error, in good order.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*jsonrpc.Error](err)
	return refused
}

// redact takes out what may be a secret. A server that refuses a token often quotes it.
func (t Target) redact(text string) string {
	var secrets []string
	if address, err := url.Parse(t.URL); err == nil {
		secrets = append(secrets, address.RawQuery)
	}
	for _, values := range t.Headers {
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndexByte(value, ' ')+1:]) // less any "Bearer"
		}
	}
	for _, secret := range secrets {
		if len(secret) > 3 { // a shorter one is no secret, and would riddle the text
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return text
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
