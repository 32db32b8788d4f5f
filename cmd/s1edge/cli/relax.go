package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

func relaxCommand() *cobra.Command {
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
			return withHands(untilSignalled(command.Context()), args[0], device, func(hands robot.Hands, printer *console.Printer) error {
				arms := strings.Join(hands.Arms(), " and ")
				if !console.NewKeyboard(os.Stdin).Confirm(hands.Stopped(), printer, fallWarning(arms)+" The gripper lets go too.") {
					return exitNotCompleted
				}
				if err := hands.Relax(true); err != nil {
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

// withHands takes control of a file's arms for a person, and ends with a stop like any run.
func withHands(ctx context.Context, path, device string, work func(robot.Hands, *console.Printer) error) error {
	file, err := robot.LoadArms(path, device)
	if err != nil {
		return err
	}
	var hands robot.Hands
	ready := make(chan struct{})
	stop := func(cause ending.Cause) *trace.Stop { <-ready; return trace.StopOf(hands.Stop(cause)) }
	// The sentinel has nothing to stop, since nothing here is a motion.
	guard, err := robot.NewGuard(file, robot.GuardOptions{ReadOnly: true, Stop: stop, SentinelArgs: []string{"sentinel"}})
	if err != nil {
		return err
	}
	defer guard.Close()
	arms := robot.New(file, robot.Options{Dial: guard.Dial})
	defer arms.Close()
	hands = arms.Hands()
	close(ready)
	defer context.AfterFunc(ctx, func() { stop(ending.Of(context.Cause(ctx), ending.Signal)) })()

	printer := console.NewPrinter(os.Stdout, os.Stderr, false)
	defer printer.Close()
	err = work(hands, printer)
	if _, said := errors.AsType[exitCode](err); err != nil && !said {
		printer.Tell("error", err.Error())
		err = exitNotCompleted
	}
	if stopped := stop(ending.Because(ending.Operator, "the operator has finished")); !stopped.Confirmed {
		printer.Show(stopped)
		return exitUnconfirmed
	}
	return err
}
