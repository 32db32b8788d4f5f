package stopbench

import (
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/sentinel"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The targets that do not depend on the trigger.
const (
	maxTimesBare = 2
	maxTravel    = 5 // degrees
)

type trigger struct {
	name   string
	signal syscall.Signal // with none, it is an interlock or an operator
	reason ending.Reason
	within time.Duration // for the p99; with none, the median is held against the bare program's
}

func (t trigger) remote() bool { return t.reason == ending.Operator }

var triggers = []trigger{
	{"signal", syscall.SIGINT, ending.Signal, 0},
	{"interlock", 0, ending.Interlock, 0},
	{"remote", 0, ending.Operator, 0},
	{"kill", syscall.SIGKILL, ending.RuntimeLost, 50 * time.Millisecond},
	{"frozen", syscall.SIGSTOP, ending.RuntimeLost, sentinel.DefaultHeartbeat + 50*time.Millisecond},
}

type programs struct{ s1edge, bare, subscriber string }

func BenchmarkStop(b *testing.B) {
	built := programs{rig.CrossBuild(b), rig.BuildTestdata(b, "bare"), rig.BuildTestdata(b, "subscriber")}
	for _, load := range []string{"idle", "busy"} {
		for _, kind := range []robotKind{cartKind, armKind} {
			for _, trigger := range triggers {
				b.Run(fmt.Sprintf("%s/%s/%s", load, kind.example, trigger.name), func(b *testing.B) {
					if load == "busy" {
						occupyCores(b, built.bare)
					}
					report(b, trigger, runTrials(b, built, kind, trigger))
				})
			}
		}
	}
}

func occupyCores(b *testing.B, bare string) {
	for range runtime.NumCPU() {
		spinner := exec.Command(bare)
		spinner.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		rig.Check(b, spinner.Start())
		b.Cleanup(func() {
			if spinner.Process.Kill() != nil || spinner.Wait() == nil {
				b.Error("a core was not kept busy")
			}
		})
	}
}

func runTrials(b *testing.B, built programs, kind robotKind, trigger trigger) []result {
	overlap := kind.overlap
	if trigger.signal == syscall.SIGSTOP {
		overlap = 10
	}
	results := make([]result, b.N)
	var taken atomic.Int64
	var quiet sync.RWMutex
	var runners sync.WaitGroup
	for range min(overlap, b.N) {
		r := newTrialRunner(b, built, kind, &quiet)
		if r.overMQTT = trigger.remote(); r.overMQTT {
			r.bare = built.subscriber
		}
		runners.Go(func() {
			for i := taken.Add(1) - 1; i < int64(b.N) && !b.Failed(); i = taken.Add(1) - 1 {
				results[i] = r.trial(trigger)
			}
		})
	}
	if runners.Wait(); b.Failed() {
		b.FailNow()
	}
	return results
}

// report only logs a target that is missed, since that depends on the machine.
func report(b *testing.B, trigger trigger, results []result) {
	metric := func(unit string, value, target float64) {
		if b.ReportMetric(value, unit); value > target && b.N > 1 {
			b.Logf("MISSED: %s is %.2f, and the target is %g", unit, value, target)
		}
	}
	none := math.Inf(1)
	bare := func(r result) float64 { return milliseconds(r.bare) }
	b.ReportMetric(0, "ns/op") // it would be mostly the wait for motion
	metric("p50-ms", percentile(results, 50, latencyOf), none)
	if trigger.within > 0 {
		metric("p99-ms", percentile(results, 99, latencyOf), milliseconds(trigger.within))
	} else {
		metric("p99-ms", percentile(results, 99, latencyOf), none)
		metric("bare-p50-ms", percentile(results, 50, bare), none)
		metric("bare-p99-ms", percentile(results, 99, bare), none)
		metric("x-bare", percentile(results, 50, latencyOf)/percentile(results, 50, bare), maxTimesBare)
	}
	if travel := percentile(results, 100, func(r result) float64 { return r.travel }); travel > 0 {
		metric("travel-deg", travel, maxTravel)
	}
}

// percentile goes by nearest rank.
func percentile(results []result, percent int, of func(result) float64) float64 {
	values := make([]float64, len(results))
	for i, r := range results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[(len(values)*percent+99)/100-1]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
