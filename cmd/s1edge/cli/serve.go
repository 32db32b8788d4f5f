package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"s1edge/runtime/ending"
)

func serveCommand() *cobra.Command {
	var flags options
	command := &cobra.Command{
		Use:   "serve FILE",
		Short: "Stay up, idle, and take tasks from a supervisor",
		Long: `Stay up, idle, and take tasks from a supervisor: on the dashboard with --listen,
over a broker, or with --ask from this terminal. Where the model gives up, the
robot stops and waits for a person. A signal stops the robot and ends the program.

Exit codes: 0 ended by a signal; 1 the sentinel was lost; 2 bad usage or a bad
file, and nothing was opened; 3 the last stop was not confirmed.`,
		Args: flags.plant.checkArguments,
		RunE: func(command *cobra.Command, args []string) error {
			if isService() && (flags.forget || len(flags.remember) > 0) {
				return errors.New("a service restarts with nobody there, so --remember and --forget would vouch for what nobody has seen; " +
					"leave them out, and confirm memory on the dashboard or with `s1edge ctl remember`")
			}
			p, err := flags.load(command, args)
			if err != nil {
				return err
			}
			file := p.settings()
			if file.Broker.URL == "" && !flags.ask && !flags.page.commands() {
				return errors.New("nobody could give this robot a task; add --listen 8470 for the dashboard, --broker mqtt://HOST, or --ask to use this terminal")
			}
			ctx := untilSignalled(command.Context())
			cell, err := openCell(ctx, p, &flags, true)
			if err != nil {
				return err
			}
			defer cell.close()
			ctx = cell.sentinel.WhileSound(ctx)
			cell.printer.Tell("serving", file.Name+" is idle, and waits for a task")
			cell.attend(ctx)
			go tellSystemd(ctx, cell.supervisor)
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
