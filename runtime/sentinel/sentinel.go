package sentinel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/runtime/ending"
	"s1edge/runtime/trace"
)

const (
	// DefaultHeartbeat is the shortest that has had no false trip; docs/safety.md has the measurement.
	DefaultHeartbeat = 150 * time.Millisecond
	// startDeadline covers a Pi Zero reading the program from a slow card.
	startDeadline = 10 * time.Second
	// replyDeadline is how long the sentinel may be silent before it counts as
	// frozen. It is generous, because the runtime is still in control meanwhile.
	replyDeadline = 2 * time.Second
)

// Config says how to start a sentinel.
type Config struct {
	Args      []string      // make this same program call Attach
	Plan      []byte        // all that it needs to stop the devices
	Heartbeat time.Duration // the longest gap between beats
}

// A Sentinel is the runtime's side of its sentinel. Where there is none, a nil
// one takes Begin, Beat, Rest, WhileHealthy and Dismiss, and does nothing.
type Sentinel struct {
	process         *exec.Cmd
	socket          *socket
	asking          sync.Mutex // one request at a time, since replies carry no number
	replies         chan struct{}
	ended           chan struct{}
	alarmed         chan struct{}
	alarm           atomic.Pointer[ending.Cause]
	lost            atomic.Bool               // dead or frozen; one that was only signalled still watches
	unansweredSince atomic.Pointer[time.Time] // when the oldest unanswered beat was sent
	suspended       time.Duration             // before the start, at most
}

// Start starts a sentinel, and returns once it is ready to stop the devices.
func Start(config Config) (*Sentinel, error) {
	if underQEMU() {
		return nil, fmt.Errorf("cannot start the sentinel under qemu-user: %w", syscall.ENOEXEC)
	}
	askForShortSlices()
	keepProgramResident()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "sentinel")
	ours, err := newSocket(os.NewFile(uintptr(ends[0]), "sentinel"))
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	input, _ := json.Marshal(startMessage{os.Getpid(), cmp.Or(config.Heartbeat, DefaultHeartbeat), config.Plan})
	s := &Sentinel{socket: ours, replies: make(chan struct{}, 1), ended: make(chan struct{}), alarmed: make(chan struct{})}
	_, s.suspended = timeSuspended()
	s.process = &exec.Cmd{
		Path: "/proc/self/exe", // this very program, even if its file has been replaced
		Args: append([]string{os.Args[0]}, config.Args...),
		// It gets no key. The second entry spares a race build its second's sleep at exit.
		Env:   []string{"HOME=" + os.Getenv("HOME"), "GORACE=atexit_sleep_ms=0"},
		Stdin: bytes.NewReader(input), Stdout: os.Stdout, Stderr: os.Stderr,
		ExtraFiles: []*os.File{theirs},
		// A session of its own: what a shell does to our job does not reach it.
		// If it has been suspended all the same, our death wakes it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT},
	}
	if err := errors.Join(s.process.Start(), theirs.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the sentinel: %w", err), ours.Close())
	}
	go s.listen()
	if err := s.await(startDeadline); err != nil {
		s.Dismiss()
		return nil, err
	}
	return s, nil
}

func (s *Sentinel) listen() {
	for {
		m, _, err := s.socket.receive()
		switch {
		case err != nil:
			s.markLost("has died")
			_ = s.process.Wait()
			close(s.ended)
			return
		case m.Kind == beat:
			s.unansweredSince.Store(nil)
		case m.Kind == signalled:
			s.raise(ending.Signal, "the sentinel received %s", m.Name)
		default:
			select {
			case s.replies <- struct{}{}:
			default:
			}
		}
	}
}

func (s *Sentinel) raise(reason ending.Reason, format string, args ...any) {
	if s.alarm.CompareAndSwap(nil, new(ending.Because(reason, format, args...))) {
		close(s.alarmed)
	}
}

func (s *Sentinel) markLost(how string) {
	s.raise(ending.InternalError, "the sentinel (pid %d) %s, so nothing would stop the robot after a crash", s.process.Process.Pid, how)
	s.lost.Store(true)
}

// WhileHealthy returns a context that also ends if the sentinel is lost, for a
// robot that stays up between runs, when there is no Beat to say so.
func (s *Sentinel) WhileHealthy(parent context.Context) context.Context {
	if s == nil {
		return parent
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		select {
		case <-s.alarmed:
			cancel(s.Err())
		case <-parent.Done():
			cancel(context.Cause(parent))
		}
	}()
	return ctx
}

