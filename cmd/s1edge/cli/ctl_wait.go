package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/runtime/ending"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// addWait gives `ctl start` its --wait. fill reads the words after the robot's name.
func (c *ctlFlags) addWait(start *cobra.Command, fill func(*supervise.Command, []string) error) {
	var wait, asJSON, heartbeat bool
	start.Flags().BoolVar(&wait, "wait", false, "print the steps, and exit as the run ends, with its exit code; Ctrl-C stops the robot")
	start.Flags().BoolVar(&asJSON, "json", false, "with --wait, print the trace's records as lines of JSON")
	start.Flags().BoolVar(&heartbeat, "heartbeat", false, "with --wait, supply the robot's heartbeat")
	withoutWaiting := start.RunE
	start.RunE = func(command *cobra.Command, args []string) error {
		if !wait && (asJSON || heartbeat) {
			return errors.New("--json and --heartbeat are for a run that is followed; add --wait")
		} else if !wait {
			return withoutWaiting(command, args)
		}
		order := fleet.Order{Robot: args[0], Patience: c.timeout, Heartbeat: heartbeat}
		if err := fill(&order.Start, args[1:]); err != nil {
			return err
		}
		return c.startAndWait(untilSignalled(command.Context()), order, asJSON)
	}
}

func (c *ctlFlags) startAndWait(ctx context.Context, order fleet.Order, asJSON bool) error {
	config, err := c.config()
	if err != nil {
		return err
	}
	printer := newPrinter(asJSON)
	defer printer.Close()
	view := console.NewRobotView(printer, order.Robot)
	defer view.Close()
	outcome, err := fleet.Run(ctx, config, withRoster(fleet.Follow{Link: view.Link, Status: view.Held, Event: view.Event}), order)
	if err != nil {
		printer.Ack(order.Robot, supervise.Start, fleet.Robot{}, err)
		return exitNotCompleted
	}
	printer.Outcome(order.Robot, outcome)
	switch {
	case outcome.Unconfirmed != nil:
		return exitUnconfirmed
	case outcome.End == nil || outcome.End.Status != ending.Completed:
		return exitNotCompleted
	}
	return nil
}
