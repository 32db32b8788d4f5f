package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
)

// maxNameBytes bounds a robot's name and a request's ID, both of which are kept.
const maxNameBytes = 128

// A request is one that can be replied to.
type request struct {
	robot, id string
	deadline  time.Time
	body      json.RawMessage
	images    []model.Image
	load      bool // the robot waits long for it, once it hears that a bridge has it
}

// decode says why a message is to be dropped, if it is.
func decode(message broker.Message, now time.Time) (request, error) {
	robot := broker.RobotOf(message.Topic)
	var wire mqttmodel.Request
	switch {
	case message.Retained:
		return request{}, errors.New("the request was retained, so its age is unknown; publish it without the retain flag")
	case len(robot) > maxNameBytes:
		return request{}, fmt.Errorf("the name is over %d bytes; shorten it", maxNameBytes)
	case len(message.Payload) > mqttmodel.MaxPayload:
		return request{}, fmt.Errorf("the request is over %d MiB; shorten it", mqttmodel.MaxPayload>>20)
	case json.Unmarshal(message.Payload, &wire) != nil || wire.ID == "" || len(wire.ID) > maxNameBytes || wire.DeadlineMS == nil:
		return request{}, fmt.Errorf(`the request is malformed; send JSON with an "id" of up to %d bytes, a whole "deadline_ms" and a "request"`, maxNameBytes)
	case *wire.DeadlineMS <= 0:
		return request{}, errors.New("the request is past its deadline; raise the robot's model.deadline")
	}
	left := time.Duration(min(*wire.DeadlineMS, mqttmodel.LongestDeadline.Milliseconds())) * time.Millisecond
	var images []model.Image
	for _, image := range wire.Images {
		images = append(images, model.Image(image))
	}
	return request{robot: robot, id: wire.ID, deadline: now.Add(left), body: wire.Body, images: images, load: wire.Load}, nil
}

// receive waits for neither the model nor the broker: every robot is in line behind it.
func (b *Bridge) receive(message broker.Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closing {
		return
	}
	now := time.Now()
	request, err := decode(message, now)
	if err != nil {
		b.log.printThrottled(now, "dropped", broker.RobotOf(message.Topic), err.Error())
		return
	}
	if err := b.limiter.admit(request.robot, now); err != nil {
		b.log.printThrottled(now, "refused", request.robot, err.Error())
		select {
		case b.refusals <- request.reply(nil, failure(http.StatusTooManyRequests, err.Error())):
		default:
		}
		return
	}
	b.workers.Go(func() { b.answer(request) })
}

func (b *Bridge) answer(request request) {
	ctx, cancel := context.WithDeadline(b.asking, request.deadline)
	defer cancel()
	if request.load {
		b.send(request.reply(nil, nil))
	}
	response, failed := b.ask(ctx, request.body, request.images)
	b.limiter.release(request.robot) // first, since the reply brings the robot's next request

	switch now := time.Now(); {
	case !now.Before(request.deadline):
		b.log.printThrottled(now, "late", request.robot, "the model did not answer in time; check its server, or raise the robot's model.deadline")
		return
	case failed != nil && b.asking.Err() != nil:
		failed = failure(http.StatusServiceUnavailable, "the bridge was shut down before the model answered; run again")
	case failed != nil:
		b.log.printThrottled(now, "failed", request.robot, failed.Message)
	}
	b.send(request.reply(response, failed))
}

func (r request) reply(response json.RawMessage, failed *mqttmodel.BridgeError) broker.Message {
	reply := mqttmodel.Reply{ID: r.id, Body: response, Error: failed}
	if response != nil {
		reply.Images = len(r.images)
	}
	payload, _ := json.Marshal(reply) // the response is known to be JSON
	if len(payload) > mqttmodel.MaxPayload {
		return r.reply(nil, failure(http.StatusBadGateway, "the model's reply is too large to pass on; check that the bridge's --model-url is a System One endpoint"))
	}
	return broker.Message{Topic: broker.ModelReply.Of(r.robot), Payload: payload}
}

func (b *Bridge) send(reply broker.Message) {
	ctx, cancel := context.WithTimeout(context.Background(), sendTimeout)
	defer cancel()
	if err := b.broker.Publish(ctx, reply); err != nil {
		b.log.printThrottled(time.Now(), "unsent", broker.RobotOf(reply.Topic), "the reply was lost: "+err.Error())
	}
}

// asFlags rewords advice about a robot file, which a bridge does not have.
var asFlags = strings.NewReplacer(
	"model.url or --model-url", "the bridge's --model-url",
	"model.dialect or --model-dialect", "the bridge's --model-dialect",
	"a model.url", "--model-url",
	"model.url", "--model-url",
	"model.key_env", "the bridge's --key-env",
	"model.key_file", "the bridge's --key-file",
	"model.name or --model", "the robot's model.name or the bridge's --model",
)

// ask returns the response's body, or an error with no key in it.
func (b *Bridge) ask(ctx context.Context, body json.RawMessage, images []model.Image) (json.RawMessage, *mqttmodel.BridgeError) {
	// Only these fields go on: a robot sets no other option on the gateway's account.
	var request struct {
		Model     string          `json:"model"`
		State     json.RawMessage `json:"state"`
		Questions json.RawMessage `json:"questions"`
	}
	if json.Unmarshal(body, &request) != nil || request.State == nil || request.Questions == nil {
		return nil, failure(http.StatusBadRequest, `"request" is no System One body; send an object with "model", "state" and "questions"`)
	}
	if request.Model == "" || request.Model == mqttmodel.DefaultModel {
		request.Model = b.upstream.Model()
	}
	response, err := b.upstream.Relay(ctx, httpmodel.Parts{Model: request.Model, State: request.State, Questions: request.Questions, Images: images})
	if err != nil {
		status := http.StatusBadGateway
		if refusal, is := errors.AsType[*model.StatusError](err); is {
			status = refusal.Status
		} else if errors.Is(err, httpmodel.ErrUnfit) {
			status = http.StatusBadRequest
		}
		return nil, failure(status, asFlags.Replace(err.Error()))
	}
	if err := jsonlimit.Check(response); err != nil {
		return nil, failure(http.StatusBadGateway, b.upstream.Name()+": the reply is "+err.Error()+"; check that the bridge's --model-url is a System One endpoint")
	} else if !json.Valid(response) {
		return nil, failure(http.StatusBadGateway, b.upstream.Name()+": the reply is not JSON; check that the bridge's --model-url is a System One endpoint")
	}
	return response, nil
}

func failure(status int, message string) *mqttmodel.BridgeError {
	return &mqttmodel.BridgeError{Status: status, Message: message}
}
