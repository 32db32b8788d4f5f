package cli

import (
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/runtime/fleet"
)

func (c *ctlFlags) watchCommand() *cobra.Command {
	var asJSON, heartbeat bool
	command := &cobra.Command{
		Use:   "watch ROBOT",
		Short: "Show a robot's states, steps and handoffs as they happen, until Ctrl-C",
		Args:  robotThen(0, 0),
		RunE: func(command *cobra.Command, args []string) error {
			// Ctrl-Z and a closed output keep their usual effect, and so end the heartbeat too.
			ctx, cancel := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer cancel()
			printer := newPrinter(asJSON)
			defer printer.Close()
			view := console.NewRobotView(printer, args[0])
			defer view.Close()
			robots, err := c.connect(fleet.Follow{Only: args[0], Link: view.Link, Status: view.Status, Event: view.Event, Readings: followReadings})
			if err != nil {
				return err
			}
			defer robots.Close()
			var beating sync.WaitGroup
			if heartbeat {
				beating.Go(func() { robots.Beat(ctx, args[0]) })
			}
			view.Refresh(ctx)
			beating.Wait()
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print statuses and the trace's records as lines of JSON")
	command.Flags().BoolVar(&heartbeat, "heartbeat", false, "supply the robot's heartbeat, so that ending this watch stops a run that needs one")
	return command
}
