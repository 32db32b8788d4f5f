package cli

import (
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
)

func doctorCommand(program app.Program) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "doctor FILE",
		Short: "Check the board, the devices, the model and the broker; moves nothing",
		Long: `Check all that a run needs: the board, each port, servo and address, the readings
and interlocks, the model, the broker and the trace folder. Devices are only read.
The model is given time to load, asked three times, and then tried on longer and
longer states, to find out whether its server cuts them. If the file has images,
the model is also shown a test picture.

Exit codes: 0 nothing failed; 1 something did; 2 bad usage or a bad file.`,
		Args:              oneArgument("one robot file"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			target, err := program.LoadRobot(args[0])
			if err != nil {
				return err
			}
			if err := o.model.over(target.Settings()); err != nil {
				return err
			}
			if target.File.Broker, err = o.broker.over(target.File.Broker); err != nil {
				return err
			}
			if err := o.overRobot(target); err != nil {
				return err
			}
			if !console.PrintFindings(os.Stdout, target.Examine(untilSignalled(command.Context()), o.model.asksForModel(), sayWaiting)) {
				return exitNotCompleted
			}
			return nil
		},
	}
	command.Flags().BoolVar(&o.sim, "sim", false, "check emulators in place of the devices")
	o.registerLive(command)
	o.model.register(command.Flags())
	o.broker.register(command.Flags())
	return command
}
