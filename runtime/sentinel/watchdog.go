package sentinel

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/runtime/ending"
)

// A Watchdog is the sentinel process's own side: it waits for the runtime's heartbeats.
type Watchdog struct {
	Plan []byte // as given to Start

	socket    *socket
	runtime   *os.Process
	heartbeat time.Duration
	beatDue   bool          // a run is under way
	silence   time.Duration // since the last beat
}

// Post is the old name of Watchdog.
//
// Deprecated: use Watchdog.
type Post = Watchdog

// A Loss is what the sentinel holds when the runtime is gone.
type Loss struct {
	Cause    ending.Cause
	Held     map[string]*os.File // by name; nil for one that was let go
	Trace    string              // of the run in progress, if there is one
	Measured bool                // whether its task has a `done`
	// Exited is nil unless the runtime is stuck in the kernel, as on a stalled disk. It runs
	// no more of its code, but it has its pins until it exits, and this then delivers the time.
	Exited <-chan time.Time
}

// Attach returns the watchdog of a process that Start has started.
func Attach() (*Watchdog, error) {
	conn, err := newSocket(os.NewFile(socketDescriptor, "runtime"))
	if err != nil {
		return nil, errors.New("the sentinel is started by the runtime, and not by hand")
	}
	var given startMessage
	if err := json.NewDecoder(os.Stdin).Decode(&given); err != nil {
		return nil, fmt.Errorf("the sentinel cannot read its start message: %w", err)
	}
	// On Linux this holds the process itself, so that a reused pid is never killed.
	runtime, err := os.FindProcess(given.Runtime)
	if err != nil {
		return nil, err
	}
	// Under another name, `killall -9 s1edge` leaves it alive to stop the robot.
	_ = os.WriteFile("/proc/self/comm", []byte("s1-sentinel"), 0)

	// A signal is passed on, and the watch goes on until the runtime has stopped.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT)
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		_ = conn.send(message{Kind: signalled, Name: unix.SignalName(received)})
	}()
	return &Watchdog{Plan: given.Plan, socket: conn, runtime: runtime, heartbeat: given.Heartbeat}, nil
}

// Watch reports ready, and blocks. It returns nil when it is dismissed, and a
// Loss when the runtime has died, or has frozen and been killed.
func (w *Watchdog) Watch() *Loss {
	loss := &Loss{Held: map[string]*os.File{}}
	// Bare descriptors: an os.File would wake this process for every byte on the port.
	held := map[string][]int{}
	reply := done
	for {
		if reply != "" {
			_ = w.socket.send(message{Kind: reply}) // if the runtime is gone, the next read says so
		}
		m, descriptors, err := w.next()
		if err != nil {
			loss.Cause, loss.Exited = w.kill(err)
			for name, descriptors := range held {
				if loss.Held[name] = nil; len(descriptors) > 0 {
					loss.Held[name] = os.NewFile(uintptr(descriptors[0]), name)
				}
			}
			return loss
		}
		switch reply = done; m.Kind {
		case beat:
			reply, w.beatDue, w.silence = beat, true, 0
		case hold:
			for _, old := range held[m.Name] {
				_ = unix.Close(old)
			}
			held[m.Name], reply = descriptors, ""
		case begin:
			loss.Trace, loss.Measured = string(m.Trace), m.Measured
		case rest:
			loss.Trace, reply, w.beatDue = "", "", false
		case dismiss:
			return nil
		}
	}
}

// next counts silence in short waits, and only as far as each was meant to last. When the
// whole machine stands still, as a virtual one does, the runtime has had no chance to beat.
func (w *Watchdog) next() (message, []int, error) {
	const longestWait, grace = 25 * time.Millisecond, 5 * time.Millisecond
	if !w.beatDue {
		_ = w.socket.SetReadDeadline(time.Time{})
		return w.socket.receive()
	}
	for {
		// The last wait is a second look: it may be the sentinel that was held up, with the beats piling up for it.
		began, last, wait := time.Now(), w.silence >= w.heartbeat, min(w.heartbeat-w.silence, longestWait)
		if last {
			wait = grace
		}
		_ = w.socket.SetReadDeadline(began.Add(wait))
		m, descriptors, err := w.socket.receive()
		if w.silence += min(time.Since(began), wait+grace); last || !errors.Is(err, os.ErrDeadlineExceeded) {
			return m, descriptors, err
		}
	}
}

// kill makes sure that the runtime cannot wake and write after the stop.
func (w *Watchdog) kill(why error) (_ ending.Cause, lingering <-chan time.Time) {
	_ = w.runtime.Kill() // fails only if it is dead already
	if !errors.Is(why, os.ErrDeadlineExceeded) {
		return ending.Because(ending.RuntimeLost, "the runtime (pid %d) died", w.runtime.Pid), nil
	}
	const dying = 10 * time.Millisecond
	exited := make(chan time.Time, 1)
	go func() { // its socket closes as it exits
		defer func() { exited <- time.Now() }()
		_ = w.socket.SetReadDeadline(time.Time{})
		for _, _, err := w.socket.receive(); err == nil; {
			_, _, err = w.socket.receive()
		}
	}()
	select {
	case <-exited:
	case <-time.After(dying):
		lingering = exited
	}
	return ending.Because(ending.RuntimeLost, "the runtime (pid %d) missed its heartbeat of %s, and was killed", w.runtime.Pid, w.heartbeat), lingering
}
