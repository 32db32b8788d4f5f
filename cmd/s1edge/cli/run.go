package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/runtime/ending"
	"s1edge/runtime/env"
	"s1edge/runtime/loop"
)

func runCommand(program app.Program) *cobra.Command {
	var name, goal string
	var with []string
	flags := options{program: program}
	command := &cobra.Command{
		Use:   "run FILE",
		Short: "Carry out one task, then stop the robot and exit",
		Long: `Carry out one task, then stop the robot and exit. Ctrl-C stops it at once.

Exit codes: 0 completed; 1 not completed; 2 bad usage or a bad file, and nothing
was opened; 3 a stop was not confirmed.`,
		Args: flags.outside.checkArguments,
		RunE: func(command *cobra.Command, args []string) error {
			target, err := flags.loadTarget(args)
			if err != nil {
				return err
			}
			task, err := chooseTask(target, name, goal, with)
			if err != nil {
				return err
			}
			return flags.withApp(command, target, func(ctx context.Context, opened *app.App) error {
				return flags.exitFor(opened.Run(ctx, task))
			})
		},
	}
	flags.register(command)
	command.Flags().StringVar(&name, "task", "", "the task's `name` (default: the file's first)")
	registerWith(command, &with)
	command.Flags().StringVar(&goal, "goal", "", "a goal in words, in place of a task")
	command.Flags().StringVar(&flags.TracePath, "trace", "", "the `path` of the trace (default: in the state folder)")
	command.Flags().BoolVar(&flags.Shadow, "shadow", false, "read the devices, ask the model and apply the gate, and carry nothing out")
	_ = command.RegisterFlagCompletionFunc("task", completeTask(program)) // the flag is there
	return command
}

func registerWith(command *cobra.Command, with *[]string) {
	command.Flags().StringArrayVar(with, "with", nil, "give one of the task's parameters its value, as `NAME=VALUE`")
}

func chooseTask(target app.Target, name, goal string, with []string) (env.Task, error) {
	params, err := console.ParseFields(with)
	switch robot, isRobot := target.(*app.Robot); {
	case err != nil:
		return env.Task{}, fmt.Errorf("--with: %w", err)
	case goal == "" && isRobot:
		return robot.File.TaskWith(name, params)
	case len(params) > 0:
		return env.Task{}, errors.New("only a robot file's task takes parameters; leave out --with")
	case goal == "":
		return target.Task(name)
	case name != "":
		return env.Task{}, errors.New("--goal replaces the task; leave out one of --goal and --task")
	}
	return env.Task{Goal: goal}, nil
}

func (o *options) exitFor(outcome loop.Outcome) error {
	o.printer.Alarm(&outcome.Stop) // a device can be lost after the stop's record
	switch {
	case !outcome.Stop.Confirmed:
		return exitUnconfirmed
	case outcome.End.Status != ending.Completed:
		return exitNotCompleted
	}
	return nil
}