// WhileSound is the old name of WhileHealthy.
//
// Deprecated: use WhileHealthy.
func (s *Sentinel) WhileSound(parent context.Context) context.Context { return s.WhileHealthy(parent) }

// Err says why the sentinel cannot be relied on any more, or is nil.
func (s *Sentinel) Err() error {
	if cause := s.alarm.Load(); cause != nil {
		return *cause
	}
	return nil
}

// Beat tells the sentinel that the runtime is alive and watching. It does not
// block. From a run's first beat to its end, a gap gets the runtime killed.
func (s *Sentinel) Beat() error {
	if s == nil {
		return nil
	}
	now := time.Now()
	s.unansweredSince.CompareAndSwap(nil, &now)
	if since := s.unansweredSince.Load(); since != nil && now.Sub(*since) > replyDeadline {
		s.markLost("does not answer")
	}
	if suspended, _ := timeSuspended(); suspended > s.suspended {
		s.raise(ending.InternalError, "this computer has been suspended, so no reading's age is known; look at the robot, and start s1edge again")
	}
	_ = s.socket.send(message{Kind: beat}) // a failure shows as no answer
	return s.Err()
}

// Hold has the sentinel keep a descriptor open under a name, in place of the one
// that it had. With nil it lets go of that one. It does not wait, since a stop may
// be opening the port: the socket keeps the descriptor until it is read.
func (s *Sentinel) Hold(name string, file syscall.Conn) error {
	if file == nil {
		return s.socket.send(message{Kind: hold, Name: name})
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var holdErr error
	err = raw.Control(func(fd uintptr) { holdErr = s.socket.send(message{Kind: hold, Name: name}, int(fd)) })
	return cmp.Or(err, holdErr)
}

// Begin names the trace that the sentinel is to end if the runtime is lost.
// measured says whether the run's task has a `done`.
func (s *Sentinel) Begin(tracePath string, measured bool) {
	if s == nil {
		return
	}
	s.unansweredSince.Store(nil)
	if len(tracePath) >= unix.PathMax {
		tracePath = "" // it fits in no message, and names no file
	}
	_ = s.ask(message{Kind: begin, Trace: []byte(tracePath), Measured: measured}) // the first Beat returns any failure
}

// Rest says that the run is over, and that no beat is due until the next.
func (s *Sentinel) Rest() {
	if s != nil {
		_ = s.socket.send(message{Kind: rest})
	}
}

// Dismiss ends the sentinel without a stop, and waits until it has let go of
// what it holds.
func (s *Sentinel) Dismiss() {
	if s == nil {
		return
	}
	_ = s.socket.send(message{Kind: dismiss})
	select {
	case <-s.ended:
	case <-time.After(replyDeadline):
		_ = s.process.Process.Kill()
		<-s.ended
	}
	_ = s.socket.Close()
}

func (s *Sentinel) ask(m message) error {
	s.asking.Lock()
	defer s.asking.Unlock()
	if s.lost.Load() {
		return s.Err()
	}
	_ = s.socket.send(m) // a failure shows as no answer
	return s.await(replyDeadline)
}

func (s *Sentinel) await(deadline time.Duration) error {
	select {
	case <-s.replies:
	case <-s.ended:
	case <-time.After(deadline):
		s.markLost("does not answer")
	}
	return s.Err()
}

// concludeDeadline keeps a sentinel from waiting for ever on a hung disk.
const concludeDeadline = 10 * time.Second

// Report shows a stop to watch, then ends the trace with it, and shows that end too.
func (loss *Loss) Report(stopped *trace.Stop, watch func(trace.Record)) (err error) {
	watch(new(*stopped))
	if loss.Trace == "" {
		return nil
	}
	end, concluded := trace.EndOf(stopped, loss.Measured), make(chan error, 1)
	go func() { concluded <- trace.Conclude(loss.Trace, stopped, end) }()
	select {
	case err = <-concluded:
		watch(end)
	case <-time.After(concludeDeadline):
		err = errors.New("the disk does not answer")
	}
	if err != nil {
		return fmt.Errorf("the sentinel cannot end the trace %s: %w", loss.Trace, err)
	}
	return nil
}
