package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"s1edge/envs/app"
	"s1edge/envs/robot"
	"s1edge/runtime/broker"
	"s1edge/runtime/supervise"
)

func stopCommand(program app.Program) *cobra.Command {
	var asJSON bool
	var where brokerFlags
	command := &cobra.Command{
		Use:   "stop FILE",
		Short: "Stop this robot now, whether or not a runtime is alive",
		Long: `Stop this robot now. A runtime that was started on FILE is reached even if the
file has since been broken or removed; with none, the devices are stopped directly.
The broker's flags are for devices that take commands over MQTT.

Exit codes: 0 every device confirmed; 2 there is no runtime, and the file names
no device; 3 a device did not confirm.`,
		Args:              oneArgument("one robot file"),
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			untilSignalled(command.Context()) // nothing cancels a stop
			stopped, err := robot.StopVia(args[0], where.overAnyway, program.Drivers()...)
			if err != nil {
				return err
			}
			// systemd runs this after every exit, and a restart is no person's stop.
			if os.Getenv("SERVICE_RESULT") == "" || !stopped.Confirmed {
				withdrawAuto(robot.NameOf(args[0]))
			}
			printer := newPrinter(asJSON)
			defer printer.Close()
			if printer.Show(stopped); !stopped.Confirmed {
				return exitUnconfirmed
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the stop's record")
	where.register(command.Flags())
	return command
}

// withdrawAuto keeps a robot from resuming automatic mode, where its program is not there to see to that.
func withdrawAuto(name string) {
	state, err := app.StateDir()
	if name == "" || err != nil { // then only a live program could be stopped, or none can have saved anything
		return
	}
	if err := supervise.NewPermission(state, filepath.Base(name)).Withdraw(); err != nil {
		warn(err.Error())
	}
}

// overAnyway lets a bad --broker fail only the devices that need it, since the others must still stop.
func (b *brokerFlags) overAnyway(file broker.Config) broker.Config {
	config, err := b.over(file)
	if err != nil {
		config.URL = b.URL
	}
	return config
}
