package sentinel

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/runtime/ending"
)

// Start starts this same program, which is then the sentinel.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "sentinel" {
		os.Exit(m.Run())
	}
	post, err := Attach()
	if err != nil || string(post.Plan) != "the plan" || post.Watch() != nil {
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) *Sentinel {
	s, err := Start(Config{Args: []string{"sentinel"}, Plan: []byte("the plan"), Heartbeat: time.Hour})
	must(t, err)
	t.Cleanup(s.Dismiss)
	return s
}

func wantAlarm(t *testing.T, s *Sentinel, reason ending.Reason, detail string) {
	t.Helper()
	<-s.WhileSound(t.Context()).Done()
	if cause := ending.Of(s.Beat(), ""); cause.Reason != reason || !strings.Contains(cause.Detail, detail) {
		t.Errorf("got %+v, want %s: %s", cause, reason, detail)
	}
}

func TestADismissedSentinelExitsWellAndLetsGo(t *testing.T) {
	s := start(t)
	far, near, err := os.Pipe()
	must(t, err)
	defer far.Close()
	must(t, errors.Join(s.Hold("port", near), near.Close()))
	s.Begin("run.jsonl", true)
	must(t, s.Beat())
	if s.Dismiss(); !s.process.ProcessState.Success() {
		t.Errorf("it ended with %s", s.process.ProcessState)
	}
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("what it held is still open: %v", err)
	}
}

func TestADeadSentinelIsAnAlarm(t *testing.T) {
	s := start(t)
	must(t, s.process.Process.Kill())
	wantAlarm(t, s, ending.InternalError, "has died")
}

func TestASignalIsPassedOn(t *testing.T) {
	s := start(t)
	must(t, s.process.Process.Signal(syscall.SIGTERM))
	wantAlarm(t, s, ending.Signal, "SIGTERM")
}

// A stop that opens a port again hands it over, so it would wait too.
func TestHoldDoesNotWaitForAFrozenSentinel(t *testing.T) {
	s := start(t)
	must(t, s.process.Process.Signal(syscall.SIGSTOP))
	must(t, unix.Waitid(unix.P_PID, s.process.Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WNOWAIT, nil))
	must(t, errors.Join(s.Hold("port", nil), s.Hold("port", os.Stderr), s.Err()))
	s.Begin("run.jsonl", false)
	wantAlarm(t, s, ending.InternalError, "does not answer")
	must(t, s.process.Process.Signal(syscall.SIGCONT))
}

// watched is a post in this process. The test speaks for the runtime, and another process is killed in its place.
type watched struct {
	*wire
	victim *exec.Cmd
	post   *Post
}

func newWatched(t *testing.T, heartbeat time.Duration, sent ...message) watched {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, err := newWire(os.NewFile(uintptr(ends[0]), "runtime"))
	must(t, err)
	theirs, err := newWire(os.NewFile(uintptr(ends[1]), "sentinel"))
	must(t, err)
	victim := exec.CommandContext(t.Context(), "sleep", "3600")
	must(t, victim.Start())
	t.Cleanup(func() { _, _, _ = ours.Close(), theirs.Close(), victim.Wait() })
	for _, m := range sent {
		must(t, ours.send(m))
	}
	return watched{ours, victim, &Post{wire: theirs, runtime: victim.Process, heartbeat: heartbeat}}
}

func TestARuntimeThatMissesItsHeartbeatIsKilled(t *testing.T) {
	w := newWatched(t, time.Millisecond, message{Kind: begin, Trace: []byte("run.jsonl"), Measured: true}, message{Kind: beat})
	loss := w.post.Watch()
	if !strings.Contains(loss.Cause.Detail, "missed its heartbeat of 1ms") || loss.Trace != "run.jsonl" || !loss.Measured {
		t.Errorf("%+v", loss)
	}
	if err := w.victim.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the runtime ended with %v", err)
	}
}

func TestNoBeatIsDueAfterARun(t *testing.T) {
	w := newWatched(t, time.Nanosecond, message{Kind: beat}, message{Kind: rest})
	time.AfterFunc(50*time.Millisecond, func() { _ = w.send(message{Kind: dismiss}) }) // later would do as well
	if loss := w.post.Watch(); loss != nil {
		t.Errorf("%+v", loss)
	}
}

// A runtime that dies with a reply unread resets the socket, and that is reported ahead of its last messages.
func TestAPortThatWasHandedOverOutlivesTheRuntime(t *testing.T) {
	w := newWatched(t, time.Hour, message{Kind: hold, Name: "gone"})
	far, near, err := os.Pipe()
	must(t, err)
	defer far.Close()
	must(t, errors.Join(w.post.wire.send(message{Kind: done}), w.send(message{Kind: hold, Name: "port"}, int(near.Fd())), near.Close(), w.Close()))
	loss := w.post.Watch()
	if gone, listed := loss.Held["gone"]; !strings.Contains(loss.Cause.Detail, "died") || !listed || gone != nil || loss.Held["port"] == nil {
		t.Fatalf("%+v", loss)
	}
	_, err = loss.Held["port"].WriteString("STOP")
	must(t, errors.Join(err, loss.Held["port"].Close()))
	if got, _ := io.ReadAll(far); string(got) != "STOP" {
		t.Errorf("the device got %q", got)
	}
}

func TestTheRuntimeIsKeptInMemory(t *testing.T) {
	var limit unix.Rlimit
	if must(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)); limit.Cur < 8<<20 {
		t.Skip("`ulimit -l` leaves no room for it")
	}
	start(t)
	status, err := os.ReadFile("/proc/self/status")
	if must(t, err); regexp.MustCompile(`VmLck:\s+0 kB`).Match(status) {
		t.Error("none of it is locked")
	}
}
