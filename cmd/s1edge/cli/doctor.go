package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
	"s1edge/runtime/checkup"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/trace"
)

func doctorCommand() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "doctor FILE",
		Short: "Check the board, the devices, the model and the broker; moves nothing",
		Long: `Check all that a run needs: the board, each port, servo and address, the readings
and interlocks, the model, the broker and the trace folder. Devices are only read.
The model is given time to load, asked three times, and then tried on longer and
longer states, to find out whether its server cuts them.

Exit codes: 0 nothing failed; 1 something did; 2 bad usage or a bad file.`,
		Args:              oneArgument("one robot file"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			file, err := robot.Load(args[0])
			if err != nil {
				return err
			}
			if err := o.model.over(&file.Settings); err != nil {
				return err
			}
			if file.Broker, err = o.broker.over(file.Broker); err != nil {
				return err
			}
			if !console.PrintFindings(os.Stdout, examine(untilSignalled(command.Context()), file, &o)) {
				return exitNotCompleted
			}
			return nil
		},
	}
	command.Flags().BoolVar(&o.sim, "sim", false, "check emulators in place of the devices")
	o.model.register(command.Flags())
	o.broker.register(command.Flags())
	return command
}

func examine(ctx context.Context, file *robot.File, o *options) []checkup.Finding {
	state, homeless := stateDir()
	findings := append(examineRobot(ctx, file, state, o.sim), examineModel(ctx, file, o)...)
	if file.Broker.URL != "" {
		findings = append(findings, checkup.Broker(ctx, file.Broker))
	}
	if homeless != nil {
		return append(findings, checkup.Of("traces", "", homeless))
	}
	return append(findings, checkup.Traces(tracesIn(state)))
}

func examineRobot(ctx context.Context, file *robot.File, state string, simulated bool) []checkup.Finding {
	nothingToStop := func(ending.Cause) *trace.Stop { return &trace.Stop{} }
	held, err := takeRobot(file, robot.GuardOptions{Simulated: simulated, ReadOnly: true, StateDir: state, Stop: nothingToStop, SentinelArgs: []string{"sentinel"}}, 0)
	if err != nil {
		return []checkup.Finding{checkup.Of("robot", "", err)}
	}
	defer held.close()
	return held.Examine(ctx)
}

func examineModel(ctx context.Context, file *robot.File, o *options) []checkup.Finding {
	decider, err := newDecider(&file.Settings, o.sim && o.model.name == "")
	defer decider.close()
	switch {
	case err != nil:
	case decider.noise != nil && !o.sim:
		err = errNoisyOnHardware
	case decider.remote == nil:
		return []checkup.Finding{checkup.Warn("model", "none is asked, since "+rules.Name+" is a fixed policy; for goals in words, set a key or --model-url")}
	default:
		err = awaitModel(ctx, decider.remote, file.Limits)
	}
	if err != nil {
		return []checkup.Finding{checkup.Of("model", "", err)}
	}
	answers := checkup.Model(ctx, decider.remote, file.Actions(), file.Limits.Deadline)
	if answers.Failed() {
		return []checkup.Finding{answers}
	}
	return []checkup.Finding{answers, checkup.State(ctx, decider.remote, file.Limits.StateTokens, file.Limits.Deadline)}
}

var errNoisyOnHardware = errors.New("the noisy rules make mistakes on purpose, so they drive only a simulation; add --sim, or use --model rules")
