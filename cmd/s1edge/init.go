package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/envs/examples"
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
			fmt.Printf("Wrote %s. Try it:\n  s1edge run %s --sim\n", strings.Join(written, " and "), example.Files[0])
			return nil
		},
	}
}
