package cli

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/rules"
)

// modelFlags name a model and its deadline, over the file's.
type modelFlags struct {
	name, url, dialect string
	deadline           deadlineFlag
}

func (m *modelFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&m.name, "model", "", "the model's `name`, or rules for the task's fixed policy")
	flags.StringVar(&m.url, "model-url", "", "the `URL` of a System One server, or of a broker with a bridge")
	flags.Var((*dialectFlag)(&m.dialect), "model-dialect", dialectUsage)
	flags.Var(&m.deadline, "deadline", deadlineUsage)
}

// asksForModel reports whether the rules may not stand in for a model that is not set up.
func (m *modelFlags) asksForModel() bool { return m.name != "" || m.dialect != "" }

func (m *modelFlags) over(file *settings.Settings) error {
	if rules.StandsIn(m.name) && m.url != "" {
		return errors.New("the rules ask no server; leave out one of --model and --model-url")
	}
	if rules.StandsIn(m.name) && m.dialect != "" {
		return errors.New("the rules ask no server; leave out one of --model and --model-dialect")
	}
	wanted := &file.Model
	if m.url != "" && m.url != wanted.URL {
		if wanted.URL != "" || broker.IsURL(m.url) {
			wanted.Dialect = "" // it is another server's
		}
		wanted.URL, wanted.KeyEnv, wanted.KeyFile = m.url, "", "" // the file's key is for the file's URL
	}
	if (m.url != "" || m.dialect != "") && rules.StandsIn(wanted.Name) {
		wanted.Name = ""
	}
	wanted.Name, wanted.Dialect = cmp.Or(m.name, wanted.Name), cmp.Or(m.dialect, wanted.Dialect)
	file.Limits.Deadline = cmp.Or(time.Duration(m.deadline), file.Limits.Deadline)
	return nil
}

// A dialectFlag is one of the dialects, or empty.
type dialectFlag string

var dialectUsage = "how the server takes a request and its images: " + strings.Join(httpmodel.Dialects(), ", ")

func (d *dialectFlag) Type() string { return "dialect" }

func (d *dialectFlag) String() string { return string(*d) }

func (d *dialectFlag) Set(text string) error {
	*d = dialectFlag(text)
	return httpmodel.CheckDialect(text)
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
