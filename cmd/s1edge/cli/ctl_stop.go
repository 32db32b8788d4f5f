package cli

import (
	"context"
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

func (c *ctlFlags) stopCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "stop ROBOT | --all",
		Short: "Stop a robot now, or every robot, and repeat it until it is acknowledged",
		Args: func(command *cobra.Command, args []string) error {
			if !all {
				return robotThen(0, 0)(command, args)
			} else if len(args) > 0 {
				return errors.New("--all stops every robot; leave out either it or the name")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			if all {
				return c.stop(command.Context(), "")
			}
			return c.stop(command.Context(), args[0])
		},
	}
	command.Flags().BoolVar(&all, "all", false, "stop every robot that has a status on the broker, or was seen there and lost")
	return command
}

// stop stops the named robot, or with no name all. It keeps trying to reach the broker.
func (c *ctlFlags) stop(ctx context.Context, name string) error {
	signal.Ignore(syscall.SIGPIPE) // a closed output must not spare the robots that are left
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	printer := newPrinter(false)
	defer printer.Close()
	robots, err := c.connect(fleet.Follow{Only: name, Link: printer.LinkTrouble})
	if err != nil {
		return err
	}
	defer robots.Close()

	tally := console.StopTally{Printer: printer}
	report := func(name string, err error) {
		robot, _ := robots.Robot(name)
		printer.RobotWarning(robot)
		tally.Add(name, err)
	}
	if name != "" {
		report(name, robots.Send(ctx, name, supervise.Command{Command: supervise.Stop}))
	} else if err := robots.StopAll(ctx, report); err != nil {
		tally.Add("the fleet", err)
	}
	if !tally.Conclude() {
		return exitUnconfirmed
	}
	return nil
}
