package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/fleet"
)

// ctlFlags are those that every ctl command has.
type ctlFlags struct {
	broker  brokerFlags
	timeout time.Duration
}

func ctlCommand() *cobra.Command {
	var flags ctlFlags
	command := &cobra.Command{
		Use:   "ctl",
		Short: "Watch and command robots through a broker",
		Long: `Watch and command robots through a broker. Each command reports the robot's ack,
or the lack of one.

Exit codes: 0 done; 1 refused, or no ack; 2 bad usage, and nothing was sent;
3 a stop was not confirmed, or not acknowledged.`,
		Example: `  s1edge ctl --broker mqtt://localhost list
  s1edge ctl --broker mqtt://localhost start arm move_red --wait
  s1edge ctl --broker mqtt://localhost stop --all`,
		RunE: needsCommand("list, watch, start, stop, reset, pause, resume, choose, abort, remember, auto or dismiss"),
	}
	flags.register(command)
	command.AddCommand(flags.listCommand(), flags.watchCommand(), flags.stopCommand(), flags.dismissCommand())
	command.AddCommand(flags.orderCommands()...)
	return command
}

func (c *ctlFlags) register(command *cobra.Command) {
	c.broker.register(command.PersistentFlags())
	// Longer than a robot tries to confirm a stop.
	command.PersistentFlags().DurationVar(&c.timeout, "timeout", 10*time.Second, "how long to wait for the broker and the ack")
}

// connect fails only on bad usage.
func (c *ctlFlags) connect(follow fleet.Follow) (*fleet.Fleet, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return fleet.Connect(config, withRoster(follow))
}

func (c *ctlFlags) config() (broker.Config, error) {
	if c.timeout <= 0 {
		return broker.Config{}, fmt.Errorf("--timeout is %s; make it above zero", c.timeout)
	}
	return c.broker.required()
}

func withRoster(follow fleet.Follow) fleet.Follow {
	follow.Roster = rosterFolder()
	follow.Trouble = func(why error) { warn(why.Error()) }
	return follow
}

// rosterFolder is shared by ctl and the dashboard. Having none must not hold up a stop.
func rosterFolder() string {
	state, err := app.StateDir()
	if err != nil {
		return ""
	}
	return filepath.Join(state, "fleet")
}

// once does work on a connection, within the timeout. It gives up at the first
// failure to connect, since a wrong password will not mend itself.
func (c *ctlFlags) once(ctx context.Context, follow fleet.Follow, work func(context.Context, *fleet.Fleet) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	dialling, giveUp := context.WithCancel(ctx)
	defer giveUp()
	follow.Link = func(error) { giveUp() }
	robots, err := c.connect(follow)
	if err != nil {
		return err
	}
	defer robots.Close()
	if err := robots.Await(dialling); err != nil {
		return notCompleted(err)
	}
	return work(ctx, robots)
}

// followReadings has a Fleet follow readings, which show soonest that a robot is live.
func followReadings(string, env.Readings) {}

// robotThen checks for a robot's name, and from least to most arguments after it.
func robotThen(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs a robot's name, which `s1edge ctl list` shows; usage: %s", command.Name(), command.UseLine())
		}
		if len(args) < 1+least || len(args)-1 > most {
			return fmt.Errorf("%s got %d arguments; usage: %s", command.Name(), len(args), command.UseLine())
		}
		return fleet.CheckName(args[0])
	}
}

func (c *ctlFlags) listCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the robots that have a status on the broker, or were seen there and lost",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return c.once(command.Context(), fleet.Follow{Readings: followReadings}, func(ctx context.Context, robots *fleet.Fleet) error {
				return console.PrintFleet(os.Stdout, robots.Survey(ctx), asJSON)
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print each status as a line of JSON")
	return command
}

func (c *ctlFlags) dismissCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss ROBOT",
		Short: "Forget a robot that cannot be heard, once you have seen that it is safe",
		Args:  robotThen(0, 0),
		RunE: func(command *cobra.Command, args []string) error {
			name := args[0]
			return c.once(command.Context(), fleet.Follow{Only: name, Readings: followReadings}, func(ctx context.Context, robots *fleet.Fleet) error {
				robots.Survey(ctx)
				stored, err := robots.Dismiss(ctx, name)
				if err == nil && stored {
					err = fmt.Errorf("the broker still holds a status of %s; clear it as the robot's user, with `mosquitto_pub -t %s -r -n`", name, broker.Status.Of(name))
				}
				if err != nil {
					return notCompleted(err)
				}
				fmt.Println(console.Line(name) + ": dismissed")
				return nil
			})
		},
	}
}
