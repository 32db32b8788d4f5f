package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// orderCommands are the ctl commands that need a token.
func (c *ctlFlags) orderCommands() []*cobra.Command {
	var goal string
	var with []string
	fillStart := func(order *supervise.Command, words []string) (err error) {
		order.Task, order.Goal = strings.Join(words, ""), goal
		switch {
		case len(words) > 0 && goal != "":
			return errors.New("--goal replaces the task; leave out one of them")
		case len(words) > 0 && order.Task == "": // "$UNSET" must not start the default task
			return errors.New("the task is empty; give its name, or leave it out")
		}
		order.Params, err = console.ParseFields(with)
		return err
	}
	start := c.orderCommand("start ROBOT [TASK]", "Start a task (default: the robot's first), or a --goal", robotThen(0, 1), fillStart)
	c.addWait(start, fillStart)
	registerWith(start, &with)
	start.Flags().StringVar(&goal, "goal", "", "a goal in words, in place of a task")
	return []*cobra.Command{
		start,
		c.orderCommand("reset ROBOT", "Make a stopped robot idle; nothing moves", robotThen(0, 0), nil),
		c.orderCommand("pause ROBOT", "Pause before the next action", robotThen(0, 0), nil),
		c.orderCommand("resume ROBOT", "Go on after a pause, or ask the model again in a handoff", robotThen(0, 0), nil),
		c.orderCommand("abort ROBOT", "End the task", robotThen(0, 0), nil),
		c.orderCommand("auto ROBOT on|off", "Enter or leave automatic mode, in which triggers start tasks", robotThen(1, 1),
			func(order *supervise.Command, words []string) (err error) {
				order.On, err = console.ParseOnOff(words[0])
				return err
			}),
		c.orderCommand("choose ROBOT ACTION [NAME=VALUE…]", "Answer a handoff with an action that is on offer", robotThen(1, math.MaxInt),
			func(order *supervise.Command, words []string) (err error) {
				order.Action = words[0]
				order.Params, err = console.ParseFields(words[1:])
				return err
			}),
		c.orderCommand("remember ROBOT [NAME=VALUE…]", "Correct a robot's memory, and confirm the rest", robotThen(0, math.MaxInt),
			func(order *supervise.Command, words []string) (err error) {
				order.Memory, err = console.ParseFields(words)
				return err
			}),
	}
}

// orderCommand sends the verb that opens use. fill, if set, reads the words after the robot's name.
func (c *ctlFlags) orderCommand(use, short string, args cobra.PositionalArgs, fill func(*supervise.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: args,
		RunE: func(command *cobra.Command, args []string) error {
			name, order := args[0], supervise.Command{Command: supervise.Verb(command.Name())}
			if fill != nil {
				if err := fill(&order, args[1:]); err != nil {
					return err
				}
			}
			return c.once(command.Context(), fleet.Follow{Only: name}, func(ctx context.Context, robots *fleet.Fleet) error {
				return sendOrder(ctx, robots, name, order)
			})
		},
	}
}

func sendOrder(ctx context.Context, robots *fleet.Fleet, name string, order supervise.Command) error {
	printer := newPrinter(false)
	defer printer.Close()
	err := robots.Send(ctx, name, order)
	robot, _ := robots.Robot(name)
	printer.RobotWarning(robot)
	printer.StrangeMemory(robot, order.Memory)
	printer.Ack(name, order.Command, robot, err)
	switch stops := order.Command == supervise.Abort || order.Command == supervise.Reset; {
	case err == nil:
		return nil
	case stops && robot.Unconfirmed:
		return exitUnconfirmed
	}
	return exitNotCompleted
}
