package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/port"
	"s1edge/envs/examples"
	"s1edge/envs/robot"
)

func initCommand() *cobra.Command {
	about := "Write an example robot file, and what it needs, into this folder.\n\nExamples:"
	var names []string
	for _, example := range examples.All() {
		about += fmt.Sprintf("\n  %-12s %s", example.Name, example.About)
		names = append(names, example.Name)
	}
	return &cobra.Command{
		Use:       "init NAME",
		Short:     "Write an example robot file",
		Long:      about,
		Args:      oneArgument("an example's name (" + strings.Join(names, ", ") + ")"),
		ValidArgs: names,
		RunE: func(_ *cobra.Command, args []string) error {
			example, err := examples.Find(args[0])
			if err != nil {
				return err
			}
			written, err := example.Write(".")
			if err != nil {
				return err
			}
			fmt.Printf("Wrote %s. Try it:\n  s1edge run %s --sim\n", strings.Replace(strings.Join(written, " and "), " and ", ", ", max(0, len(written)-2)), example.Files[0])
			if slices.Contains(example.Files, examples.SO101) {
				owned := examples.FindOwned(os.Getenv, port.ByID)
				if !slices.Contains(written, examples.SO101) { // the one in this folder is the person's own choice
					owned.Calibrations = nil
				}
				for _, note := range owned.Adopt(example.Files[0]) {
					fmt.Println(console.Line(note))
				}
			}
			return nil
		},
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the robot file, for an editor",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Print(robot.Schema) },
	}
}
