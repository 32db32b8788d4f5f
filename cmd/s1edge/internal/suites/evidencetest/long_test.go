package evidencetest

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

// BenchmarkLongTrace reports each command's peak memory on a million records, over that on ten thousand.
func BenchmarkLongTrace(b *testing.B) {
	workspace := rig.New(b)
	workspace.Run("run", "--env", "order:ship_cheapest").Want(b, 0)
	lines := strings.SplitAfter(workspace.LastTrace().Text, "\n")
	header, steps := lines[0], lines[1:len(lines)-3]
	for name, records := range map[string]int{"short.jsonl": 10_000, "long.jsonl": 1_000_000} {
		file, err := os.Create(workspace.Path(name))
		rig.Check(b, err)
		out := bufio.NewWriter(file)
		_, _ = out.WriteString(header)
		for n := range records {
			_, _ = out.WriteString(steps[n%len(steps)])
		}
		if out.Flush() != nil || file.Close() != nil {
			b.Fatal("the disk is full")
		}
	}
	nowhere, _ := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	defer nowhere.Close()
	for _, verb := range []string{"show", "replay", "gate"} {
		b.Run(verb, func(b *testing.B) {
			peak := func(name string) float64 {
				command := workspace.Command("trace", verb, name)
				command.Stdout = nowhere
				process := workspace.Launch(command)
				defer func() { process.Wait().Want(b, 0) }()
				return process.PeakMiB()
			}
			short, long := peak("short.jsonl"), peak("long.jsonl")
			b.ReportMetric(long, "MiB")
			b.ReportMetric(long/short, "long/short")
		})
	}
}
