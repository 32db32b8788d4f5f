package stopbench

import (
	"encoding/hex"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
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
)

// A robotKind is an example, edited to make one long motion.
type robotKind struct {
	example, device string
	edits           []rig.Edit
	overlap         int // how many trials run at a time
	watch           func(driver.Emulator) subject
}

// A subject is the emulated device of one trial.
type subject interface {
	// heard is closed at its first command, and cruising at full speed.
	progress() (heard, cruising <-chan struct{})
	// offend spoils a reading, and calls sending just before the reply that carries it.
	offend(sending func())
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

// A station runs one trial after another, each on a new emulator.
type station struct {
	*rig.Workspace
	b        *testing.B
	bare     string
	kind     robotKind
	robot    *rig.Robot
	file     *robot.File
	remote   *remote
	overMQTT bool          // the trigger is a stop command
	quiet    *sync.RWMutex // held for a measurement, and shared for the noise of a start
}

func newStation(b *testing.B, built programs, kind robotKind, quiet *sync.RWMutex) *station {
	s := &station{Workspace: rig.NewFor(b, built.s1edge), b: b, bare: built.bare, kind: kind, quiet: quiet, remote: newRemote(b, kind.example)}
	s.robot = s.Example(kind.example, kind.edits...)
	var err error
	s.file, err = robot.Load(s.Path(s.robot.File))
	rig.Check(b, err)
	return s
}

func (s *station) trial(trigger trigger) (measured result) {
	emulator := &tapped{Emulator: s.file.Emulators()[s.kind.device]}
	s.robot.Unplug(s.kind.device)
	s.robot.Emulators[s.kind.device] = emulator
	s.robot.Plug(s.kind.device)
	device := s.kind.watch(emulator.Emulator)
	process := s.setOff(device)
	time.Sleep(rand.N(20 * time.Millisecond)) // the trigger falls anywhere in the runtime's cycles
	if trigger.signal != syscall.SIGSTOP {
		s.quiet.Lock()
		defer s.quiet.Unlock()
	}
	settle()

	type moment struct {
		angles map[string]float64
		at     time.Time
	}
	pulled := make(chan moment, 1)
	mark := func() { pulled <- moment{device.angles(), time.Now()} }
	if trigger.reason == ending.Interlock {
		device.offend(func() { emulator.beforeWrite.Store(&mark) })
	} else {
		mark()
		s.pull(process, trigger.signal)
	}
	start := rig.Await(s.b, "the trigger", pulled)
	measured.travel = travelUntil(process.Exited(), device, start.angles)

	trace := rig.ParseTrace(s.b, process.Wait().Stdout)
	stopped, found := device.stopAfter(start.at)
	if !found || trace.End.Reason != trigger.reason || !trace.Stop.Confirmed || trace.End.Executed != 1 {
		s.b.Fatalf("found a stop in mid-motion: %t; the run ended %+v after %+v", found, trace.End, trace.Stop)
	}
	measured.latency = stopped.at.Sub(start.at)
	if trigger.within == 0 {
		measured.bare = s.repeatBare(device, stopped)
	}
	return measured
}

// setOff starts a run, and returns when its device is at full speed.
func (s *station) setOff(device subject) (process *rig.Process) {
	heard, cruising := device.progress()
	func() {
		s.quiet.RLock()
		defer s.quiet.RUnlock()
		process = s.Start("run", s.robot.File, "--model", "rules", "--json", "--broker", s.remote.url, "--listen", "127.0.0.1:0")
		s.remote.awaitRun()
		watchDashboard(s.b, process, s.kind.example)
		rig.Await(s.b, "the first command", heard)
	}()
	rig.Await(s.b, "full speed", cruising)
	return process
}

// pull sends the stop command or the signal.
func (s *station) pull(process *rig.Process, signal syscall.Signal) {
	if s.overMQTT {
		s.remote.stop()
	} else {
		process.Signal(signal)
	}
}

// settle lets the machine go idle after what came before.
func settle() { time.Sleep(3 * time.Millisecond) }

// travelUntil returns the furthest that any joint gets from where it was.
func travelUntil(over <-chan struct{}, device subject, from map[string]float64) (furthest float64) {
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
func (s *station) repeatBare(device subject, like stop) time.Duration {
	path := s.robot.Port(s.kind.device)
	args := []string{path, hex.EncodeToString(like.query), strconv.Itoa(like.replyLength), hex.EncodeToString(like.command)}
	if s.overMQTT {
		args = append(args, s.remote.url, s.remote.commands)
	}
	process := s.Launch(exec.Command(s.bare, args...))
	process.AwaitLine("ready")
	settle()
	s.discardReplies(path)
	arrived := device.arrival(like.command)
	start := time.Now()
	s.pull(process, syscall.SIGINT)
	took := rig.Await(s.b, "the bare program's stop", arrived).Sub(start)
	if exit := process.Wait(); exit.Code != 0 {
		s.b.Fatalf("the bare program failed: %s", exit.Stderr)
	}
	return took
}

// discardReplies keeps a reply that s1edge left unread from passing for the bare program's.
func (s *station) discardReplies(path string) {
	port, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	rig.Check(s.b, err)
	defer port.Close()
	rig.Check(s.b, unix.IoctlSetInt(int(port.Fd()), unix.TCFLSH, unix.TCIFLUSH))
}

// A tapped emulator calls beforeWrite once, just before it next says anything.
type tapped struct {
	driver.Emulator
	beforeWrite atomic.Pointer[func()]
}

func (t *tapped) Serve(wire io.ReadWriter) error { return t.Emulator.Serve(tappedWire{wire, t}) }

type tappedWire struct {
	io.ReadWriter
	tap *tapped
}

func (w tappedWire) Write(data []byte) (int, error) {
	if call := w.tap.beforeWrite.Swap(nil); call != nil {
		(*call)()
	}
	return w.ReadWriter.Write(data)
}
