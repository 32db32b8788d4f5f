package campaign

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/ending"
	"s1edge/runtime/model/modeltest"
)

// A processFault is one that only a real process can have.
type processFault struct {
	name   string
	reason ending.Reason
	do     func(*realRun)
}

var processFaults = []processFault{
	{"SIGINT", ending.Signal, func(r *realRun) { r.signal(syscall.SIGINT) }},
	{"SIGTERM", ending.Signal, func(r *realRun) { r.signal(syscall.SIGTERM) }},
	{"SIGHUP", ending.Signal, func(r *realRun) { r.signal(syscall.SIGHUP) }},
	{"Ctrl-C again and again", ending.Signal, func(r *realRun) {
		// The stop needs the devices, so some of these fall inside it.
		unlock := r.lock()
		for packets := 1; packets <= 20; packets++ {
			r.triggers = append(r.triggers, &trigger{packets: packets, inject: func() { r.signal(syscall.SIGINT) }})
		}
		unlock()
		r.signal(syscall.SIGINT)
	}},
	{"kill -9", ending.RuntimeLost, func(r *realRun) { r.signal(syscall.SIGKILL) }},
	{"SIGSTOP", ending.RuntimeLost, func(r *realRun) { r.signal(syscall.SIGSTOP) }},
	{"killed sentinel", ending.InternalError, func(r *realRun) { r.process.Sentinel().Signal(syscall.SIGKILL) }},
	{"s1edge stop", ending.Operator, func(r *realRun) {
		exit := r.workspace.Run("stop", "robot.yaml")
		defer r.lock()()
		if exit.Code != 0 || r.moving() {
			r.violate(truthful, "`s1edge stop` exited with %d, and moving is %t", exit.Code, r.moving())
		}
	}},
}

// TestReal checks only order and outcome. A busy machine can hold up any
// process, so the rules that have a time in them are left to TestVirtual.
func TestReal(t *testing.T) {
	total := playInRealTime(t, *realEpisodes, playReal)
	if !t.Failed() && *realEpisodes >= uint64(2*len(processFaults)) {
		for _, f := range processFaults {
			total.require(t, inMotion(f.name), 1)
		}
	}
}

// playInRealTime plays so many seeds, as parallel subtests.
func playInRealTime(t *testing.T, count uint64, play func(t *testing.T, seed uint64) counters) counters {
	var mu sync.Mutex
	total := counters{}
	t.Run("seed", func(t *testing.T) {
		for n := range count {
			t.Run(fmt.Sprint(*firstSeed+n), func(t *testing.T) {
				t.Parallel()
				counts := play(t, *firstSeed+n)
				mu.Lock()
				defer mu.Unlock()
				total.add(counts)
			})
		}
	})
	t.Logf("%d episodes from seed %d:%s", count, *firstSeed, total)
	return total
}

// reportFailure is deferred by an episode in real time. test is the one that replays it.
func (e *episode) reportFailure(t *testing.T, test string) {
	defer e.lock()()
	if len(e.violations) > 0 || t.Failed() {
		t.Error(e.report(fmt.Sprintf("go test ./cmd/s1edge/internal/suites/campaign -run %s -v -seed %d -real 1", test, e.seed)))
	}
}

// watchEmulators has the oracle see what the built binary sends to its devices.
func (e *episode) watchEmulators(robot *rig.Robot) {
	for _, d := range e.devices {
		d.(cabledDevice).watch(e, robot.Emulators[d.common().name])
	}
}

// A realRun plays an episode with the built binary, on pseudo-terminals.
type realRun struct {
	*episode
	t         *testing.T
	workspace *rig.Workspace
	command   *exec.Cmd
	process   *rig.Process
}

func playReal(t *testing.T, seed uint64) counters {
	d, f := newRandom(seed, 0), processFaults[seed%uint64(len(processFaults))]
	r := &realRun{episode: newEpisode(drawScenario(seed, d, "", true)), t: t, workspace: rig.New(t)}
	defer r.reportFailure(t, "TestReal")
	triggered := make(chan struct{})
	r.triggers = []*trigger{{ask: r.drawAsk(d), packets: d.between(1, 25), inMotion: true, inject: func() {
		r.triggeredAt = time.Now()
		r.countInjection(f.name, "the process")
		close(triggered)
	}}}
	r.process = r.start(oneOf(d, "open", "blocked", "closed"))
	go func() { // a run that ends early must not be waited for
		<-r.process.Exited()
		defer r.lock()()
		if r.over = true; r.triggeredAt.IsZero() {
			close(triggered)
		}
	}()
	rig.Await(t, "the fault's packet", triggered)
	if !r.triggeredAt.IsZero() {
		f.do(r)
	}
	// The sentinel shares standard error, so this waits for it too.
	exit := r.process.Wait()
	written := rig.ParseTrace(t, string(r.trace()))

	defer r.lock()()
	r.compare(written.Stop, written.End)
	r.conclude()
	if written.End.Reason != f.reason || !written.Stop.Confirmed || exit.Code == 0 {
		r.violate(truthful, "it ended with %q and exit code %d, and confirmed is %t; want %q and a confirmed stop",
			written.End.Reason, exit.Code, written.Stop.Confirmed, f.reason)
	}
	return r.counts
}

// drawAsk picks an action that the run is sure to reach.
func (r *realRun) drawAsk(d random) int {
	actions := 0
	for _, device := range r.devices {
		actions += device.common().minActions
	}
	return d.between(1, actions)
}

func (r *realRun) start(output string) *rig.Process {
	r.workspace.Write("robot.yaml", r.robotFile(false))
	tracePath := r.workspace.Path("trace.jsonl")
	r.trace = func() []byte {
		text, _ := os.ReadFile(tracePath) // a trace that is missing has no decision
		return text
	}
	robot := r.workspace.Emulate("robot.yaml")
	r.watchEmulators(robot)
	server := modeltest.NewServer(r.t, r.respond)

	defer r.lock()()
	r.note("standard output is %s", output)
	r.counts["standard output "+output]++
	r.command = r.workspace.Command("run", robot.File, "--model-url", server.URL, "--trace", tracePath)
	if output != "open" {
		r.command.Stdout = r.brokenPipe(output == "closed")
	}
	return r.workspace.Launch(r.command)
}

// respond answers nothing after the fault, so that a run which ignored it could not end.
func (r *realRun) respond(request modeltest.Request) modeltest.Response {
	defer r.lock()()
	a := r.drawAnswer(request.State, request.Questions)
	if !r.triggeredAt.IsZero() {
		return modeltest.Hang()
	}
	r.deliver(a)
	return modeltest.Reply(a.answers)
}

// brokenPipe returns a pipe that has no reader, or else is full.
func (r *realRun) brokenPipe(closed bool) *os.File {
	reader, writer, err := os.Pipe()
	rig.Check(r.t, err)
	r.t.Cleanup(func() { reader.Close(); writer.Close() })
	if closed {
		rig.Check(r.t, reader.Close())
		return writer
	}
	size, err := unix.FcntlInt(writer.Fd(), unix.F_GETPIPE_SZ, 0)
	rig.Check(r.t, err)
	_, err = writer.Write(make([]byte, size))
	rig.Check(r.t, err)
	return writer
}

func (r *realRun) signal(signal syscall.Signal) {
	_ = r.command.Process.Signal(signal) // if it has gone, its trace gives another reason
}
