package stopbench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
)

var soak = flag.Duration("soak", 0, "how `long` BenchmarkHeartbeat runs")

// repeatedDrives has the cart drive, write its trace and save its memory, step after step. Only the sentinel is impatient.
var repeatedDrives = append(rig.CartTimeouts("20s", "20s"), []rig.Edit{
	{Old: "lasts: 3s", New: "lasts: 200ms"}, {Old: "per_second: -1.5", New: "per_second: 0"},
	{Old: "repeats: 20", New: "repeats: 100\n    remember: {trips: '${memory.trips + 1}'}"},
	{Old: "facts:", New: "memory: {trips: 0}\nlimits: {steps: 10000, time: 24h}\nfacts:\n  trips: memory.trips"},
}...)

// BenchmarkHeartbeat counts how often a sentinel kills a healthy runtime, with every core
// and the disk saturated. A cart for each heartbeat runs at the same time, under the same load.
func BenchmarkHeartbeat(b *testing.B) {
	if *soak == 0 {
		b.Skip("run `make bench-heartbeat`")
	}
	binary := rig.CrossBuild(b)
	occupyCores(b, rig.BuildTestdata(b, "bare"))
	ctx, cancel := context.WithTimeout(b.Context(), *soak)
	defer cancel()
	var all sync.WaitGroup
	var mu sync.Mutex
	report := func(value float64, unit string) {
		mu.Lock()
		defer mu.Unlock()
		b.ReportMetric(value, unit)
	}
	disk := b.TempDir()
	all.Go(func() { report(float64(occupyDisk(ctx, b, disk))/1e6/soak.Seconds(), "MB/s-written") })
	for _, heartbeat := range []string{"100ms", "150ms", "200ms", "300ms"} {
		workspace := rig.NewFor(b, binary)
		workspace.Example("cart", append([]rig.Edit{rig.Add("sentinel: {heartbeat: " + heartbeat + "}")}, repeatedDrives...)...)
		all.Go(func() {
			trips, steps := keepRunning(ctx, workspace)
			report(float64(trips), "trips-at-"+heartbeat)
			report(float64(steps), "steps-at-"+heartbeat)
		})
	}
	all.Wait()
}

func keepRunning(ctx context.Context, workspace *rig.Workspace) (trips, steps int) {
	for ctx.Err() == nil {
		process := workspace.Start("run", "cart.yaml", "--model", "rules", "--forget")
		select {
		case <-process.Exited():
		case <-ctx.Done():
			process.Signal(syscall.SIGTERM)
		}
		exit := process.Wait()
		if steps += strings.Count(exit.Stdout, "ok after"); strings.Contains(exit.Stdout, "missed its heartbeat") {
			trips++
		}
		if _, why, _ := strings.Cut(exit.Stdout, "\nend "); ctx.Err() == nil {
			fmt.Printf("%s: a run ended early: %.200s %.200s\n", time.Now().Format(time.TimeOnly), strings.Join(strings.Fields(why), " "), exit.Stderr)
		}
	}
	return trips, steps
}

// occupyDisk writes and syncs without a pause, and returns how many bytes.
func occupyDisk(ctx context.Context, b *testing.B, folder string) (written int) {
	for block := make([]byte, 256<<20); ctx.Err() == nil; written += len(block) {
		file, err := os.OpenFile(folder+"/load", os.O_WRONLY|os.O_CREATE, 0o600) // over the same blocks
		if err == nil {
			_, err = file.Write(block)
		}
		if err != nil || file.Sync() != nil || file.Close() != nil {
			b.Errorf("the disk was not kept busy: %v", err)
			break
		}
	}
	return written
}
