package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/runtime/broker"
	"s1edge/runtime/gate"
	"s1edge/runtime/model"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/model/rules"
	"s1edge/runtime/review"
	"s1edge/runtime/trace"
)

type replayFlags struct {
	gate     gateFlag
	model    httpmodel.Config
	deadline time.Duration
}

func traceReplayCommand() *cobra.Command {
	var f replayFlags
	command := &cobra.Command{
		Use:   "replay FILE",
		Short: "Put a run's answers, or another model's, through today's gate",
		Long: `Put a run's recorded answers through today's gate, at the run's own thresholds.
With --model or --model-url, that model is asked the recorded questions instead.

Exit codes: 0 every pick and verdict agrees; 1 some differ; 2 bad usage or a bad file.`,
		Args:              oneArgument(`a trace, or "last"`),
		ValidArgsFunction: completeTrace,
		RunE: func(command *cobra.Command, args []string) error {
			records, err := openTrace(args[0])
			if err != nil {
				return err
			}
			defer records.Close()
			return f.replay(command.Context(), records)
		},
	}
	f.gate.register(command)
	flags := command.Flags()
	flags.StringVar(&f.model.Name, "model", "", "the `name` of a model to ask")
	flags.StringVar(&f.model.URL, "model-url", "", "the `URL` of a System One server to ask, or of a broker with a bridge")
	flags.Var((*dialectFlag)(&f.model.Dialect), "model-dialect", dialectUsage)
	flags.StringVar(&f.model.KeyEnv, "key-env", "", "the environment `variable` that holds the key for --model-url")
	flags.StringVar(&f.model.KeyFile, "key-file", "", "or the `file` that holds it")
	flags.DurationVar(&f.deadline, "deadline", 30*time.Second, "how long that model has for each answer")
	return command
}

func (f *replayFlags) replay(ctx context.Context, records *trace.Reader) error {
	thresholds, err := f.gate.over(records.Header.Gate)
	if err != nil {
		return err
	}
	replay, asks := review.Replay{Gate: thresholds, Deadline: f.deadline}, f.model != httpmodel.Config{}
	heading := console.DescribeSource("recorded", records.Header.Model)
	if rules.StandsIn(f.model.Name) {
		return errors.New("the rules are in the robot file, and not in a trace; compare them with `s1edge bench FILE --vs-model rules`")
	} else if asks {
		client, err := app.DialModel(f.model, broker.Config{}, records.Header.Robot)
		if err != nil {
			return err
		}
		defer client.Close()
		if err := model.Prepare(ctx, client, f.deadline, 0, sayWaiting); err != nil {
			return notCompleted(err)
		}
		replay.Model, heading = client, heading+console.DescribeSource("asked", client.Name())
	}
	fmt.Println(heading + console.DescribeGate(thresholds))

	var agreement review.Agreement
	var gaveUp error
	err = replay.Run(ctx, records, func(step review.Step) error {
		if !step.ByPerson() && !step.Agrees() {
			fmt.Print(console.DescribeDifference("", step))
		}
		gaveUp = agreement.Add(step, asks)
		return gaveUp
	})
	fmt.Print(console.DescribeAgreement(agreement, asks), console.CutNote(records))
	if gaveUp != nil {
		fmt.Fprintln(os.Stderr, gaveUp)
	} else if err != nil {
		return err
	}
	if agreement.Agree < agreement.Steps {
		return exitNotCompleted
	}
	return nil
}

func traceGateCommand() *cobra.Command {
	var changes gateFlag
	command := &cobra.Command{
		Use:               "gate FILE…",
		Short:             "Count what each threshold would have refused in past runs",
		Args:              atLeast(1, `one or more traces, or "last"`),
		ValidArgsFunction: completeTrace,
		RunE: func(command *cobra.Command, args []string) error {
			tried, err := changes.over(gate.Defaults())
			if err != nil {
				return err
			}
			study, runs := review.NewStudy(tried.Read, tried.Write, tried.Destructive, tried.Finish), map[string]int{}
			for _, name := range args {
				records, err := openTrace(name)
				if err != nil {
					return err
				}
				thresholds, _ := changes.over(records.Header.Gate) // it was read above
				if err := cmp.Or(study.Add(command.Context(), records, thresholds), records.Close()); err != nil {
					return err
				}
				runs[rules.Unseeded(records.Header.Model)]++
				fmt.Print(console.CutNote(records))
			}
			if console.PrintStudy(os.Stdout, study, runs); len(changes) > 0 {
				console.PrintChanges(os.Stdout, study, strings.Join(changes, ","))
			}
			return nil
		},
	}
	changes.register(command)
	return command
}
