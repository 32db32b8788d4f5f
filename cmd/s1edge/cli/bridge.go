package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"s1edge/runtime/bridge"
)

// drainTime is how long a signalled bridge waits for its requests in flight.
const drainTime = 5 * time.Second

func bridgeCommand() *cobra.Command {
	var where brokerFlags
	config := bridge.Config{Getenv: os.Getenv, Limits: bridge.DefaultLimits()}
	command := &cobra.Command{
		Use:   "bridge --broker URL",
		Short: "Answer robots on a broker from an HTTP model, so that no robot holds the key",
		Long: `Answer the requests of robots whose model.url is this broker, from an HTTP model.
Bridges on one broker share the load. Without --model-url, the model is TypeSafe's
if TYPESAFE_API_KEY is set, and else OpenRouter's, with OPENROUTER_API_KEY.
With --model-dialect openai it is OpenAI's, with OPENAI_API_KEY.

Exit codes: 0 ended by a signal; 2 bad usage.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if config.Broker, err = where.required(); err != nil {
				return err
			}
			return runBridge(command.Context(), config)
		},
	}
	flags, limits := command.Flags(), &config.Limits
	where.register(flags)
	flags.StringVar(&config.Model.Name, "model", "", "the model's `name`, for robots that give none")
	flags.StringVar(&config.Model.URL, "model-url", "", "the `URL` of a System One server")
	flags.Var((*dialectFlag)(&config.Model.Dialect), "model-dialect", dialectUsage)
	flags.StringVar(&config.Model.KeyEnv, "key-env", "", "the environment `variable` that holds the key for --model-url")
	flags.StringVar(&config.Model.KeyFile, "key-file", "", "or the `file` that holds it")
	flags.IntVar(&limits.RobotConcurrency, "robot-concurrency", limits.RobotConcurrency, "allow each robot `N` requests in flight")
	flags.Float64Var(&limits.RobotRate, "robot-rate", limits.RobotRate, "allow each robot `N` requests a second")
	flags.IntVar(&limits.RobotBurst, "robot-burst", limits.RobotBurst, "let each robot run `N` requests ahead of its rate")
	flags.IntVar(&limits.Concurrency, "concurrency", limits.Concurrency, "allow `N` requests in flight in all")
	flags.IntVar(&limits.Robots, "robots", limits.Robots, "keep track of `N` active robots at most")
	return command
}

func runBridge(ctx context.Context, config bridge.Config) error {
	signalled := untilSignalled(ctx)
	printer := newPrinter(false)
	defer printer.Close()
	config.Log = printer.Field
	running, err := bridge.Start(config)
	if err != nil {
		return err
	}
	<-signalled.Done()
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	running.Close(ctx)
	return nil
}
