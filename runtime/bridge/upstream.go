package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"s1edge/runtime/jsonlimit"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
)

// asFlags rewords advice about a robot file, which a bridge does not have.
var asFlags = strings.NewReplacer(
	"model.url or --model-url", "the bridge's --model-url",
	"a model.url", "--model-url",
	"model.url", "--model-url",
	"model.key_env", "the bridge's --key-env",
	"model.name or --model", "the robot's model.name or the bridge's --model",
)

// An upstream is the HTTP model behind a bridge.
type upstream struct{ *httpmodel.Client }

func newUpstream(config httpmodel.Config, getenv func(string) string) (upstream, error) {
	client, err := httpmodel.New(config, getenv)
	if err != nil {
		return upstream{}, errors.New(asFlags.Replace(err.Error()))
	}
	return upstream{client}, nil
}

// ask returns the response's body, or an error with no key in it.
func (u upstream) ask(ctx context.Context, body json.RawMessage) (json.RawMessage, *mqttmodel.BridgeError) {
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
		request.Model = u.Model()
	}
	body, _ = json.Marshal(request) // what was just decoded encodes

	response, err := u.Post(ctx, body)
	if err != nil {
		status := http.StatusBadGateway
		if refusal, is := errors.AsType[*model.StatusError](err); is {
			status = refusal.Status
		}
		return nil, failure(status, asFlags.Replace(err.Error()))
	}
	if err := jsonlimit.Check(response); err != nil {
		return nil, failure(http.StatusBadGateway, u.Name()+": the reply is "+err.Error()+"; check that the bridge's --model-url is a System One endpoint")
	} else if !json.Valid(response) {
		return nil, failure(http.StatusBadGateway, u.Name()+": the reply is not JSON; check that the bridge's --model-url is a System One endpoint")
	}
	return response, nil
}

func failure(status int, message string) *mqttmodel.BridgeError {
	return &mqttmodel.BridgeError{Status: status, Message: message}
}
