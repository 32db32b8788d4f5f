package main

import (
	"errors"

	"github.com/spf13/cobra"

	"s1edge/runtime/ending"
)

func serveCommand() *cobra.Command {
	var flags settings
	command := &cobra.Command{
		Use:   "serve FILE",
		Short: "Stay up, idle, and take tasks from a supervisor",
		Long: `Stay up, idle, and take tasks from a supervisor: on the dashboard with --listen,
over a broker, or with --ask from this terminal. Where the model gives up, the
robot stops and waits for a person. A signal stops the robot and ends the program.

Exit codes: 0 ended by a signal; 1 the sentinel was lost; 2 bad usage or a bad
file, and nothing was opened; 3 the last stop was not confirmed.`,
		Args: oneArgument("one robot file"),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := flags.load(command, args[0])
			if err != nil {
				return err
			}
			if file.Broker.URL == "" && !flags.ask && !flags.page.commands() {
				return errors.New("nobody could give this robot a task; add --listen 8470 for the dashboard, --broker mqtt://HOST, or --ask to use this terminal")
			}
			cell, err := openCell(file, &flags, true)
			if err != nil {
				return err
			}
			defer cell.close()
			ctx := cell.guard.WhileGuarded(untilSignalled(command.Context()))
			cell.printer.Tell("serving", file.Name+" is idle, and waits for a task")
			cell.attend(ctx)
			stopped := cell.supervisor.Serve(ctx)
			if cell.printer.Show(stopped); !stopped.Confirmed {
				return exitUnconfirmed
			}
			if stopped.Cause != ending.Signal {
				cell.printer.Tell("why", stopped.Detail)
				return exitNotCompleted
			}
			return nil
		},
	}
	flags.register(command)
	return command
}
