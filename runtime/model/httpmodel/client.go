// Package httpmodel asks a System One server over HTTP: TypeSafe, OpenRouter,
// or any compatible URL.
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
	body, err := model.EncodeRequest(c.endpoint.name, request)
	if err != nil {
		return model.Reply{}, err
	}
	received, err := c.sendWithRetries(ctx, body)
	if err != nil {
		return model.Reply{}, fmt.Errorf("%s: %w", c.Name(), err)
	}
	reply, err := model.DecodeReply(received.body)
	if err != nil {
		return model.Reply{}, fmt.Errorf("%s: %w", c.Name(), received.blame(c.errorRedactor.hideIn(err)))
	}
	reply.RequestID = cmp.Or(received.requestID, reply.RequestID)
	return reply, nil
}

// Post sends an encoded request and returns the body of the 200 response, with
// any echo of the key blanked. It retries passing failures within ctx's deadline.
//
// If the deadline passes while the server is silent, the error wraps
// [context.DeadlineExceeded]. If the server's last word was an error status,
// it wraps a [*model.StatusError].
func (c *Client) Post(ctx context.Context, body []byte) ([]byte, error) {
	received, err := c.sendWithRetries(ctx, body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name(), err)
	}
	return received.body, nil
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
func (c *Client) send(ctx context.Context, body []byte) (response, *failure) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.url.String(), bytes.NewReader(body))
	if err != nil {
		return response{}, &failure{cause: c.errorRedactor.hideIn(withoutURL(err))}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", userAgent)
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
		return response{}, c.statusFailure(answer, content, received.requestID)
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
	if id := c.errorRedactor.hide(header.Get("X-Typesafe-Request-Id")); len(id) <= 100 && headerToken.MatchString(id) {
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
	body, err := model.EncodeRequest(c.endpoint.name, model.LoadRequest())
	if err != nil {
		return err
	}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: delivered})
	if _, failed := c.send(ctx, body); failed != nil {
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
