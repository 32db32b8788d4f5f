package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/conf"
	"s1edge/envs/app"
	"s1edge/runtime/action"
	"s1edge/runtime/loop"
)

func tryCommand(program app.Program) *cobra.Command {
	o := options{program: program, Options: app.Options{ByHand: true}}
	command := &cobra.Command{
		Use:   "try FILE ACTION [NAME=VALUE…]",
		Short: "Run one action by hand, with no model",
		Long: `Run one action by hand, through the same conditions, interlocks, trace and stop as
a run. You take the place of the model and the gate. Ctrl-C stops it at once.

Exit codes: 0 it worked; 1 it was refused, failed or was stopped; 2 bad usage or a
bad file, and nothing was opened; 3 a stop was not confirmed.`,
		Example:           "  s1edge try arm.yaml pick pad=left --speed 25%",
		Args:              atLeast(2, "a robot file and an action"),
		ValidArgsFunction: completeCall(program),
		RunE: func(command *cobra.Command, args []string) error {
			target, err := program.LoadRobot(args[0])
			if err != nil {
				return err
			}
			call, err := parseCall(target.File.Actions(), args[1], args[2:])
			if err = cmp.Or(err, o.overRobot(target)); err != nil {
				return err
			}
			return o.withApp(command, target, func(ctx context.Context, opened *app.App) error {
				return o.exitFor(opened.RunByHand(ctx, "Try "+call.String()+".", loop.Once(call)))
			})
		},
	}
	o.registerSim(command)
	o.registerRobot(command)
	return command
}

// parseCall refuses what could never be on offer, before any device is opened.
func parseCall(actions action.Offers, name string, pairs []string) (action.Call, error) {
	declared, found := actions.Find(name)
	if !found {
		return action.Call{}, fmt.Errorf("there is no action %q; %s", name, conf.Suggest(name, actionNames(actions)))
	}
	given, err := console.ParseFields(pairs)
	if err != nil {
		return action.Call{}, err
	}
	names := console.TextsOf(declared.Params, func(param action.Param) string { return param.Name })
	for i, field := range given {
		at := slices.Index(names, field.Name)
		if at < 0 {
			return action.Call{}, fmt.Errorf("%s has no parameter %q; %s", name, field.Name, conf.Suggest(field.Name, names))
		} else if !given[:i].Get(field.Name).IsNull() {
			return action.Call{}, fmt.Errorf("%s is given twice; keep one", field.Name)
		}
		if values := console.ValuesOf(declared.Params[at]); len(values) > 0 && !slices.Contains(values, field.Value.String()) {
			return action.Call{}, fmt.Errorf("%s cannot be %q; %s", field.Name, field.Value, conf.Suggest(field.Value.String(), values))
		}
	}
	for _, param := range declared.Params {
		if values := console.ValuesOf(param); given.Get(param.Name).IsNull() && !param.Optional && len(values) > 1 {
			return action.Call{}, fmt.Errorf("%s needs a value for %s, as in %[2]s=%s", name, param.Name, values[0])
		}
	}
	return action.Call{Action: name, Params: given}, nil
}

func actionNames(actions []action.Action) []string {
	return console.TextsOf(actions, func(a action.Action) string { return a.Name })
}
