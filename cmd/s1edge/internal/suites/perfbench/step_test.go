package perfbench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// reportMetric only logs a target that is missed, since that depends on the machine.
func reportMetric(b *testing.B, unit string, value, target float64) {
	b.ReportMetric(0, "ns/op")
	if b.ReportMetric(value, unit); value > target {
		b.Logf("MISSED: %s is %.2f, and the target is %g", unit, value, target)
	}
}

func newWorkspace(b *testing.B) *rig.Workspace {
	return rig.NewFor(b, rig.CrossBuild(b))
}

// steps starts a run that goes on for so many steps, and prints its lines for people into a file.
func steps(b *testing.B, workspace *rig.Workspace, server *timingServer, count int, environment ...string) *rig.Process {
	command := workspace.Command(append([]string{"run", "--model-url", server.URL, "--max-steps", fmt.Sprint(count), "--timeout", "1h"}, environment...)...)
	output, err := os.Create(workspace.Path("output"))
	rig.Check(b, err)
	defer output.Close()
	command.Stdout = output
	return workspace.Launch(command)
}

func wantSteps(b *testing.B, gaps []time.Duration, count int) {
	if len(gaps) != count-1 {
		b.Fatalf("the run made %d requests, want %d", len(gaps)+1, count)
	}
}

var inProcess = []string{"--env", "order:ship_cheapest"}

// BenchmarkStep takes turns with the bare client, so that both meet the same machine.
func BenchmarkStep(b *testing.B) {
	const count, rounds = 2000, 9
	bare := rig.BuildTestdata(b, "bare")
	program, _ := filepath.Abs("testdata/desk.py")
	actions, _ := filepath.Abs(rig.Source("envs/order/actions.yaml"))
	python := []string{"--env-cmd", rig.Need(b, "python3") + " " + program, "--actions", actions, "--goal", "Ship the whole order, as cheaply as possible."}
	for _, kind := range []struct {
		name        string
		environment []string
		target      float64
	}{{"in-process", inProcess, 6}, {"python", python, 6}} {
		b.Run(kind.name, func(b *testing.B) {
			workspace, server := newWorkspace(b), newTimingServer(b)
			workspace.Setenv("PATH", os.Getenv("PATH"))
			var ours, theirs, ratios, means []float64
			for range rounds {
				steps(b, workspace, server, count, kind.environment...).Wait()
				gaps, body := server.take()
				wantSteps(b, gaps, count)
				workspace.Write("body", body)
				workspace.Launch(exec.Command(bare, server.URL, workspace.Path("body"), fmt.Sprint(count))).Wait().Want(b, 0)
				bareGaps, _ := server.take()
				ours, theirs = append(ours, median(gaps)/1000), append(theirs, median(bareGaps)/1000)
				ratios, means = append(ratios, median(gaps)/median(bareGaps)), append(means, sum(gaps)/sum(bareGaps))
			}
			b.ReportMetric(median(ours), "p50-µs")
			b.ReportMetric(median(theirs), "bare-p50-µs")
			b.ReportMetric(median(means), "x-bare-mean")
			reportMetric(b, "x-bare", median(ratios), kind.target)
		})
	}
}

func sum(gaps []time.Duration) (total float64) {
	for _, gap := range gaps {
		total += float64(gap)
	}
	return total
}

// BenchmarkLongRun holds the end of a long run against its start, and against a short run.
func BenchmarkLongRun(b *testing.B) {
	const short, long = 2000, 100_000
	workspace, server := newWorkspace(b), newTimingServer(b)
	shortPeak := steps(b, workspace, server, short, inProcess...).PeakMiB()
	server.take()
	longPeak := steps(b, workspace, server, long, inProcess...).PeakMiB()
	gaps, _ := server.take()
	wantSteps(b, gaps, long)
	reportMetric(b, "last/first-tenth", median(gaps[9*long/10:])/median(gaps[:long/10]), 1.2)
	reportMetric(b, "peak-MiB", longPeak, 28)
	reportMetric(b, "long/short-MiB", longPeak/shortPeak, 1.1)
}
