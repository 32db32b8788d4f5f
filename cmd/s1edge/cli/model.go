package cli

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"s1edge/envs/settings"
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

func sayWaiting(what string) { warn("waiting for " + what) }
