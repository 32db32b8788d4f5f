package main

import (
	"encoding/json"
	"os"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/robot"
)

func toolsCommand() *cobra.Command {
	var asJSON bool
	var thresholds gateFlag
	command := &cobra.Command{
		Use:   "tools FILE",
		Short: "Print the compiled action space; opens no device",
		Args:  oneArgument("one robot file"),
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := robot.Load(args[0])
			if err != nil {
				return err
			}
			if file.Gate, err = thresholds.over(file.Gate); err != nil {
				return err
			}
			if !asJSON {
				return console.ToolsOf(file).Print(os.Stdout)
			}
			encoder := json.NewEncoder(os.Stdout)
			encoder.SetIndent("", "  ")
			encoder.SetEscapeHTML(false)
			return encoder.Encode(console.ToolsOf(file))
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	thresholds.register(command)
	return command
}
