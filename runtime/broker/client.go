package broker

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	mathrand "math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	paho "github.com/eclipse/paho.mqtt.golang"
	"golang.org/x/sync/semaphore"
)

const (
	// A frozen broker is noticed within keepAlive, half as much again, and answerTimeout.
	keepAlive     = 2 * time.Second
	answerTimeout = 2 * time.Second
	// Reconnects start quick, and stay frequent enough that a stop can get through.
	firstRetry, lastRetry = 100 * time.Millisecond, 2 * time.Second
	// disconnectMS is how long Close waits to disconnect; without that the will is published.
	disconnectMS = 500
)

// ErrOffline means that there is no connection. Nothing is kept for later.
var ErrOffline = errors.New("not connected")

var (
	errLost   = errors.New("the connection was lost")
	errClosed = fmt.Errorf("%w: the client is closed", ErrOffline)
)

// ownAddress differs on every attempt, and would make each failure seem new.
var ownAddress = regexp.MustCompile(`\S+:\d+->`)

// A Message is one MQTT publication.
type Message struct {
	Topic    string
	Payload  []byte
	Retained bool
}

// A Session is what a client does on its connection.
type Session struct {
	Role string   // part of the client's ID, for the broker's log
	Will *Message // the broker publishes it if the connection is lost
	// Subscriptions has a handler for each filter. Handlers run one at a time,
	// in the order of arrival, so none may block.
	Subscriptions map[string]func(Message)
	Optional      []string // those of the filters that the broker may refuse
	// Changed, if set, is told nil once connected and subscribed, and otherwise
	// why not, each time that this changes. It must not block.
	Changed func(error)
	// Abrupt has the kernel drop what it has not sent when a connection ends. It would
	// otherwise go on trying, and deliver a command when the network comes back.
	Abrupt bool
}

// A Client stays connected until it is closed. All of its traffic is QoS 0: a
// message that is delivered late is worse to a robot than one that is lost, and
// only the peer's own answer proves delivery anyway.
type Client struct {
	access  Access
	tls     *tls.Config
	session Session
	id      string
	cancel  context.CancelFunc
	ended   chan struct{}

	mu      sync.Mutex
	live    *connection // nil while offline
	why     error
	changed chan struct{}
}

type connection struct {
	client  paho.Client
	writing *semaphore.Weighted
	alive   context.Context // done once the connection has ended
}

// Connect returns a client that connects in the background. It fails only on a bad Config.
func Connect(config Config, session Session) (*Client, error) {
	access, err := config.Read()
	if err != nil {
		return nil, err
	}
	return access.Connect(session)
}

// Connect is the function of that name, and reads no file.
func (a Access) Connect(session Session) (*Client, error) {
	secure, err := a.tls()
	if err != nil {
		return nil, err
	}
	c := &Client{
		access: a, tls: secure, session: session, ended: make(chan struct{}), changed: make(chan struct{}),
		// Random, so that no client can push another off; and kept, so that a
		// reconnect ends the old session, whose will would otherwise come late.
		id:  "s1edge-" + session.Role + "-" + strings.ToLower(rand.Text()[:12]),
		why: fmt.Errorf("%w to %s yet", ErrOffline, a.Address),
	}
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(context.Background())
	go c.stayConnected(ctx)
	return c, nil
}

// Address is the broker's URL, with no user in it.
func (c *Client) Address() string { return c.access.Address }

func (c *Client) stayConnected(ctx context.Context) {
	defer close(c.ended)
	defer c.set(nil, errClosed)
	for retry := firstRetry; ctx.Err() == nil; retry = min(2*retry, lastRetry) {
		began := time.Now()
		err := c.serve(ctx)
		if ctx.Err() == nil {
			c.set(nil, c.offline(err))
		}
		if time.Since(began) > 2*lastRetry {
			retry = firstRetry
		}
		select {
		case <-time.After(retry/2 + mathrand.N(retry/2)): // spread out, so that a fleet does not return as one
		case <-ctx.Done():
		}
	}
}

