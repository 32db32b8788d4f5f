// Package mqttmodel asks a model through an MQTT broker. A bridge on the other
// side holds the key, so that no robot has to.
package mqttmodel

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode"

	"s1edge/runtime/broker"
	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/model"
)

// A Client is a [model.Model] behind a broker. It is safe for concurrent use.
type Client struct {
	broker      *broker.Client
	robot, name string

	mu      sync.Mutex
	waiting map[string]waiter // by the request's ID
}

// A waiter is a request that has had no answer yet.
type waiter struct {
	replies   chan<- Reply
	delivered func() // nil unless it is a load
}

// New returns a client that asks on behalf of a robot. An empty name leaves the
// choice of model to the bridge. The client connects in the background, on a
// connection of its own, so that no large request stands in front of a stop.
func New(config broker.Config, robot, name string) (*Client, error) {
	if robot == "" || strings.ContainsAny(robot, "/+#") || strings.ContainsFunc(robot, unicode.IsControl) {
		return nil, fmt.Errorf("the robot's name, %q, cannot be part of a topic; use letters, digits, - and _", robot)
	}
	c := &Client{robot: robot, name: cmp.Or(name, DefaultModel), waiting: map[string]waiter{}}
	var err error
	c.broker, err = broker.Connect(config, broker.Session{
		Role:          "model",
		Subscriptions: map[string]func(broker.Message){broker.ModelReply.Of(robot): c.receive},
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Name returns the model's name and the broker's URL, less any user.
func (c *Client) Name() string {
	if c.name == DefaultModel {
		return "the bridge's model at " + c.broker.Address()
	}
	return c.name + " at " + c.broker.Address()
}

// Close disconnects from the broker.
func (c *Client) Close() { c.broker.Close() }

// Ask implements [model.Model]. It waits for a connection, and then sends the
// request once: a second copy could be paid for twice.
//
// If the deadline passes, the error wraps [context.DeadlineExceeded], and
// [broker.ErrOffline] too if that is why. A refusal wraps a [*BridgeError].
func (c *Client) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	body, err := model.EncodeRequest(c.name, request)
	if err != nil {
		return model.Reply{}, err
	}
	wire := Request{Body: body}
	for _, image := range request.Images {
		wire.Images = append(wire.Images, Image(image))
	}
	body, err = c.exchange(ctx, wire, nil)
	reply, invalid := model.DecodeReply(body)
	if err = cmp.Or(err, invalid); err != nil {
		return reply, fmt.Errorf("%s: %w", c.Name(), err)
	}
	return reply, nil
}

// Load implements [model.Loader]. The bridge says that it has the request, which
// tells a model that is loading from a bridge that is not there.
func (c *Client) Load(ctx context.Context, delivered func()) error {
	body, err := model.EncodeRequest(c.name, model.LoadRequest())
	if err == nil {
		_, err = c.exchange(ctx, Request{Body: body}, delivered)
	}
	return err
}

func (c *Client) exchange(ctx context.Context, request Request, delivered func()) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, LongestDeadline)
	defer cancel()
	id := rand.Text() // unguessable, so that only a reader of the request can answer it
	replies := make(chan Reply, 1)
	c.mu.Lock()
	c.waiting[id] = waiter{replies, delivered}
	c.mu.Unlock()
	defer c.forget(id)

	request.ID, request.Load = id, delivered != nil
	if err := c.send(ctx, request); err != nil {
		return nil, cmp.Or(c.unanswered(ctx), err)
	}
	select {
	case reply := <-replies:
		if reply.Error != nil {
			return nil, reply.Error
		}
		// Checked every time, since old and new bridges may share the load.
		if reply.Images != len(request.Images) {
			return reply.Body, errors.New("the bridge dropped the images, so the model answered blind; upgrade every `s1edge bridge` on this broker")
		}
		return reply.Body, nil
	case <-ctx.Done():
		return nil, c.unanswered(ctx)
	}
}

func (c *Client) send(ctx context.Context, request Request) error {
	if err := c.broker.Await(ctx); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	request.DeadlineMS = new(time.Until(deadline).Milliseconds())
	payload, err := json.Marshal(request)
	if err != nil {
		return err
	}
	if len(payload) > MaxPayload && len(request.Images) > 0 {
		return fmt.Errorf("with its images as base64 the request is %d KiB, over a bridge's limit of %d; lower their max_size, or ask the model over HTTP", len(payload)>>10, MaxPayload>>10)
	} else if len(payload) > MaxPayload {
		return fmt.Errorf("the request is over the limit of %d MiB; shorten the instructions, facts and descriptions", MaxPayload>>20)
	}
	return c.broker.Publish(ctx, broker.Message{Topic: broker.ModelRequest.Of(c.robot), Payload: payload})
}

// unanswered is the error for a context that has ended, and otherwise nil.
func (c *Client) unanswered(ctx context.Context) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	if offline := c.broker.Await(ctx); offline != nil {
		return fmt.Errorf("no answer in time (%w): %w", ctx.Err(), offline)
	}
	return fmt.Errorf("no answer in time (%w); check that `s1edge bridge` is running on this broker, "+
		"and that the broker's ACL lets this robot write %s and read %s, or raise model.deadline or --deadline",
		ctx.Err(), broker.ModelRequest.Of(c.robot), broker.ModelReply.Of(c.robot))
}

func (c *Client) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.waiting, id)
}

// receive passes on the first sound reply to a request that is waiting.
func (c *Client) receive(message broker.Message) {
	if message.Retained {
		return
	}
	excess := jsonlimit.Check(message.Payload)
	if len(message.Payload) > MaxPayload {
		excess = fmt.Errorf("over the limit of %d MiB", MaxPayload>>20)
	}
	var reply Reply
	if excess == nil && json.Unmarshal(message.Payload, &reply) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.waiting {
		if excess != nil && bytes.Contains(message.Payload, []byte(id)) { // it is not decoded, but an ID is unmistakable
			reply = Reply{ID: id, Error: &BridgeError{http.StatusBadGateway, "its reply is " + excess.Error() + "; check the bridge and its model"}}
		}
	}
	asker, waiting := c.waiting[reply.ID]
	if asker.delivered != nil {
		asker.delivered()
	}
	if waiting && (reply.Error != nil || reply.Body != nil && string(reply.Body) != "null") {
		delete(c.waiting, reply.ID)
		asker.replies <- reply
	}
}

// Warm waits for the connection.
func (c *Client) Warm(ctx context.Context) { _ = c.broker.Await(ctx) } // if there is none, the first decision says why
