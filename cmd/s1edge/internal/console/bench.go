package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"s1edge/runtime/bench"
)

// A ProgressBar is redrawn in place on a terminal, and elsewhere prints a line for each tenth.
type ProgressBar struct {
	Out      io.Writer
	Terminal bool
	tenths   int
}

// Show draws how far a bench has come.
func (p *ProgressBar) Show(done, planned int, spent float64) {
	line := fmt.Sprintf("%s %d of %d, $%.4f", bar(float64(done)/float64(planned)), done, planned, spent)
	if p.Terminal {
		fmt.Fprint(p.Out, "\r", line)
	} else if tenths := 10 * done / planned; tenths > p.tenths {
		p.tenths = tenths
		fmt.Fprintln(p.Out, line)
	}
}

// End leaves the bar's line.
func (p *ProgressBar) End() {
	if p.Terminal {
		fmt.Fprintln(p.Out)
	}
}

// PrintBench prints a bench's report.
func PrintBench(out io.Writer, r *bench.Report) {
	unit := map[bool]string{true: "pairs", false: "runs"}[len(r.Arms) == 2]
	for _, arm := range r.Arms {
		fmt.Fprint(out, rows("", arm.Label, arm.Source+", on "+arm.Model,
			fmt.Sprintf("gate %s; filter %s", thresholds(arm.Gate), map[bool]string{true: "on", false: "off"}[arm.Filter])))
	}
	fmt.Fprint(out, field("tasks", strings.Join(r.Tasks, ", ")),
		field(unit, fmt.Sprintf("%d scored and %d not, of %d planned, in %.0f s and for $%.4f", r.Scored, r.Unscored, r.Planned, r.Seconds, r.Spent)),
		rows("", "cut short", r.CutShort), rows("", "note", r.Notes...), "\n")
	printArms(out, r)
	if len(r.Comparison) == 0 {
		return
	}
	table := newTable(out)
	fmt.Fprintln(table, "A against B\twins\tlosses\tties\tsign test\tA less B, per pair (95%)\tverdict")
	for _, c := range r.Comparison {
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%s\t%s\n", c.Of, c.Wins, c.Losses, c.Ties, c.Chance(), c.Spread(), c.Verdict)
	}
	fmt.Fprintln(table)
	_ = table.Flush() // as with Fprint
}

func printArms(out io.Writer, r *bench.Report) {
	table := newTable(out)
	row := func(name string, cells func(bench.ArmReport) (inAll, perGoal string)) {
		line := name
		for _, arm := range r.Arms {
			inAll, perGoal := cells(arm)
			line += "\t" + inAll + "\t" + perGoal
		}
		fmt.Fprintln(table, line)
	}
	row("", func(a bench.ArmReport) (string, string) { return a.Label + " in all", "per goal met" })
	row("goals met", func(a bench.ArmReport) (string, string) { return fmt.Sprintf("%d of %d", a.GoalsMet, r.Scored), "" })
	row("  95% interval", func(a bench.ArmReport) (string, string) { return a.GoalRate.Percent(), "" })
	for _, measure := range bench.Measures {
		row(measure.Name, func(a bench.ArmReport) (string, string) { return measure.Of(&a.Total), measure.Of(a.PerGoalMet) })
	}
	row("latency p50, p95", func(a bench.ArmReport) (string, string) {
		return fmt.Sprintf("%.1f, %.1f ms", a.MedianMS, a.SlowMS), ""
	})
	endings := maps.Clone(r.Arms[0].Endings)
	maps.Copy(endings, r.Arms[len(r.Arms)-1].Endings)
	for _, reason := range slices.Sorted(maps.Keys(endings)) {
		row("ended by "+string(reason), func(a bench.ArmReport) (string, string) { return fmt.Sprint(a.Endings[reason]), "" })
	}
	fmt.Fprintln(table)
	_ = table.Flush() // as with Fprint
}