// serve lasts for one connection. Each has a library client of its own, so
// nothing that was left unsent can turn up on the next.
func (c *Client) serve(ctx context.Context) error {
	lost := make(chan error, 1)
	options := paho.NewClientOptions().AddBroker(c.access.Address).SetClientID(c.id).SetProtocolVersion(4).
		SetUsername(c.access.Username).SetPassword(c.access.Password).SetTLSConfig(c.tls).
		SetAutoReconnect(false).SetKeepAlive(keepAlive).SetPingTimeout(answerTimeout).SetWriteTimeout(answerTimeout).
		SetCustomOpenConnectionFn(c.dial).SetConnectTimeout(2 * answerTimeout).
		SetLogger(slog.New(slog.DiscardHandler)). // by default it formats several lines a message, for nobody
		SetConnectionLostHandler(func(_ paho.Client, err error) { lost <- err })
	if will := c.session.Will; will != nil {
		options.SetBinaryWill(will.Topic, will.Payload, 0, will.Retained)
	}
	live := paho.NewClient(options)
	if connecting := live.Connect(); await(ctx, nil, connecting) != nil {
		go func() { connecting.Wait(); live.Disconnect(disconnectMS) }() // in case it gets through after all
		return cmp.Or(ctx.Err(), connecting.Error(), context.DeadlineExceeded)
	}
	defer live.Disconnect(disconnectMS)
	if err := c.subscribe(ctx, live); err != nil {
		return err
	}
	alive, end := context.WithCancel(ctx)
	defer end()
	c.set(&connection{client: live, writing: semaphore.NewWeighted(1), alive: alive}, nil)
	select {
	case err := <-lost:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Client) subscribe(ctx context.Context, live paho.Client) error {
	const refused = 0x80
	for filter, handle := range c.session.Subscriptions {
		token := live.Subscribe(filter, 0, func(_ paho.Client, m paho.Message) { handle(Message{m.Topic(), m.Payload(), m.Retained()}) })
		if err := await(ctx, nil, token); err != nil {
			return err
		}
		if answer, ok := token.(*paho.SubscribeToken); ok && !slices.Contains(c.session.Optional, filter) && slices.Contains(slices.Collect(maps.Values(answer.Result())), refused) {
			return fmt.Errorf("it refused the subscription to %s", filter)
		}
	}
	return nil
}

// await stands in for the library's Wait, which has no end.
func await(ctx context.Context, lost <-chan struct{}, token paho.Token) error {
	select {
	case <-token.Done():
		return token.Error()
	case <-lost:
		return errLost
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(3 * answerTimeout):
		return errors.New("it does not answer")
	}
}

func (c *Client) offline(cause error) error {
	return fmt.Errorf("%w to %s: %s", ErrOffline, c.access.Address, explain(cause, c.tls != nil))
}

func explain(err error, overTLS bool) string {
	text := ownAddress.ReplaceAllString(err.Error(), "")
	switch lower := strings.ToLower(text); {
	case strings.Contains(lower, "socks connect"):
		return text + "; check the proxy that ALL_PROXY or all_proxy names, or add the broker's host to NO_PROXY"
	case strings.Contains(lower, "not authorized"), strings.Contains(lower, "bad user"):
		return text + "; check the user, the password and the broker's ACL"
	case strings.Contains(lower, "certificate"), strings.Contains(lower, "tls:"):
		return text + "; check the CA, the client certificate, the host's name and this board's clock"
	case overTLS: // a broker that refuses a certificate may just hang up
		return text + "; check the URL, the network, that the broker is running, and the client certificate if it wants one"
	default:
		return text + "; check the URL, the network and that the broker is running"
	}
}

func (c *Client) set(live *connection, why error) {
	c.mu.Lock()
	news := why == nil || c.why == nil || c.why.Error() != why.Error()
	c.live, c.why = live, why
	close(c.changed)
	c.changed = make(chan struct{})
	c.mu.Unlock()
	if news && !errors.Is(why, errClosed) && c.session.Changed != nil {
		c.session.Changed(why)
	}
}

func (c *Client) state() (*connection, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.live, c.changed, c.why
}

// Await returns nil once the client is connected and subscribed. If ctx is done
// first, or the client is closed, it returns why not, as an ErrOffline.
func (c *Client) Await(ctx context.Context) error {
	for {
		_, changed, why := c.state()
		if why == nil || ctx.Err() != nil || errors.Is(why, errClosed) {
			return why
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Publish sends a message now, or fails. On a broker that has stopped reading
// it blocks until ctx is done, and for a few seconds at most.
func (c *Client) Publish(ctx context.Context, m Message) error {
	return c.write(ctx, func(live paho.Client) paho.Token { return live.Publish(m.Topic, 0, m.Retained, m.Payload) })
}

// Unsubscribe ends the session's subscriptions on the present connection, so
// that a client about to close can still publish while it is sent nothing new.
func (c *Client) Unsubscribe(ctx context.Context) error {
	if len(c.session.Subscriptions) == 0 {
		return nil
	}
	return c.write(ctx, func(live paho.Client) paho.Token {
		return live.Unsubscribe(slices.Collect(maps.Keys(c.session.Subscriptions))...)
	})
}

// write keeps to ctx, which the library's own calls do not. Writers take turns,
// so one that gives up in line sends nothing, and none overtakes another.
func (c *Client) write(ctx context.Context, start func(paho.Client) paho.Token) error {
	live, changed, why := c.state()
	if err := cmp.Or(why, ctx.Err()); err != nil {
		return err
	}
	queued, leave := context.WithCancel(ctx)
	defer leave()
	defer context.AfterFunc(live.alive, leave)()
	if live.writing.Acquire(queued, 1) != nil {
		return cmp.Or(ctx.Err(), c.offline(errLost))
	}
	written := make(chan error, 1)
	go func() {
		written <- await(context.WithoutCancel(ctx), changed, start(live.client))
		live.writing.Release(1)
	}()
	select {
	case err := <-written:
		if err != nil {
			return c.offline(err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close disconnects in good order, so the will is not published.
func (c *Client) Close() {
	c.cancel()
	<-c.ended
}
