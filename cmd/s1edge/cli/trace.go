package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/runtime/trace"
)

func traceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trace",
		Short: "Read past runs, replay them, and study the gate on them",
		Long: `Read past runs, replay them, and study the gate on them. None of these touches a
device. FILE is a trace's path, a run's name from the list, or "last".`,
		RunE: needsCommand("list, show, replay or gate"),
	}
	command.AddCommand(traceListCommand(), traceShowCommand(), traceReplayCommand(), traceGateCommand())
	return command
}

func traceListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the runs in the state folder, newest first",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			state, err := app.StateDir()
			if err != nil {
				return err
			}
			if runs := trace.List(app.TracesIn(state)); asJSON {
				return printTracesAsJSON(runs)
			} else if len(runs) > 0 {
				return console.PrintTraces(os.Stdout, runs)
			}
			fmt.Println(console.Line("There are no traces in " + app.TracesIn(state) + " yet; each run writes one."))
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each run, with its path, its header and its end")
	return command
}

func printTracesAsJSON(runs []trace.Summary) error {
	type header struct {
		*trace.Header
		Actions struct{} `json:"actions,omitzero"` // a summary has none
	}
	type line struct {
		Path   string     `json:"path"`
		Header header     `json:"header"`
		End    *trace.End `json:"end"`
	}
	for _, run := range runs {
		text, _ := json.Marshal(line{run.Path, header{Header: run.Header}, run.End}) // it was decoded from JSON
		if _, err := fmt.Println(strings.TrimSpace(console.JSON(text))); err != nil {
			return err
		}
	}
	return nil
}

func traceShowCommand() *cobra.Command {
	var step uint
	command := &cobra.Command{
		Use:               "show FILE",
		Short:             "Print a run: its facts, what was withheld, and every distribution",
		Args:              oneArgument(`a trace, or "last"`),
		ValidArgsFunction: completeTrace,
		RunE: func(command *cobra.Command, args []string) error {
			records, err := openTrace(args[0])
			if err != nil {
				return err
			}
			defer records.Close()
			if command.Flags().Changed("step") {
				return console.ShowTrace(os.Stdout, records, int(step))
			}
			return console.ShowTrace(os.Stdout, records, console.AllSteps)
		},
	}
	command.Flags().UintVar(&step, "step", 0, "print step `N` alone, with its history and its long texts whole")
	return command
}

// openTrace takes a path, and failing that a run's name or "last".
func openTrace(name string) (*trace.Reader, error) {
	state, noState := app.StateDir()
	if _, err := os.Stat(name); err == nil || noState != nil || filepath.Base(name) != name || filepath.Ext(name) != "" {
		return trace.Open(name)
	}
	if name != "last" {
		return trace.Open(filepath.Join(app.TracesIn(state), name+".jsonl"))
	}
	runs := trace.List(app.TracesIn(state))
	if len(runs) == 0 {
		return nil, errors.New("there is no trace in " + app.TracesIn(state) + " yet; each run writes one")
	}
	return trace.Open(runs[0].Path)
}
