package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/serial/serialsim"
	"s1edge/runtime/ending"
)

// A loss is a way for the runtime to go, with the sentinel's words for it.
type loss struct {
	inflict func(*rig.Process)
	detail  string
}

var losses = map[string]loss{
	"killed":           {func(p *rig.Process) { p.Signal(syscall.SIGKILL) }, "died"},
	"its group killed": {func(p *rig.Process) { _ = syscall.Kill(-p.Pid(), syscall.SIGKILL) }, "died"},
	"frozen":           {func(p *rig.Process) { p.Signal(syscall.SIGSTOP) }, "missed its heartbeat of 500ms"},
}

func TestLostRuntimeLeavesTheArmHolding(t *testing.T) {
	t.Parallel()
	rig.Each(t, losses, func(t *testing.T, loss loss) {
		a := newArm(t)
		var jaws feetechsim.JointState
		a.carry(func(process *rig.Process) {
			jaws = a.Emulator.Joint("gripper")
			loss.inflict(process)
		}).Wait().Want(t,

			-1)

		a.wantStoppedOnTheWay()
		a.Robot.Unplug("arm") // the observer has returned
		if now := a.Emulator.Joint("gripper"); now.Goal != jaws.Goal {
			t.Errorf("the jaws' goal went from %.1f to %.1f", jaws.Goal, now.Goal)
		}
		trace := a.LastTrace()
		wantEnded(t, trace, ending.RuntimeLost, loss.detail)
		if trace.End.Steps != 2 || trace.End.Executed != 2 || trace.Stop.Devices[0].Outcome != "confirmed" {
			t.Errorf("the end is %+v, after %+v", trace.End, trace.Stop)
		}

		// The claims are free, and the interrupted action is not forgotten.
		a.Robot.Plug("arm")
		a.wantEnd(a.run("--model", "rules"), ending.MemoryUnsure)
	})
}

func TestLostRuntimeLeavesTheCartStopped(t *testing.T) {
	t.Parallel()
	rig.Each(t, losses, func(t *testing.T, loss loss) {
		c := newEndlessCart(t)
		process := c.drive()
		sentinel := process.Sentinel()
		loss.inflict(process)
		exit := process.Wait()
		sentinel.Wait()
		exit.Want(t, -1)
		c.wantStopped()
		wantEnded(t, c.LastTrace(), ending.RuntimeLost, loss.detail)
		rig.WantText(t, exit.Stdout, "base confirmed", "stopped (runtime_lost)")
	})
}

func TestSentinelIsReadyBeforeAnythingIsLive(t *testing.T) {
	t.Parallel()
	a := newArm(t, keyedModel(rig.ModelURL(t, rig.Hang)))
	a.Setenv("CELL_KEY", key)
	a.Setenv("TYPESAFE_API_KEY", key)
	live, looked := make(chan struct{}), make(chan struct{})
	var once sync.Once
	t.Cleanup(a.Emulator.Observe(func(packet feetechsim.Packet) {
		if packet.Actuates {
			once.Do(func() { close(live); <-looked })
		}
	}))
	resume := sync.OnceFunc(func() { close(looked) })
	defer resume()
	process := a.start()
	rig.Await(t, "the first actuation", live)
	sentinel := process.Sentinel()
	open := rig.OpenFiles(sentinel.Pid)
	resume()

	if terminal, err := os.Readlink(a.Robot.Port("arm")); err != nil || !slices.Contains(open, terminal) {
		t.Errorf("the sentinel has %q open, want %s among them (%v)", open, terminal, err)
	}
	if group, err := syscall.Getpgid(sentinel.Pid); err != nil || group == process.Pid() {
		t.Errorf("the sentinel is in group %d (%v), and the runtime in %d", group, err, process.Pid())
	}
	for _, given := range []string{"environ", "cmdline"} {
		if text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", sentinel.Pid, given)); err != nil || strings.Contains(string(text), key) {
			t.Errorf("the sentinel's %s is %q (%v)", given, text, err)
		}
	}
	process.Signal(syscall.SIGINT)
	process.Wait().Want(t, 1)
	sentinel.Wait()
}

func TestSentinelNeedsNoFileAndOpensNoPort(t *testing.T) {
	t.Parallel()
	a := newArm(t)
	a.carry(func(process *rig.Process) {
		for _, path := range []string{a.Path("arm.yaml"), a.Path("so101.json"), a.Robot.Port("arm")} {
			if err := os.Rename(path, path+".gone"); err != nil {
				t.Error(err)
			}
		}
		process.Signal(syscall.SIGKILL)
	}).Wait()
	rig.Check(t, os.Rename(a.Robot.Port("arm")+".gone", a.Robot.Port("arm")))
	wantEnded(t, a.LastTrace(), ending.RuntimeLost)
	a.wantStoppedOnTheWay()
}

func TestLostSentinelStopsTheRun(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]struct {
		reason ending.Reason
		detail string
	}{
		syscall.SIGKILL: {ending.InternalError, "has died"},
		syscall.SIGTERM: {ending.Signal, "the sentinel received SIGTERM"},
		syscall.SIGSTOP: {ending.InternalError, "does not answer"},
	} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			c := newEndlessCart(t)
			process := c.drive()
			sentinel := process.Sentinel()
			sentinel.Signal(signal)
			process.Wait().Want(t, 1)
			sentinel.Wait()
			c.wantStopped()
			wantEnded(t, c.LastTrace(), want.reason, want.detail)
		})
	}
}

func TestSuspendedSentinelWakesWhenTheRuntimeDies(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	process := c.drive()
	sentinel := process.Sentinel()
	sentinel.Signal(syscall.SIGSTOP)
	process.Signal(syscall.SIGKILL)
	sentinel.Wait()
	c.wantStopped()
	wantEnded(t, c.LastTrace(), ending.RuntimeLost)
}

func TestSentinelIsLoudAndKeepsTheDeviceWhileItIsUnconfirmed(t *testing.T) {
	t.Parallel()
	c := newEndlessCart(t)
	process := c.drive()
	sentinel := process.Sentinel()
	stopping := rig.NextLine(t, c.board, serialsim.Stop)
	c.board.Silence(true)
	process.Signal(syscall.SIGKILL)
	rig.Await(t, "the sentinel's stop", stopping)

	second := c.Run("run", c.Robot.File, "--model", "rules")
	second.Want(t, 2)
	rig.WantText(t, second.Stderr, fmt.Sprintf("pid %d;", sentinel.Pid))

	rig.WantText(t, process.Wait().Stderr, "STOP NOT CONFIRMED")
	c.wantStopped()
	if trace := c.LastTrace(); trace.End.Reason != ending.RuntimeLost || trace.Stop.Confirmed {
		t.Errorf("the run ended %+v after %+v", trace.End, trace.Stop)
	}
}

func TestSentinelEndsATraceWhoseNameIsNotUTF8(t *testing.T) {
	t.Parallel()
	const name = "caf\xe9.jsonl"
	c := newEndlessCart(t)
	process := c.drive("--trace", name)
	process.Signal(syscall.SIGKILL)
	process.Wait()
	wantEnded(t, rig.ParseTrace(t, c.Read(name)), ending.RuntimeLost)
}

func TestOverlongTracePathIsATraceError(t *testing.T) {
	t.Parallel()
	c := newCart(t)
	exit := c.Run("run", c.Robot.File, "--model", "rules", "--trace", strings.Repeat("x", 9000))
	exit.Want(t, 1)
	rig.WantText(t, exit.Stdout, "trace_error")
	c.wantCommands("STOP")
}
