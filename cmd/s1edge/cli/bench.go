package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"s1edge/cmd/s1edge/internal/console"
	"s1edge/envs/app"
	"s1edge/runtime/bench"
	"s1edge/runtime/trace"
)

const (
	mostSeeds = 100_000
	mostJobs  = 64
	// listPrice is TypeSafe's, in US dollars for a million input tokens.
	listPrice = 0.042
)

type benchFlags struct {
	program app.Program
	plan    bench.Plan
	a, b    armFlags
	builtIn string
	json    bool
}

func benchCommand(program app.Program) *cobra.Command {
	f := benchFlags{program: program}
	command := &cobra.Command{
		Use:   "bench FILE [OTHER_FILE]",
		Short: "Measure a set-up in simulation, or compare two on the same seeds",
		Long: `Run a robot's tasks, or the order desk, over seeded variations of a simulated
world. No hardware is opened. A second file or any --vs flag makes a second arm,
B, which is otherwise like A; the two then run in pairs on the same seeds.

Exit codes: 0 all ran; 1 it was cut short, nothing could be scored, or the report
could not be saved; 2 bad usage or a bad file.`,
		Example: `  s1edge bench --env order --seeds 100 --model noisy-rules --vs-gate write=0.95,destructive=0.95
  s1edge bench arm.yaml --vs-model rules --max-cost 0.50
  s1edge bench feeder.yaml --vs-filter=false`,
		RunE: f.run,
	}
	flags, plan := command.Flags(), &f.plan
	f.a.register(flags, "", "")
	f.b.register(flags, "vs-", "for B: ")
	flags.StringVar(&f.builtIn, "env", "", "in place of FILE: `order` for the order desk, or order:SCENARIO for one of its tasks")
	flags.Bool("sim", true, "changes nothing: a bench is always simulated")
	flags.StringArrayVar(&plan.Tasks, "task", nil, "run the task of this `name`; may be repeated (default: every task that has a done)")
	flags.IntVar(&plan.Seeds, "seeds", 20, "run each task in `N` worlds")
	flags.Uint64Var(&plan.FirstSeed, "seed", 1, "the first world's `number`")
	flags.IntVar(&plan.Jobs, "jobs", 4, "run `N` worlds of each arm at once")
	flags.Float64Var(&plan.MaxCost, "max-cost", 0, "end when this many US `dollars` are spent")
	flags.DurationVar(&plan.MaxTime, "max-time", 0, "end after this long, as in 10m")
	flags.Float64Var(&plan.Price, "price", listPrice, "US `dollars` for a million input tokens, where the server gives no cost")
	flags.StringVar(&plan.Folder, "out", "", "the `folder` for the reports and traces (default: a new one, here)")
	flags.BoolVar(&f.json, "json", false, "print the report as JSON")
	return command
}

func (f *benchFlags) check(command *cobra.Command, files []string) error {
	switch plan, given := f.plan, command.Flags().Changed; {
	case len(files) > 2 || (len(files) == 0) == (f.builtIn == ""):
		return fmt.Errorf("bench takes one or two robot files, or --env order; usage: %s", command.UseLine())
	case plan.Seeds < 1 || plan.Seeds > mostSeeds:
		return fmt.Errorf("--seeds is %d; use from 1 to %d", plan.Seeds, mostSeeds)
	case plan.Jobs < 1 || plan.Jobs > mostJobs:
		return fmt.Errorf("--jobs is %d; use from 1 to %d", plan.Jobs, mostJobs)
	case given("max-cost") && !(plan.MaxCost > 0), given("max-time") && plan.MaxTime <= 0:
		return errors.New("--max-cost and --max-time must be above zero, as in --max-cost 0.50 --max-time 10m")
	case !(plan.Price >= 0 && plan.Price <= 1e6):
		return errors.New("--price must be zero or more, as in 0.042")
	}
	return nil
}

func (f *benchFlags) run(command *cobra.Command, files []string) error {
	if err := f.check(command, files); err != nil {
		return err
	}
	layers := [][]armFlags{{f.a}}
	if len(files) == 2 || f.b.given() {
		layers = append(layers, []armFlags{f.a, f.b})
	}
	var arms []benchArm
	for i, layers := range layers {
		scenario, err := f.loadScenario(files, i)
		if err != nil {
			return err
		}
		if f.plan.Tasks, err = scenario.choose(f.plan.Tasks); err != nil {
			return err
		}
		arm, err := scenario.arm(layers)
		if err != nil {
			return err
		}
		defer arm.model.Close()
		arms, f.plan.Arms = append(arms, arm), append(f.plan.Arms, arm.Arm)
	}
	f.plan.Folder = cmp.Or(f.plan.Folder, "bench-"+trace.NewRunID())
	if err := bench.Reserve(f.plan.Folder); err != nil {
		return err
	}
	ctx := untilSignalled(command.Context())
	for _, arm := range arms {
		if err := arm.model.Await(ctx, arm.limits, sayWaiting); err != nil {
			return notCompleted(err)
		}
	}
	return f.conclude(f.watch(ctx, bench.New(f.plan)))
}

func (f *benchFlags) loadScenario(files []string, arm int) (scenario, error) {
	if f.builtIn != "" {
		return deskScenario(f.builtIn)
	}
	return robotScenario(f.program, files[min(arm, len(files)-1)])
}

// watch runs a bench, and saves its report as it goes, so that even a kill loses little.
func (f *benchFlags) watch(ctx context.Context, running *bench.Bench) *bench.Report {
	const drawPeriod, savePeriod = 100 * time.Millisecond, 5 * time.Second
	over := make(chan struct{})
	go func() { running.Run(ctx); close(over) }()
	progress := console.ProgressBar{Out: os.Stderr, Terminal: term.IsTerminal(int(os.Stderr.Fd()))}
	defer progress.End()
	for draw, save := time.Tick(drawPeriod), time.Tick(savePeriod); ; {
		select {
		case <-draw:
			progress.Show(running.Progress())
		case <-save:
			unfinished := running.Report()
			unfinished.CutShort = "it was still running when this was saved"
			_ = unfinished.Save(f.plan.Folder) // the last save says so if it fails too
		case <-over:
			progress.Show(running.Progress())
			return running.Report()
		}
	}
}

func (f *benchFlags) conclude(report *bench.Report) error {
	failure := report.Save(f.plan.Folder)
	if f.json {
		data, _ := report.JSON() // Save has said so if it fails
		fmt.Print(console.JSON(data))
	} else if console.PrintBench(os.Stdout, report); failure == nil {
		fmt.Println(console.Line("Wrote " + filepath.Join(f.plan.Folder, bench.HTMLFile) + ", with " + bench.JSONFile + " and the traces beside it."))
	}
	if failure != nil {
		warn("cannot save the report: " + failure.Error())
	}
	if failure != nil || report.CutShort != "" || report.Scored == 0 {
		return exitNotCompleted
	}
	return nil
}
