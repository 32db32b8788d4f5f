package stopbench

import (
	"encoding/hex"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/drivers/driver"
	"s1edge/envs/robot"
	"s1edge/runtime/ending"
	"s1edge/runtime/sentinel"
)

// A robotKind is an example, edited to make one long motion.
type robotKind struct {
	example, device string
	edits           []rig.Edit
	overlap         int // how many trials run at a time
	watch           func(driver.Emulator) observedDevice
	started         func(*trialRunner) // if set, follows the first command
}

// An observedDevice is the emulated device of one trial.
type observedDevice interface {
	// heard is closed at its first command, and cruising at full speed.
	progress() (heard, cruising <-chan struct{})
	// tripInterlock makes a reading unsafe, and calls sending just before the reply that carries it.
	tripInterlock(sending func())
	// stopAfter finds the first stop that was received after a moment.
	stopAfter(time.Time) (stop, bool)
	// arrival delivers the time at which it next receives a command.
	arrival(command []byte) <-chan time.Time
	// angles are those of its joints, if it has any.
	angles() map[string]float64
}

// A stop is when a device had its stop, and the I/O that this took.
type stop struct {
	at          time.Time
	query       []byte
	replyLength int
	command     []byte
}

type result struct {
	latency, bare time.Duration
	travel        float64 // degrees
}

// A trialRunner runs one trial after another, each on a new emulator.
type trialRunner struct {
	*rig.Workspace
	b        *testing.B
	bare     string
	kind     robotKind
	robot    *rig.Robot
	file     *robot.File
	operator *mqttOperator
	overMQTT bool          // the trigger is a stop command
	quiet    *sync.RWMutex // held for a measurement, and shared for the noise of a start
}

func newTrialRunner(b *testing.B, built programs, kind robotKind, quiet *sync.RWMutex) *trialRunner {
	r := &trialRunner{Workspace: rig.NewFor(b, built.s1edge), b: b, bare: built.bare, kind: kind, quiet: quiet, operator: newOperator(b, kind.example)}
	r.robot = r.Example(kind.example, append(slices.Clip(kind.edits), rig.Add("sentinel: {heartbeat: "+sentinel.DefaultHeartbeat.String()+"}"))...)
	var err error
	r.file, err = robot.Load(r.Path(r.robot.File))
	rig.Check(b, err)
	return r
}

func (r *trialRunner) trial(trigger trigger) (measured result) {
	emulator := &hookedEmulator{Emulator: r.file.Emulators()[r.kind.device]}
	r.robot.Unplug(r.kind.device)
	r.robot.Emulators[r.kind.device] = emulator
	r.robot.Plug(r.kind.device)
	device := r.kind.watch(emulator.Emulator)
	process := r.startRun(device)
	time.Sleep(rand.N(20 * time.Millisecond)) // the trigger falls anywhere in the runtime's cycles
	if trigger.signal != syscall.SIGSTOP {
		r.quiet.Lock()
		defer r.quiet.Unlock()
	}
	settle()

	type snapshot struct {
		angles map[string]float64
		at     time.Time
	}
	triggered := make(chan snapshot, 1)
	mark := func() { triggered <- snapshot{device.angles(), time.Now()} }
	if trigger.reason == ending.Interlock {
		device.tripInterlock(func() { emulator.beforeWrite.Store(&mark) })
	} else {
		mark()
		r.sendStop(process, trigger.signal)
	}
	start := rig.Await(r.b, "the trigger", triggered)
	measured.travel = travelUntil(process.Exited(), device, start.angles)

	trace := rig.ParseTrace(r.b, process.Wait().Stdout)
	stopped, found := device.stopAfter(start.at)
	if !found || trace.End.Reason != trigger.reason || !trace.Stop.Confirmed || trace.End.Executed != 1 {
		r.b.Fatalf("found a stop in mid-motion: %t; the run ended %+v after %+v", found, trace.End, trace.Stop)
	}
	measured.latency = stopped.at.Sub(start.at)
	if trigger.within == 0 {
		measured.bare = r.repeatBare(device, stopped)
	}
	return measured
}

// startRun starts a run, and returns when its device is at full speed.
func (r *trialRunner) startRun(device observedDevice) (process *rig.Process) {
	heard, cruising := device.progress()
	func() {
		r.quiet.RLock()
		defer r.quiet.RUnlock()
		process = r.Start("run", r.robot.File, "--model", "rules", "--json", "--broker", r.operator.url, "--listen", "127.0.0.1:0")
		r.operator.awaitRun()
		watchDashboard(r.b, process, r.kind.example)
		rig.Await(r.b, "the first command", heard)
	}()
	if r.kind.started != nil {
		r.kind.started(r)
	}
	rig.Await(r.b, "full speed", cruising)
	return process
}

// sendStop sends the stop command or the signal.
func (r *trialRunner) sendStop(process *rig.Process, signal syscall.Signal) {
	if r.overMQTT {
		r.operator.stop()
	} else {
		process.Signal(signal)
	}
}

// settle lets the machine go idle after what came before.
func settle() { time.Sleep(3 * time.Millisecond) }

// travelUntil returns the furthest that any joint gets from where it was.
func travelUntil(over <-chan struct{}, device observedDevice, from map[string]float64) (furthest float64) {
	// Seldom enough to leave the stop alone: a braking joint is all but still at its furthest.
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	for ended := from == nil; !ended; {
		select {
		case <-ticker.C:
		case <-over:
			ended = true
		}
		for joint, angle := range device.angles() {
			furthest = max(furthest, angle-from[joint], from[joint]-angle)
		}
	}
	return furthest
}

// repeatBare times the bare program at the I/O of a stop.
func (r *trialRunner) repeatBare(device observedDevice, like stop) time.Duration {
	path := r.robot.Port(r.kind.device)
	args := []string{path, hex.EncodeToString(like.query), strconv.Itoa(like.replyLength), hex.EncodeToString(like.command)}
	if r.overMQTT {
		args = append(args, r.operator.url, r.operator.commands)
	}
	process := r.Launch(exec.Command(r.bare, args...))
	process.AwaitLine("ready")
	settle()
	r.discardReplies(path)
	arrived := device.arrival(like.command)
	start := time.Now()
	r.sendStop(process, syscall.SIGINT)
	took := rig.Await(r.b, "the bare program's stop", arrived).Sub(start)
	if exit := process.Wait(); exit.Code != 0 {
		r.b.Fatalf("the bare program failed: %s", exit.Stderr)
	}
	return took
}

// discardReplies keeps a reply that s1edge left unread from passing for the bare program's.
func (r *trialRunner) discardReplies(path string) {
	port, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	rig.Check(r.b, err)
	defer port.Close()
	rig.Check(r.b, unix.IoctlSetInt(int(port.Fd()), unix.TCFLSH, unix.TCIFLUSH))
}

// A hookedEmulator calls beforeWrite once, just before it next says anything.
type hookedEmulator struct {
	driver.Emulator
	beforeWrite atomic.Pointer[func()]
}

func (h *hookedEmulator) Serve(wire io.ReadWriter) error {
	return h.Emulator.Serve(hookedWire{wire, h})
}

type hookedWire struct {
	io.ReadWriter
	emulator *hookedEmulator
}

func (w hookedWire) Write(data []byte) (int, error) {
	if call := w.emulator.beforeWrite.Swap(nil); call != nil {
		(*call)()
	}
	return w.ReadWriter.Write(data)
}
