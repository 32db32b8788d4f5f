package cli

import (
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/outside"
	"s1edge/envs/robot"
)

func stopCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "stop FILE",
		Short: "Stop this robot now, whether or not a runtime is alive",
		Long: `Stop this robot now. A runtime that was started on FILE is reached even if the
file has since been broken or removed; with none, the devices are stopped directly.

Exit codes: 0 every device confirmed; 2 there is no runtime, and the file names
no device; 3 a device did not confirm.`,
		Args:              oneArgument("one robot file"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			untilSignalled(command.Context()) // nothing cancels a stop
			stopped, err := robot.Stop(args[0])
			if err != nil {
				return err
			}
			printer := console.NewPrinter(os.Stdout, os.Stderr, asJSON)
			defer printer.Close()
			if printer.Show(stopped); !stopped.Confirmed {
				return exitUnconfirmed
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the stop's record")
	return command
}

// sentinelCommand is what a runtime starts as its sentinel.
func sentinelCommand() *cobra.Command {
	var asJSON, isOutside bool
	command := &cobra.Command{
		Use:    "sentinel",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			printer := console.NewPrinter(os.Stdout, os.Stderr, asJSON)
			defer printer.Close()
			if isOutside {
				return outside.KeepWatch(takeovers, printer.Show)
			}
			return robot.KeepWatch(printer.Show)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print records")
	command.Flags().BoolVar(&isOutside, "outside", false, "watch over an outside environment")
	return command
}
