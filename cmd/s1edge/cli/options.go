package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/envs/settings"
	"s1edge/runtime/broker"
	"s1edge/runtime/gate"
)

// brokerFlags say where the broker is, and who we are to it.
type brokerFlags broker.Config

func (b *brokerFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&b.URL, "broker", "", "the broker's `URL`, as in mqtt://USER@host:1883, or mqtts:// for TLS")
	flags.StringVar(&b.PasswordFile, "broker-password-file", "", "a `file` that holds the password (default: $"+broker.PasswordVariable+")")
	flags.StringVar(&b.CA, "broker-ca", "", "a PEM `file` of the CA that signed the broker's certificate")
	flags.StringVar(&b.Cert, "broker-cert", "", "a PEM `file` of the client's certificate")
	flags.StringVar(&b.Key, "broker-key", "", "a PEM `file` of that certificate's key")
}

// over puts the flags over what a robot file says.
func (b *brokerFlags) over(file broker.Config) (broker.Config, error) {
	if b.URL != "" {
		if err := broker.CheckURL(b.URL); err != nil {
			return file, fmt.Errorf("--broker: %w", err)
		}
	}
	file.URL, file.PasswordFile = cmp.Or(b.URL, file.URL), cmp.Or(b.PasswordFile, file.PasswordFile)
	file.CA, file.Cert, file.Key = cmp.Or(b.CA, file.CA), cmp.Or(b.Cert, file.Cert), cmp.Or(b.Key, file.Key)
	return file, nil
}

// required is for a command that has no robot file.
func (b *brokerFlags) required() (broker.Config, error) {
	if b.URL == "" {
		return broker.Config{}, errors.New("no broker is given; add --broker mqtt://HOST")
	}
	return b.over(broker.Config{})
}

// gateFlag is --gate, which may be given more than once.
type gateFlag []string

func (g *gateFlag) register(command *cobra.Command) {
	command.Flags().StringArrayVar((*[]string)(g), "gate", nil, "change `thresholds`, as in destructive=0.95,write=0.8")
}

func (g *gateFlag) over(thresholds gate.Thresholds) (gate.Thresholds, error) {
	if len(*g) == 0 {
		return thresholds, nil
	}
	thresholds, err := thresholds.With(strings.Join(*g, ","))
	if err != nil {
		return thresholds, fmt.Errorf("--gate: %w", err)
	}
	return thresholds, nil
}

// An optionalFlag is true or false, or leaves the choice to the file.
type optionalFlag struct {
	value bool
	flag  *pflag.Flag
}

func (o *optionalFlag) register(flags *pflag.FlagSet, name, usage string) {
	flags.BoolVar(&o.value, name, false, usage+"; =false turns that off")
	o.flag = flags.Lookup(name)
}

func (o *optionalFlag) over(file bool) bool {
	if o.flag != nil && o.flag.Changed {
		return o.value
	}
	return file
}

// A speedFlag is a share of full speed, written as a percentage. Zero is not set.
type speedFlag float64

func (s *speedFlag) Type() string { return "percent" }

func (s *speedFlag) String() string { return fmt.Sprintf("%g%%", 100*float64(cmp.Or(*s, 1))) }

// Set needs the sign, since 0.5 could mean a half, and 1 either end of the scale.
func (s *speedFlag) Set(text string) error {
	const slowest = 5 // below this, a servo's creep cannot be told from rest
	number, marked := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if inRange := percent >= slowest && percent <= 100; err != nil || !marked || !inRange {
		return fmt.Errorf("give from %d%% to 100%%, with the %% sign, as in 25%%", slowest)
	}
	*s = speedFlag(percent / 100)
	return nil
}

// options are the flags that go over a robot file.
type options struct {
	app.Options
	program app.Program
	printer *console.Printer // once the target is being opened

	outside           outsideFlags
	sim, json, forget bool
	live              []string
	broker            brokerFlags
	model             modelFlags
	filter            optionalFlag
	page              pageFlags
	gate              gateFlag
	speed             speedFlag
	maxSteps          int
	timeout           time.Duration
	remember          []string
}

// register adds the flags of a robot that a model drives.
func (o *options) register(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&o.maxSteps, "max-steps", 0, "end a run after `N` decisions")
	flags.BoolVar(&o.Handoff, "ask", false, "where the model gives up, stop and ask in this terminal")
	o.model.register(flags)
	o.filter.register(flags, "filter", "show the model only what it finds relevant in a long text")
	o.outside.register(flags)
	o.gate.register(command)
	o.registerSim(command)
	o.registerRobot(command)
	command.ValidArgsFunction = completeFile
}

func (o *options) registerSim(command *cobra.Command) {
	command.Flags().BoolVar(&o.sim, "sim", false, "put an emulator behind every port and pin")
	o.registerLive(command)
	command.Flags().BoolVar(&o.json, "json", false, "print the trace's records in place of the lines for people")
}

func (o *options) registerLive(command *cobra.Command) {
	command.Flags().StringArrayVar(&o.live, "live", nil, "with --sim, let this mqtt `device` listen to the real broker")
}

// registerRobot adds the flags of a robot that moves, whoever drives it.
func (o *options) registerRobot(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(&o.speed, "speed", "slow motion to this share of its speed, as in 25%; the header names what cannot be slowed")
	flags.DurationVar(&o.timeout, "timeout", 0, "end a run after this long, as in 2m")
	flags.StringArrayVar(&o.remember, "remember", nil, "correct one `KEY=VALUE` of memory, and confirm the rest")
	flags.BoolVar(&o.forget, "forget", false, "return memory to the file's values")
	o.broker.register(flags)
	o.page.register(flags, "")
}

func (o *options) over(command *cobra.Command, file *settings.Settings) (err error) {
	if command.Flags().Changed("max-steps") && o.maxSteps <= 0 {
		return errors.New("--max-steps must be 1 or more")
	}
	if command.Flags().Changed("timeout") && o.timeout <= 0 {
		return errors.New("--timeout must be above zero, as in 2m")
	}
	if err := o.page.resolve(); err != nil {
		return err
	}
	file.Limits.Steps, file.Limits.Time = cmp.Or(o.maxSteps, file.Limits.Steps), cmp.Or(o.timeout, file.Limits.Time)
	file.Filter = o.filter.over(file.Filter)
	if err := o.model.over(file); err != nil {
		return err
	}
	if file.Gate, err = o.gate.over(file.Gate); err != nil {
		return err
	}
	if file.Broker, err = o.broker.over(file.Broker); err != nil {
		return err
	}
	switch {
	case file.Broker.URL != "":
		return file.Broker.Check()
	case o.hasSupervisors(file):
	case file.Heartbeat > 0:
		return errors.New("supervisor.heartbeat is set, and nobody could send one; add --broker, or --listen for the dashboard")
	case o.Serve && !o.Handoff && !o.Auto:
		return errors.New("nobody could give this robot a task; add --listen 8470 for the dashboard, --broker mqtt://HOST, or --ask to use this terminal")
	}
	return nil
}

// hasSupervisors reports whether anyone but this terminal can command the robot.
func (o *options) hasSupervisors(file *settings.Settings) bool {
	return file.Broker.URL != "" || o.page.Listen != "" && !o.page.ViewOnly
}
