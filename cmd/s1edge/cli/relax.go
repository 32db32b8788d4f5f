package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

func relaxCommand(program app.Program) *cobra.Command {
	var device string
	command := &cobra.Command{
		Use:   "relax FILE",
		Short: "Take the torque off an arm, after a warning",
		Long: `Take the torque off an arm and its gripper, after a warning and a yes. It works on
an arm that is too hot to run. The next run takes the arm up wherever it then is.

Exit codes: 0 it is limp; 1 it is not, or may not be; 2 bad usage or a bad file;
3 a stop was not confirmed.`,
		Args:              oneArgument("one robot file"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			return withManual(untilSignalled(command.Context()), program, args[0], device, func(manual robot.Manual, printer *console.Printer) error {
				arms := strings.Join(manual.Arms(), " and ")
				if !console.NewKeyboard(os.Stdin).Confirm(manual.Stopped(), printer, fallWarning(arms)+" The gripper lets go too.") {
					return exitNotCompleted
				}
				if err := manual.Relax(true); err != nil {
					return fmt.Errorf("%w. THE ARM MAY BE LIMP all the same, so keep hold of it and lay it down", err)
				}
				printer.Tell("limp", arms+": the torque is off")
				return nil
			})
		},
	}
	command.Flags().StringVar(&device, "device", "", "the arm's `name` (default: every arm)")
	return command
}

func fallWarning(arm string) string {
	return "With its torque off, " + arm + " WILL FALL. Take its weight first, with your fingers clear of the joints."
}

// withManual hands a file's arms to a person, and ends with a stop like any run.
func withManual(ctx context.Context, program app.Program, path, device string, work func(robot.Manual, *console.Printer) error) error {
	manual, err := program.OpenManual(ctx, path, device)
	if err != nil {
		return err
	}
	return handOver(manual, path, work)
}

func handOver(manual *app.Manual, path string, work func(robot.Manual, *console.Printer) error) error {
	defer manual.Close()
	withdrawAuto(robot.NameOf(path)) // the arm will not be as its last task left it
	printer := newPrinter(false)
	defer printer.Close()
	err := work(manual.Manual, printer)
	if _, said := errors.AsType[exitCode](err); err != nil && !said {
		printer.Tell("error", err.Error())
		err = exitNotCompleted
	}
	if stopped := trace.StopOf(manual.Stop(ending.Because(ending.Operator, "the operator has finished"))); !stopped.Confirmed {
		printer.Show(stopped)
		return exitUnconfirmed
	}
	return err
}
