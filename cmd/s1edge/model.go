package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
	"s1edge/runtime/model/rules"
)

// modelFlags name a model, over the file's.
type modelFlags struct{ name, url string }

func (m *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.name, "model", "", "the model's `name`, or rules for the task's fixed policy")
	flags.StringVar(&m.url, "model-url", "", "the `URL` of a System One server, or of a broker with a bridge")
}

func (m *modelFlags) over(file httpmodel.Config) (httpmodel.Config, error) {
	if rules.StandsIn(m.name) && m.url != "" {
		return file, errors.New("the rules ask no server; leave out one of --model and --model-url")
	}
	if m.url != "" && m.url != file.URL {
		file.URL, file.KeyEnv = m.url, "" // the file's key is for the file's URL
	}
	if m.url != "" && rules.StandsIn(file.Name) {
		file.Name = ""
	}
	file.Name = cmp.Or(m.name, file.Name)
	return file, nil
}

// A remoteModel is one that is asked over a network.
type remoteModel interface {
	model.Model
	Close()
}

func dialModel(wanted httpmodel.Config, access broker.Config, robot string) (remoteModel, error) {
	if broker.IsURL(wanted.URL) {
		return mqttmodel.New(access.For(wanted.URL), robot, wanted.Name)
	}
	return httpmodel.New(wanted, os.Getenv)
}

// A decider is what answers a robot's questions: a model, or a task's rules in its place.
type decider struct {
	remote remoteModel  // nil for the rules
	noise  *rules.Noise // nil for plain ones
}

// newDecider takes the rules if they are asked for, or if mayStandIn is set and no model is set up.
func newDecider(file *settings.Settings, mayStandIn bool) (decider, error) {
	switch name := file.Model.Name; {
	case name == rules.Name:
		return decider{}, nil
	case rules.StandsIn(name):
		noise, err := rules.ParseNoise(name)
		return decider{noise: &noise}, err
	}
	remote, err := dialModel(file.Model, file.Broker, file.Name)
	if err == nil {
		return decider{remote: remote}, nil
	} else if errors.Is(err, httpmodel.ErrNotConfigured) && mayStandIn {
		err = nil
	}
	return decider{}, err
}

// model returns what answers one run. seed varies the noisy rules.
func (d decider) model(policy rules.Policy, seed uint64) model.Model {
	switch {
	case d.remote != nil:
		return d.remote
	case d.noise != nil:
		noise := *d.noise
		noise.Seed += seed
		return policy.Noisy(noise)
	}
	return policy
}

func (d decider) close() {
	if d.remote != nil {
		d.remote.Close()
	}
}
