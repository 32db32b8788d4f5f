package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/loop"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/mqttmodel"
	"s1edge/runtime/model/rules"
)

// modelFlags name a model and its deadline, over the file's.
type modelFlags struct {
	name, url string
	deadline  deadlineFlag
}

func (m *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.name, "model", "", "the model's `name`, or rules for the task's fixed policy")
	flags.StringVar(&m.url, "model-url", "", "the `URL` of a System One server, or of a broker with a bridge")
	flags.Var(&m.deadline, "deadline", deadlineUsage)
}

func (m *modelFlags) over(file *settings.Settings) error {
	if rules.StandsIn(m.name) && m.url != "" {
		return errors.New("the rules ask no server; leave out one of --model and --model-url")
	}
	wanted := &file.Model
	if m.url != "" && m.url != wanted.URL {
		wanted.URL, wanted.KeyEnv = m.url, "" // the file's key is for the file's URL
	}
	if m.url != "" && rules.StandsIn(wanted.Name) {
		wanted.Name = ""
	}
	wanted.Name = cmp.Or(m.name, wanted.Name)
	file.Limits.Deadline = cmp.Or(time.Duration(m.deadline), file.Limits.Deadline)
	return nil
}

// A deadlineFlag is the time for one decision. Zero is not set.
type deadlineFlag time.Duration

const deadlineUsage = "give the model this long for each decision, as in 30s"

func (d *deadlineFlag) Type() string { return "duration" }

func (d *deadlineFlag) String() string {
	if *d == 0 {
		return "0" // so that the help shows no default
	}
	return time.Duration(*d).String()
}

func (d *deadlineFlag) Set(text string) error {
	deadline, err := time.ParseDuration(text)
	if err != nil || deadline <= 0 {
		return errors.New("give a time above zero with its unit, as in 30s, and days in hours")
	}
	*d = deadlineFlag(deadline)
	return nil
}

// awaitModel lets a model load, for a command that asks it outside a run.
func awaitModel(ctx context.Context, m model.Model, limits loop.Limits) error {
	return model.Prepare(ctx, m, limits.Deadline, limits.LoadTime, func(what string) {
		fmt.Fprintln(os.Stderr, console.Line("waiting for "+what))
	})
}

// notCompleted prints a failure that is no fault of the command line.
func notCompleted(failure error) error {
	fmt.Fprintln(os.Stderr, console.Line(failure.Error()))
	return exitNotCompleted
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
	switch {
	case err == nil:
		return decider{remote: remote}, nil
	case !errors.Is(err, httpmodel.ErrNotConfigured):
		return decider{}, err
	case mayStandIn:
		return decider{}, nil
	}
	return decider{}, fmt.Errorf("%w; or use --model rules, which follows the task's fixed rules", err)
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
