package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
)

func toolsCommand(program app.Program) *cobra.Command {
	flags := options{program: program}
	command := &cobra.Command{
		Use:               "tools FILE",
		Short:             "Print the compiled action space; opens no device",
		Args:              flags.outside.checkArguments,
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			target, err := flags.loadTarget(args)
			if err != nil {
				return err
			}
			if target.Settings().Gate, err = flags.gate.over(target.Settings().Gate); err != nil {
				return err
			}
			if robot, is := target.(*app.Robot); is {
				return printTools(console.ToolsOf(robot.File), flags.json)
			}
			flags.printer = newPrinter(flags.json)
			defer flags.printer.Close()
			space, err := target.(*app.Outside).Space(untilSignalled(command.Context()))
			if err != nil {
				return flags.explain(err)
			}
			return printTools(console.OutsideToolsOf(space), flags.json)
		},
	}
	command.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	flags.gate.register(command)
	flags.outside.register(command.Flags())
	return command
}

func printTools(tools interface{ Print(io.Writer) error }, asJSON bool) error {
	if !asJSON {
		return tools.Print(os.Stdout)
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(tools); err != nil {
		return err
	}
	_, err := io.WriteString(os.Stdout, console.JSON(encoded.Bytes()))
	return err
}
