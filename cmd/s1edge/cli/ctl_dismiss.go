package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/runtime/broker"
	"s1edge/runtime/fleet"
)

func (c *ctlFlags) dismissCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "dismiss ROBOT",
		Short: "Forget a robot that cannot be heard, once you have seen that it is safe",
		Args:  robotThen(0, 0),
		RunE: func(command *cobra.Command, args []string) error {
			name := args[0]
			return c.once(command.Context(), fleet.Follow{Only: name, Readings: heedReadings}, func(ctx context.Context, robots *fleet.Fleet) error {
				robots.Survey(ctx)
				stored, err := robots.Dismiss(ctx, name)
				if err == nil && stored {
					err = fmt.Errorf("the broker still holds a status of %s; clear it as the robot's user, with `mosquitto_pub -t %s -r -n`", name, broker.Status.Of(name))
				}
				if err != nil {
					fmt.Fprintln(os.Stderr, console.Line(err.Error()))
					return exitNotCompleted
				}
				fmt.Println(console.Line(name) + ": dismissed")
				return nil
			})
		},
	}
}
