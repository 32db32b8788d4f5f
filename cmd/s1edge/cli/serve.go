package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"s1edge/envs/app"
	"s1edge/runtime/ending"
	"s1edge/runtime/supervise"
)

func serveCommand(program app.Program) *cobra.Command {
	flags := options{program: program, Options: app.Options{Serve: true}}
	command := &cobra.Command{
		Use:   "serve FILE",
		Short: "Stay up, idle, and take tasks from a supervisor",
		Long: `Stay up, idle, and take tasks from a supervisor: on the dashboard with --listen,
over a broker, or with --ask from this terminal. Where the model gives up, the
robot stops and waits for a person. A signal stops the robot and ends the program.

Exit codes: 0 ended by a signal; 1 the sentinel was lost; 2 bad usage or a bad
file, and nothing was opened; 3 the last stop was not confirmed.`,
		Args: flags.outside.checkArguments,
		RunE: func(command *cobra.Command, args []string) error {
			isService := os.Getenv("NOTIFY_SOCKET") != ""
			if isService && (flags.forget || len(flags.remember) > 0) {
				return errors.New("a service restarts with nobody there, so --remember and --forget would vouch for what nobody has seen; " +
					"leave them out, and confirm memory on the dashboard or with `s1edge ctl remember`")
			}
			target, err := flags.loadTarget(args)
			if err != nil {
				return err
			} else if _, isRobot := target.(*app.Robot); flags.Auto && !isRobot {
				return errors.New("only a robot file has triggers; leave out --auto")
			}
			return flags.withApp(command, target, func(ctx context.Context, opened *app.App) error {
				status, _ := opened.Supervisor().Status()
				flags.printer.Serving(status)
				go tellSystemd(ctx, opened.Supervisor())
				stopped := opened.Serve(ctx)
				if flags.printer.Show(stopped); !stopped.Confirmed {
					return exitUnconfirmed
				}
				if stopped.Cause != ending.Signal {
					flags.printer.Tell("why", stopped.Detail)
					return exitNotCompleted
				}
				return nil
			})
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&flags.Auto, "auto", false, "let the file's triggers start tasks, unless the robot was last stopped or cut off in a task")
	return command
}

// tellSystemd says that the robot is ready, and then how it stands, for as long
// as its supervisor and its readings answer. Outside a service it does nothing.
func tellSystemd(ctx context.Context, supervisor *supervise.Supervisor) {
	if told, _ := daemon.SdNotify(false, daemon.SdNotifyReady); !told {
		return
	}
	allowed, _ := daemon.SdWatchdogEnabled(false)
	for due := time.Tick(allowed / 4); ctx.Err() == nil; { // never, with no watchdog
		status, changed := supervisor.Status()
		news := strings.Join(strings.Fields(string(status.State)+" "+string(status.Reason)+" "+supervisor.Readings().Fault), " ")
		_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog+"\nSTATUS="+news) // one that is lost is made up for by the next
		select {
		case <-due:
		case <-changed:
		case <-ctx.Done():
		}
	}
}
