// Package httpmodel asks a System One server over HTTP: TypeSafe, OpenRouter,
// or any compatible URL. It also asks OpenAI's Decisions API.
package httpmodel

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"

	"s1edge/runtime/model"
)

// maxReplyBytes is several times a reply to the most questions and options
// that can be asked.
const maxReplyBytes = 1 << 20

// userAgent is our own, since firewalls turn away the libraries' defaults.
const userAgent = "s1edge"

var errTooLarge = fmt.Errorf("the reply is over the limit of %d MiB; check that the URL is a System One endpoint", maxReplyBytes>>20)

// A Client is a [model.Model] behind a URL. It is safe for concurrent use.
type Client struct {
	endpoint      endpoint
	publicURL     string // with no user, password or query
	http          *http.Client
	errorRedactor redactor
	replyRedactor redactor
	scaling       chan struct{} // holds a token for each image that is being scaled
}

// New returns a client for config, with its key from getenv. It sends nothing.
func New(config Config, getenv func(string) string) (*Client, error) {
	endpoint, err := resolve(config, getenv)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // a bridge asks for many robots at once
	return &Client{
		endpoint:  endpoint,
		publicURL: (&url.URL{Scheme: endpoint.url.Scheme, Host: endpoint.url.Host, Path: endpoint.url.Path}).String(),
		http: &http.Client{
			Transport: transport,
			// A redirect would take the key and the state where nobody chose to send them.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		errorRedactor: newRedactor(endpoint.secrets(), shortestSecretInError),
		replyRedactor: newRedactor(endpoint.secrets(), shortestSecretInReply),
		scaling:       make(chan struct{}, 4),
	}, nil
}

// Name returns the model's name and its URL, less any user, password or query.
func (c *Client) Name() string { return c.endpoint.name + " at " + c.publicURL }

// Model returns the model's name alone, which is the provider's default if none was set.
func (c *Client) Model() string { return c.endpoint.name }

// Close drops the connections that are kept alive between decisions.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Ask implements [model.Model]. It fails as [Client.Post] does, and on a reply
// that does not decode.
func (c *Client) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	parts, err := c.partsOf(request)
	if err != nil {
		return model.Reply{}, err
	}
	received, err := c.exchange(ctx, parts)
	if err != nil {
		return model.Reply{}, err
	}
	reply, err := model.DecodeReply(received.body)
	if err != nil {
		return reply, fmt.Errorf("%s: %w", c.Name(), received.blame(c.errorRedactor.hideIn(err)))
	}
	reply.RequestID = cmp.Or(received.requestID, reply.RequestID)
	return reply, nil
}

func (c *Client) partsOf(request model.Request) (Parts, error) {
	questions, err := request.Questions.MarshalJSON()
	return Parts{c.endpoint.name, request.State.AppendJSON(nil), questions, request.Images}, err
}

// Relay sends a request in the server's dialect, and returns the reply as a System
// One body. It fails as [Client.Post] does, or with an error that wraps [ErrUnfit].
func (c *Client) Relay(ctx context.Context, parts Parts) ([]byte, error) {
	received, err := c.exchange(ctx, parts)
	return received.body, err
}

func (c *Client) exchange(ctx context.Context, parts Parts) (response, error) {
	request, err := c.encode(ctx, parts)
	if err != nil {
		return response{}, fmt.Errorf("%s: %w: %w", c.Name(), ErrUnfit, err)
	}
	received, err := c.sendWithRetries(ctx, request)
	if err != nil {
		return response{}, fmt.Errorf("%s: %w", c.Name(), err)
	}
	if c.endpoint.dialect == OpenAI {
		received.body = fromOpenAI(received.body)
	}
	return received, nil
}

// Post sends an encoded request and returns the body of the 200 response, with
// any echo of the key blanked. It retries passing failures within ctx's deadline.
//
// If the deadline passes while the server is silent, the error wraps
// [context.DeadlineExceeded]. If the server's last word was an error status,
// it wraps a [*model.StatusError].
func (c *Client) Post(ctx context.Context, body []byte) ([]byte, error) {
	received, err := c.sendWithRetries(ctx, outgoing{body: body})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name(), err)
	}
	return received.body, nil
}

// An outgoing request is in its server's dialect.
type outgoing struct {
	body      []byte
	hasImages bool
}

// A response is what one attempt got back, with no secret in it.
type response struct {
	body      []byte
	requestID string
}

// blame adds the request's id, which a provider's support will ask for.
func (r response) blame(err error) error {
	if r.requestID == "" {
		return err
	}
	return fmt.Errorf("%w (request %s)", err, r.requestID)
}

// send makes one attempt.
func (c *Client) send(ctx context.Context, out outgoing) (response, *failure) {
	address := *c.endpoint.url
	if base, usual := strings.CutSuffix(address.Path, openRouterPath); usual && out.hasImages && c.endpoint.dialect == OpenRouter {
		address.Path = base + openRouterImagePath
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(out.body))
	if err != nil {
		return response{}, &failure{cause: c.errorRedactor.hideIn(withoutURL(err))}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", userAgent)
	if out.hasImages && c.endpoint.dialect == Jev {
		request.Header.Set(jevHeader, "true")
	}
	if c.endpoint.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.endpoint.key)
	}

	answer, err := c.http.Do(request)
	if err != nil {
		return response{}, c.connectionFailure(err)
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(io.LimitReader(answer.Body, maxReplyBytes+1))

	received := response{requestID: c.requestID(answer.Header)}
	switch {
	case answer.StatusCode != http.StatusOK: // the status stands, even if its body broke off
		failed := c.statusFailure(answer, content, received.requestID)
		if out.hasImages && answer.StatusCode == http.StatusRequestEntityTooLarge {
			failed.cause = fmt.Errorf("%w, or lower the images' max_size", failed.cause)
		}
		return response{}, failed
	case err != nil:
		return response{}, c.connectionFailure(received.blame(err))
	case len(content) > maxReplyBytes:
		return response{}, &failure{cause: received.blame(errTooLarge)}
	}
	received.body = []byte(c.replyRedactor.hide(string(content)))
	return received, nil
}

// requestID returns the server's name for a request, if that is fit to print.
func (c *Client) requestID(header http.Header) string {
	name := "X-Typesafe-Request-Id"
	if c.endpoint.dialect == OpenAI {
		name = "X-Request-Id"
	}
	if id := c.errorRedactor.hide(header.Get(name)); len(id) <= 100 && headerToken.MatchString(id) {
		return id
	}
	return ""
}

// Load implements [model.Loader]. A provider's models are always loaded, and
// are paid for, so there it only opens the connection.
func (c *Client) Load(ctx context.Context, delivered func()) error {
	if providerAt(c.endpoint.url).host != "" {
		c.Warm(ctx)
		return nil
	}
	parts, _ := c.partsOf(model.LoadRequest()) // its one question encodes
	request, err := c.encode(ctx, parts)
	if err != nil {
		return err
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: delivered})
	if _, failed := c.send(ctx, request); failed != nil {
		return failed.cause
	}
	return nil
}

// Warm opens the connection, so that the first decision does not spend its
// deadline on DNS and TLS. It sends no key, and any reply will do.
func (c *Client) Warm(ctx context.Context) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, c.publicURL, nil)
	if err != nil {
		return
	}
	request.Header.Set("User-Agent", userAgent)
	if answer, err := c.http.Do(request); err == nil { // if not, the first decision says why
		_ = answer.Body.Close()
	}
}
