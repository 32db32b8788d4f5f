package cli

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/conf"
	"s1edge/envs/app"
	"s1edge/envs/robot"
	"s1edge/runtime/action"
	"s1edge/runtime/env"
	"s1edge/runtime/trace"
)

// These complete a command line. They read files, and open no device.

func completeFile(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

// completeIn offers what list finds in the robot file that is the first argument.
func completeIn(program app.Program, list func(file *robot.File, rest []string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return completeFile(command, args, begun)
		}
		var words []string
		if target, err := program.LoadRobot(args[0]); err == nil {
			words = offerable(list(target.File, args[1:]), begun)
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

// offerable keeps a file's odder text from the shell, which may expand what it is offered.
func offerable(words []string, begun string) []string {
	return slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(word, begun) || !conf.MadeOf(word, "_=.-", unicode.L, unicode.M, unicode.N)
	})
}

func completeTask(program app.Program) cobra.CompletionFunc {
	return completeIn(program, func(file *robot.File, _ []string) []string {
		return console.TextsOf(file.Tasks(), func(task env.Task) string { return task.Name })
	})
}

func completeCall(program app.Program) cobra.CompletionFunc {
	return completeIn(program, func(file *robot.File, call []string) (pairs []string) {
		if len(call) == 0 {
			return actionNames(file.Actions())
		}
		declared, _ := action.Offers(file.Actions()).Find(call[0])
		for _, param := range declared.Params {
			for _, value := range console.ValuesOf(param) {
				pairs = append(pairs, param.Name+"="+value)
			}
		}
		return pairs
	})
}

func completeTrace(_ *cobra.Command, _ []string, begun string) (names []string, _ cobra.ShellCompDirective) {
	names = []string{"last"}
	if state, err := app.StateDir(); err == nil {
		for _, run := range trace.List(app.TracesIn(state)) {
			names = append(names, run.Header.Run)
		}
	}
	return offerable(names, begun), cobra.ShellCompDirectiveDefault
}
