// Package cli is the s1edge command, for a program that adds drivers of its own.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/drivers/driver"
	"s1edge/envs/app"
	"s1edge/runtime/ending"
)

// An exitCode ends the program, once everything has been said. Any other error
// is bad usage or a bad file.
type exitCode int

const (
	exitNotCompleted exitCode = 1
	exitUsage        exitCode = 2 // nothing was opened
	exitUnconfirmed  exitCode = 3 // a stop was not confirmed
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// notCompleted prints a failure that is no fault of the command line.
func notCompleted(failure error) error {
	warn(failure.Error())
	return exitNotCompleted
}

func warn(text string) { fmt.Fprintln(os.Stderr, console.Line(text)) }

func newPrinter(json bool) *console.Printer { return console.NewPrinter(os.Stdout, os.Stderr, json) }

// jsonArg tells the sentinel how its runtime prints.
const jsonArg = "--json="

// Main is the whole s1edge program, with any drivers that are not built in. It exits if a command fails.
func Main(extra ...driver.Driver) {
	var err error
	if app.IsSentinel() {
		printer := newPrinter(slices.Contains(os.Args, jsonArg+"true"))
		err = app.RunSentinel(printer.Show, extra...)
		printer.Close()
	} else {
		err = rootCommand(app.Init(extra...)).Execute()
	}
	if err == nil {
		return
	}
	code, said := errors.AsType[exitCode](err)
	if !said {
		code = exitUsage
		fmt.Fprintln(os.Stderr, console.Lines(err.Error()))
	}
	os.Exit(int(code))
}

func rootCommand(program app.Program) *cobra.Command {
	root := &cobra.Command{
		Use:   "s1edge",
		Short: "Let a decision model drive a robot, behind a local gate and a stop latch",
		Example: `  s1edge init arm
  s1edge run arm.yaml --sim`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: refuseEmptyFlags,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && strings.HasPrefix(invalid.Unwrap().Error(), "time: ") {
			return fmt.Errorf("--%s must be a time with its unit, not %.40q; write it like 500ms, 2s or 10m, and days in hours, like 48h",
				invalid.GetFlag().Name, invalid.GetValue())
		}
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	cobra.EnableCommandSorting = false // they are in the order in which a new robot needs them
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Set a robot up", initCommand(), toolsCommand(program), doctorCommand(program), teachCommand(program), tryCommand(program), relaxCommand(program))
	group("Run it", runCommand(program), serveCommand(program), stopCommand(program))
	group("Supervise it", dashboardCommand(), ctlCommand(), mcpCommand(), bridgeCommand())
	group("Learn from it", traceCommand(), benchCommand(program))
	root.AddCommand(schemaCommand(), versionCommand())
	return root
}

// refuseEmptyFlags keeps --task "$UNSET" from starting the default task, and
// the like for every other flag.
func refuseEmptyFlags(command *cobra.Command, _ []string) error {
	var empty []error
	command.Flags().Visit(func(flag *pflag.Flag) {
		if strings.TrimSpace(flag.Value.String()) == "" {
			empty = append(empty, fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	return errors.Join(empty...)
}

// needsCommand fails, where cobra would print help and exit 0, which a script
// would take for a stop if it misspelt one.
func needsCommand(choices string) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs a command; use %s", command.Name(), choices)
		}
		return fmt.Errorf("%s has no command %.40q; use %s", command.Name(), args[0], choices)
	}
}

func oneArgument(what string) cobra.PositionalArgs { return arguments(1, 1, what) }

func atLeast(count int, what string) cobra.PositionalArgs { return arguments(count, math.MaxInt, what) }

// arguments says what is missing in the words of the command's own usage.
func arguments(least, most int, what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s, and got %d arguments; usage: %s", command.Name(), what, len(args), command.UseLine())
		}
		return nil
	}
}

// release is set by the Makefile.
var release string

func version() string {
	stamped := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = strings.Trim(build.Main.Version, "()")
	}
	return cmp.Or(release, stamped, "devel")
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			fmt.Printf("s1edge %s (%s, %s/%s)\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// untilSignalled returns a context that a signal cancels. The handlers stay
// for good, so that a second Ctrl-C cannot kill the process during its stop.
func untilSignalled(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	// Ctrl-Z and Ctrl-\ stop the robot too, where they would leave it unwatched. SIGABRT is systemd's watchdog.
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGABRT)
	// A standard output that is closed, or is another job's, must not end or freeze the process.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTTOU, syscall.SIGTTIN)
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		cancel(ending.Because(ending.Signal, "received %s", unix.SignalName(received)))
	}()
	return ctx
}
