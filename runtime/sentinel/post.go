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

// A Post is the sentinel's own side.
type Post struct {
	Plan []byte // as given to Start

	wire      *wire
	runtime   *os.Process
	heartbeat time.Duration
	due       bool          // a beat is
	silence   time.Duration // since the last
}

// A Loss is what the sentinel has in hand when the runtime is gone.
type Loss struct {
	Cause    ending.Cause
	Held     map[string]*os.File // by name; nil for one that was let go
	Trace    string              // of the run in progress, if there is one
	Measured bool                // whether its task has a `done`
}

// Attach takes up the post, in a process that Start has started.
func Attach() (*Post, error) {
	w, err := newWire(os.NewFile(socketDescriptor, "runtime"))
	if err != nil {
		return nil, errors.New("the sentinel is started by the runtime, and not by hand")
	}
	var given orders
	if err := json.NewDecoder(os.Stdin).Decode(&given); err != nil {
		return nil, fmt.Errorf("the sentinel cannot read its orders: %w", err)
	}
	// On Linux this holds the process itself, so that a reused pid is never killed.
	runtime, err := os.FindProcess(given.Runtime)
	if err != nil {
		return nil, err
	}
	// Under another name, `killall -9 s1edge` leaves it alive to stop the robot.
	_ = os.WriteFile("/proc/self/comm", []byte("s1-sentinel"), 0)

	// A signal is passed on, and the post is kept until the runtime has stopped.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT)
	go func() {
		received, _ := (<-signals).(syscall.Signal)
		_ = w.send(message{Kind: signalled, Name: unix.SignalName(received)})
	}()
	return &Post{Plan: given.Plan, wire: w, runtime: runtime, heartbeat: given.Heartbeat}, nil
}

// Watch reports ready, and blocks. It returns nil when it is dismissed, and a
// Loss when the runtime has died, or has frozen and been killed.
func (p *Post) Watch() *Loss {
	loss := &Loss{Held: map[string]*os.File{}}
	// Bare descriptors: an os.File would wake this process for every byte on the port.
	held := map[string][]int{}
	reply := done
	for {
		if reply != "" {
			_ = p.wire.send(message{Kind: reply}) // if the runtime is gone, the next read says so
		}
		m, descriptors, err := p.next()
		if err != nil {
			loss.Cause = p.kill(err)
			for name, descriptors := range held {
				if loss.Held[name] = nil; len(descriptors) > 0 {
					loss.Held[name] = os.NewFile(uintptr(descriptors[0]), name)
				}
			}
			return loss
		}
		switch reply = done; m.Kind {
		case beat:
			reply, p.due, p.silence = beat, true, 0
		case hold:
			for _, old := range held[m.Name] {
				_ = unix.Close(old)
			}
			held[m.Name], reply = descriptors, ""
		case begin:
			loss.Trace, loss.Measured = string(m.Trace), m.Measured
		case rest:
			loss.Trace, reply, p.due = "", "", false
		case dismiss:
			return nil
		}
	}
}

// next counts silence in short waits, and only as far as each was meant to last. When the
// whole machine stands still, as a virtual one does, the runtime has had no chance to beat.
func (p *Post) next() (message, []int, error) {
	const longestWait, grace = 25 * time.Millisecond, 5 * time.Millisecond
	if !p.due {
		_ = p.wire.SetReadDeadline(time.Time{})
		return p.wire.receive()
	}
	for {
		// The last wait is a second look: it may be the sentinel that was held up, with the beats piling up for it.
		began, last, wait := time.Now(), p.silence >= p.heartbeat, min(p.heartbeat-p.silence, longestWait)
		if last {
			wait = grace
		}
		_ = p.wire.SetReadDeadline(began.Add(wait))
		m, descriptors, err := p.wire.receive()
		if p.silence += min(time.Since(began), wait+grace); last || !errors.Is(err, os.ErrDeadlineExceeded) {
			return m, descriptors, err
		}
	}
}

// kill makes sure that the runtime cannot wake and write after the stop.
func (p *Post) kill(why error) ending.Cause {
	_ = p.runtime.Kill() // fails only if it is dead already
	if !errors.Is(why, os.ErrDeadlineExceeded) {
		return ending.Because(ending.RuntimeLost, "the runtime (pid %d) died", p.runtime.Pid)
	}
	// Its socket closes as it dies. One that is stuck in the kernel takes
	// longer, but will run no more of its code.
	const dying = 10 * time.Millisecond
	_ = p.wire.SetReadDeadline(time.Now().Add(dying))
	for _, _, err := p.wire.receive(); err == nil; {
		_, _, err = p.wire.receive()
	}
	return ending.Because(ending.RuntimeLost, "the runtime (pid %d) missed its heartbeat of %s, and was killed", p.runtime.Pid, p.heartbeat)
}
