package perfbench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/model/modeltest"
)

func arm(b *testing.B) (*rig.Workspace, *feetechsim.Arm) {
	workspace := newWorkspace(b)
	return workspace, workspace.Example("arm").Arm("arm")
}

// BenchmarkArm is a whole task, on a model.
func BenchmarkArm(b *testing.B) {
	b.Run("alone", func(b *testing.B) { armTask(b) })
	b.Run("supervised", func(b *testing.B) { armTask(b, "--broker", brokertest.Start(b).URL, "--listen", "127.0.0.1:0") })
}

func armTask(b *testing.B, flags ...string) {
	workspace, _ := arm(b)
	asked := make(chan bool, 10)
	server := modeltest.NewServer(b, func(r modeltest.Request) modeltest.Response {
		asked <- true
		return rig.Answer(r, map[string]string{"next_action": r.Questions[0].Criteria[1].Name, "place__pad": "middle"}, 1)
	})
	process := workspace.Start(append([]string{"run", "arm.yaml", "--model-url", server.URL}, flags...)...)
	rig.Await(b, "the first step", asked)
	rig.Await(b, "the second step", asked)
	b.ReportMetric(rig.MiB(process.Pid(), "RssFile"), "of-it-the-binary-MiB")
	reportMetric(b, "sentinel-own-MiB", rig.MiB(process.Sentinel().Pid, "RssAnon"), 5)
	reportMetric(b, "peak-MiB", process.PeakMiB(), 28)
	process.Wait().Want(b, 0)
}

// BenchmarkIdle is a served robot that waits for a task, with a broker and the dashboard.
func BenchmarkIdle(b *testing.B) {
	for _, example := range []string{"arm", "cart", "gantry"} {
		b.Run(example, func(b *testing.B) {
			workspace := newWorkspace(b)
			process := workspace.Start("serve", workspace.Example(example).File, "--model", "rules", "--broker", brokertest.Start(b).URL, "--listen", "127.0.0.1:0")
			process.AwaitLine("is idle")
			reportIdle(b, process)
		})
	}
}

func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		var ran time.Duration
		text, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(text), &ran)
		total += ran
	}
	return total
}

// BenchmarkStart times the way from exec to the model's first request. The arm's
// own part is from its first packet to its last.
func BenchmarkStart(b *testing.B) {
	const starts = 50
	workspace, emulated := arm(b)
	asked := make(chan time.Time, 1)
	server := modeltest.NewServer(b, func(r modeltest.Request) modeltest.Response {
		asked <- time.Now()
		return rig.Answer(r, nil, 1) // it escalates
	})
	var whole, devices []time.Duration
	for range starts {
		seen, began := len(emulated.Packets()), time.Now()
		process := workspace.Start("run", "arm.yaml", "--model-url", server.URL)
		at := rig.Await(b, "the first request", asked)
		process.Wait().Want(b, 1)
		var talked time.Duration
		for _, packet := range emulated.Packets()[seen:] {
			if packet.At.Before(at) {
				talked = packet.At.Sub(emulated.Packets()[seen].At)
			}
		}
		whole, devices = append(whole, at.Sub(began)), append(devices, talked)
	}
	reportMetric(b, "p50-ms", median(whole)/1e6, 30+median(devices)/1e6)
	b.ReportMetric(median(devices)/1e6, "of-it-the-arm-ms")
	reportMetric(b, "connections/start", float64(server.Connections())/starts, 1)
}

func BenchmarkSize(b *testing.B) {
	info, err := os.Stat(rig.CrossBuild(b, "GOARCH=arm64"))
	rig.Check(b, err)
	reportMetric(b, "arm64-MB", float64(info.Size())/1e6, 20)
}
