package app

import (
	"context"
	"errors"
	"fmt"
	"os"

	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
	"s1edge/runtime/model/rules"
)

// A RemoteModel is one that is asked over a network.
type RemoteModel interface {
	model.Model
	Close()
}

// DialModel asks over HTTP, or over a broker if the URL is one's.
func DialModel(wanted httpmodel.Config, access broker.Config, robot string) (RemoteModel, error) {
	if broker.IsURL(wanted.URL) {
		if wanted.Dialect != "" {
			return nil, errors.New("a model behind a broker needs no dialect here; give --model-dialect to the bridge")
		}
		return mqttmodel.New(access.For(wanted.URL), robot, wanted.Name)
	}
	return httpmodel.New(wanted, os.Getenv)
}

// CheckImages says why a model could not be sent so many images. A bridge says that itself, when it is asked.
func CheckImages(remote RemoteModel, count int) error {
	if client, direct := remote.(*httpmodel.Client); direct {
		return client.CheckImages(count)
	}
	return nil
}

// A Model answers a robot's questions: a remote model, or a task's rules in its place.
type Model struct {
	remote RemoteModel  // nil for the rules
	noise  *rules.Noise // nil for plain ones
}

// OpenModel returns what a file's settings name. In a simulation the rules stand in for
// a model that is not set up, unless needed is set.
func OpenModel(file *settings.Settings, simulated, needed bool) (Model, error) {
	switch name := file.Model.Name; {
	case name == rules.Name:
		return Model{}, nil
	case rules.StandsIn(name):
		noise, err := rules.ParseNoise(name)
		if err == nil && !simulated {
			err = errors.New("the noisy rules make mistakes on purpose, so they drive only a simulation; add --sim, or use --model rules")
		}
		return Model{noise: &noise}, err
	}
	remote, err := DialModel(file.Model, file.Broker, file.Name)
	if err == nil {
		err = CheckImages(remote, len(file.Images))
	}
	switch {
	case err == nil:
		return Model{remote: remote}, nil
	case !errors.Is(err, httpmodel.ErrNotConfigured):
		return Model{}, err
	case simulated && !needed:
		return Model{}, nil
	}
	return Model{}, fmt.Errorf("%w; or use --model rules, which follows the task's fixed rules", err)
}

// For returns what answers one run. seed varies the noisy rules.
func (m Model) For(policy rules.Policy, seed uint64) model.Model {
	switch {
	case m.remote != nil:
		return m.remote
	case m.noise != nil:
		noise := *m.noise
		noise.Seed += seed
		return policy.Noisy(noise)
	}
	return policy
}

// Await lets a remote model load, for a program that asks it outside a run. waiting is told what for.
func (m Model) Await(ctx context.Context, limits loop.Limits, waiting func(what string)) error {
	return model.Prepare(ctx, m.remote, limits.Deadline, limits.LoadTime, waiting)
}

// Close ends a remote model's connection.
func (m Model) Close() {
	if m.remote != nil {
		m.remote.Close()
	}
}
