package stopbench

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/policy"
)

var (
	withSocket = rig.Edit{Old: "    speed: 90", New: "    follow: {socket: policy.sock, lasts: 1h, silence: 1m}\n    speed: 90"}
	byPolicy   = rig.Edit{Old: "{arm.move: {pose: far}}", New: "{arm.follow: {task: Swing round.}}"}
)

// followKind makes the swing of armKind under a policy, which sends so many goals for each line that it reads.
func followKind(goals int) robotKind {
	kind := armKind
	kind.edits = append(slices.Clip(kind.edits), withSocket, byPolicy)
	kind.started = func(r *trialRunner) {
		conn := dialPolicy(r.b, r.Workspace)
		go func() {
			defer conn.Close()
			for lines, line := json.NewDecoder(conn), (policy.State{}); lines.Decode(&line) == nil; {
				for range goals {
					_, _ = fmt.Fprintf(conn, `{"seq": %d, "joints": {%q: 100}}`+"\n", line.Seq, swinging) // the next read fails too
				}
			}
		}()
	}
	return kind
}

// dialPolicy is for a run that has enabled its arm, and so has opened its socket.
func dialPolicy(b *testing.B, w *rig.Workspace) net.Conn {
	conn, err := net.Dial("unix", w.Path("policy.sock"))
	rig.Check(b, err)
	return conn
}

// BenchmarkFollowHalt takes turns at a signal during a move, during `follow`, and during 10,000 goals a second.
func BenchmarkFollowHalt(b *testing.B) {
	built := programs{s1edge: rig.CrossBuild(b), bare: rig.BuildTestdata(b, "bare")}
	var quiet sync.RWMutex
	names, results := []string{"move", "follow", "flood"}, make([][]result, 3)
	var runners []*trialRunner
	for _, kind := range []robotKind{armKind, followKind(1), followKind(160)} {
		runners = append(runners, newTrialRunner(b, built, kind, &quiet))
	}
	for b.Loop() {
		for i, r := range runners {
			results[i] = append(results[i], r.trial(triggers[0]))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, name := range names {
		median := percentile(results[i], 50, latencyOf)
		b.ReportMetric(median, name+"-p50-ms")
		b.ReportMetric(percentile(results[i], 99, latencyOf), name+"-p99-ms")
		if i > 0 {
			b.ReportMetric(median/percentile(results[0], 50, latencyOf), name+"-x-move")
		}
	}
}

// BenchmarkFollowGoal times a goal from just before it is written to the socket until the emulator has it.
func BenchmarkFollowGoal(b *testing.B) {
	const budget = 20 // ms
	w := rig.NewFor(b, rig.CrossBuild(b))
	robot := w.Example("arm", followKind(0).edits...)
	heard, _ := arm{robot.Arm("arm")}.progress()
	process := w.Start("run", robot.File, "--model", "rules")
	rig.Await(b, "the first command", heard)
	conn := dialPolicy(b, w)
	defer conn.Close()

	var seq atomic.Uint64
	following := make(chan struct{})
	go func() {
		for lines, line := json.NewDecoder(conn), (policy.State{}); lines.Decode(&line) == nil; {
			if line.Following && seq.Swap(line.Seq) == 0 {
				close(following)
			}
		}
	}()
	rig.Await(b, "the step", following)
	arrived := make(chan feetechsim.Packet, 100)
	defer robot.Arm("arm").Observe(func(packet feetechsim.Packet) {
		if packet.Goals != nil {
			arrived <- packet
		}
	})()
	var results []result
	// The goals are a small step apart, so that each is one setpoint.
	for goal := feetechsim.Degrees(-99.6); b.Loop(); goal = -199.6 - goal {
		time.Sleep(rand.N(32 * time.Millisecond)) // anywhere in the runtime's cycle
		began := time.Now()
		_, err := fmt.Fprintf(conn, `{"seq": %d, "joints": {%q: %g}}`+"\n", seq.Load(), swinging, goal)
		rig.Check(b, err)
		packet := rig.Await(b, "the goal", arrived)
		for (packet.Goals[swinging] - goal).Abs() > 0.1 {
			packet = rig.Await(b, "the goal", arrived)
		}
		results = append(results, result{latency: packet.At.Sub(began)})
	}
	process.Signal(syscall.SIGINT)
	process.Wait()
	p99 := percentile(results, 99, latencyOf)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(results, 50, latencyOf), "p50-ms")
	if b.ReportMetric(p99, "p99-ms"); p99 > budget {
		b.Logf("MISSED: p99-ms is %.2f, and the target is %d", p99, budget)
	}
}

func latencyOf(r result) float64 { return milliseconds(r.latency) }
