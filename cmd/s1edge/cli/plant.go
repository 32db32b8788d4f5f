package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/settings"
	"s1edge/runtime/env"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/sentinel"
	"s1edge/runtime/supervise"
)

// A plant is what a cell drives: a robot file, or an outside environment.
type plant interface {
	// settings may be changed until open is called.
	settings() *settings.Settings
	// task returns the task of a name, or the first.
	task(name string) (env.Task, error)
	rules(task env.Task) rules.Policy
	// simulated reports whether nothing real is behind it, so that the rules may stand in for a model.
	simulated() bool
	// open takes control, and returns the plant's part of a supervisor's Config.
	open(ctx context.Context, c *cell) (supervise.Config, *sentinel.Sentinel, error)
	// notes are for the header of the next run, and worlds follow its end.
	notes() []string
	worlds() []string
	printTools(ctx context.Context, printer *console.Printer, asJSON bool) error
}

func (f *outsideFlags) checkArguments(command *cobra.Command, args []string) error {
	given := len(args)
	for _, flag := range []string{f.mcp, f.command, f.builtIn} {
		if flag != "" {
			given++
		}
	}
	if given != 1 {
		return fmt.Errorf("%s takes one robot file, or one of --mcp, --env-cmd and --env, and got %d; usage: %s", command.Name(), given, command.UseLine())
	}
	return nil
}

// loadPlant reads the plant's file. It opens and starts nothing.
func (o *options) loadPlant(args []string) (plant, error) {
	p := &o.plant
	if len(args) == 0 {
		if o.sim && p.builtIn == "" || o.forget || len(o.remember) > 0 || o.speed != 0 {
			return nil, errors.New("--sim, --speed, --remember and --forget are for a robot file; an outside environment is what it is")
		}
		return p.load()
	}
	if p.actions != "" || len(p.headers) > 0 || p.timeout != 0 {
		return nil, errors.New("--actions, --mcp-header and --env-timeout are for an outside environment, and not for a robot file")
	}
	return loadRobot(args[0], o)
}
