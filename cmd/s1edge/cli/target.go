package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/driver"
	"s1edge/envs/app"
	"s1edge/runtime/ending"
	"s1edge/runtime/loop"
)

// outsideFlags name an environment that is not a robot file.
type outsideFlags app.OutsideConfig

func (f *outsideFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.MCP, "mcp", "", "in place of FILE: an MCP server's `command`, or its URL")
	flags.StringArrayVar(&f.Headers, "mcp-header", nil, "a `header` for that URL, as in 'Authorization: Bearer $TOKEN'; $NAME is read from the environment")
	flags.StringVar(&f.Command, "env-cmd", "", "in place of FILE: a `command` that takes a JSON object per line; needs --actions")
	flags.StringVar(&f.Actions, "actions", "", "the actions `file` of that command, or one that adjusts an MCP server's")
	flags.StringVar(&f.BuiltIn, "env", "", "in place of FILE: the order desk, as in order:ship_cheapest")
	flags.DurationVar(&f.Timeout, "env-timeout", 0, "the deadline of each call to the environment (default 30s)")
}

func (f *outsideFlags) checkArguments(command *cobra.Command, args []string) error {
	given := len(args)
	for _, flag := range []string{f.MCP, f.Command, f.BuiltIn} {
		if flag != "" {
			given++
		}
	}
	if given != 1 {
		return fmt.Errorf("%s takes one robot file, or one of --mcp, --env-cmd and --env, and got %d; usage: %s", command.Name(), given, command.UseLine())
	}
	return nil
}

// loadTarget reads the target's file. It opens and starts nothing.
func (o *options) loadTarget(args []string) (app.Target, error) {
	config := app.OutsideConfig(o.outside)
	if len(args) == 0 {
		if o.sim && config.BuiltIn == "" || o.forget || len(o.remember) > 0 || o.speed != 0 || len(o.live) > 0 {
			return nil, errors.New("--live, --sim, --speed, --remember and --forget are for a robot file; an outside environment is what it is")
		}
		config.Version, config.Stderr = version(), func(name, line string) { o.printer.Aside(name, line) }
		return o.program.LoadOutside(config)
	}
	if config.Actions != "" || len(config.Headers) > 0 || config.Timeout != 0 {
		return nil, errors.New("--actions, --mcp-header and --env-timeout are for an outside environment, and not for a robot file")
	}
	target, err := o.program.LoadRobot(args[0])
	if err != nil {
		return nil, err
	}
	target.Stderr = func(device, line string) { o.printer.Aside(device, line) }
	return target, o.overRobot(target)
}

// overRobot applies the flags that only a robot file takes.
func (o *options) overRobot(target *app.Robot) error {
	if target.Live = o.live; len(o.live) > 0 && !o.sim {
		return errors.New("without --sim every device is live; add --sim, or leave out --live")
	}
	corrections, err := console.ParseFields(o.remember)
	if err != nil {
		return fmt.Errorf("--remember %w, as in gripper=nothing", err)
	}
	if o.forget {
		corrections = append(target.File.FirstMemory(), corrections...)
	}
	target.Simulated, target.Pace, target.Remember = o.sim, driver.Pace(o.speed), corrections
	return nil
}

// withApp puts the flags over a target, opens it with the terminal attached, and does some work with it.
func (o *options) withApp(command *cobra.Command, target app.Target, work func(context.Context, *app.App) error) error {
	if err := o.over(command, target.Settings()); err != nil {
		return err
	}
	ctx := untilSignalled(command.Context())
	o.printer = newPrinter(o.json)
	defer o.printer.Close()
	o.NeedModel, o.Dashboard, o.SentinelArgs = o.model.asksForModel(), o.page.Config, []string{fmt.Sprint(jsonArg, o.json)}
	o.Watch, o.Log = o.printer.Print, o.printer.Tell
	o.Ended = func(outcome loop.Outcome, tracePath string) {
		if robot, is := target.(*app.Robot); is {
			for _, world := range robot.Worlds() {
				o.printer.Field("emulated", world)
			}
		}
		if outcome.End.Reason != ending.TraceError {
			o.printer.Field("trace", tracePath)
		}
	}
	o.Version = version()
	opened, err := app.Open(ctx, target, o.Options)
	if err != nil {
		return o.explain(err)
	}
	defer opened.Close()
	if o.Handoff { // the terminal answers handoffs, and gives commands
		ctx, leave := context.WithCancel(ctx)
		left := console.Attend(ctx, opened.Supervisor(), os.Stdin, o.printer, !o.hasSupervisors(target.Settings()))
		defer func() { leave(); <-left }()
	}
	return work(ctx, opened)
}

// explain keeps an environment that fails to start from passing for bad usage.
func (o *options) explain(err error) error {
	if _, failed := errors.AsType[app.StartError](err); !failed {
		return err
	}
	o.printer.Aside("error", err.Error())
	return exitNotCompleted
}
