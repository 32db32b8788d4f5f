package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
)

func toolsCommand() *cobra.Command {
	var flags options
	command := &cobra.Command{
		Use:               "tools FILE",
		Short:             "Print the compiled action space; opens no device",
		Args:              flags.plant.checkArguments,
		ValidArgsFunction: completeFile,
		RunE: func(command *cobra.Command, args []string) error {
			p, err := flags.loadPlant(args)
			if err != nil {
				return err
			}
			if p.settings().Gate, err = flags.gate.over(p.settings().Gate); err != nil {
				return err
			}
			printer := console.NewPrinter(os.Stdout, os.Stderr, flags.json)
			defer printer.Close()
			return p.printTools(untilSignalled(command.Context()), printer, flags.json)
		},
	}
	command.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	flags.gate.register(command)
	flags.plant.register(command.Flags())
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
