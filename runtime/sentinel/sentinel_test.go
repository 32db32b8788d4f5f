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
	"s1edge/runtime/internal/testkit"
)

// Start starts this same program, which is then the sentinel.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] != "sentinel" {
		os.Exit(m.Run())
	}
	watchdog, err := Attach()
	if err != nil || string(watchdog.Plan) != "the plan" || watchdog.Watch() != nil {
		os.Exit(1)
	}
}

func start(t *testing.T) *Sentinel {
	s, err := Start(Config{Args: []string{"sentinel"}, Plan: []byte("the plan"), Heartbeat: time.Hour})
	testkit.Must(t, err)
	t.Cleanup(s.Dismiss)
	return s
}

func wantAlarm(t *testing.T, s *Sentinel, reason ending.Reason, detail string) {
	t.Helper()
	<-s.WhileHealthy(t.Context()).Done()
	if cause := ending.Of(s.Beat(), ""); cause.Reason != reason || !strings.Contains(cause.Detail, detail) {
		t.Errorf("got %+v, want %s: %s", cause, reason, detail)
	}
}

func TestADismissedSentinelExitsWellAndLetsGo(t *testing.T) {
	s := start(t)
	far, near, err := os.Pipe()
	testkit.Must(t, err)
	defer far.Close()
	testkit.Must(t, errors.Join(s.Hold("port", near), near.Close()))
	s.Begin("run.jsonl", true)
	testkit.Must(t, s.Beat())
	if s.Dismiss(); !s.process.ProcessState.Success() {
		t.Errorf("it ended with %s", s.process.ProcessState)
	}
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("what it held is still open: %v", err)
	}
}

func TestADeadSentinelIsAnAlarm(t *testing.T) {
	s := start(t)
	testkit.Must(t, s.process.Process.Kill())
	wantAlarm(t, s, ending.InternalError, "has died")
}

// No test can suspend the computer, so this one takes a second off what had gone before.
func TestASuspendIsAnAlarm(t *testing.T) {
	s := start(t)
	testkit.Must(t, s.Beat())
	s.suspended -= time.Second
	_ = s.Beat()
	wantAlarm(t, s, ending.InternalError, "has been suspended")
}

func TestASignalIsPassedOn(t *testing.T) {
	s := start(t)
	testkit.Must(t, s.process.Process.Signal(syscall.SIGTERM))
	wantAlarm(t, s, ending.Signal, "SIGTERM")
}

// A stop that opens a port again hands it over, so it would wait too.
func TestHoldDoesNotWaitForAFrozenSentinel(t *testing.T) {
	s := start(t)
	testkit.Must(t, s.process.Process.Signal(syscall.SIGSTOP))
	testkit.Must(t, unix.Waitid(unix.P_PID, s.process.Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WNOWAIT, nil))
	testkit.Must(t, errors.Join(s.Hold("port", nil), s.Hold("port", os.Stderr), s.Err()))
	s.Begin("run.jsonl", false)
	wantAlarm(t, s, ending.InternalError, "does not answer")
	testkit.Must(t, s.process.Process.Signal(syscall.SIGCONT))
}

// watched is a watchdog in this process. The test speaks for the runtime, and another process is killed in its place.
type watched struct {
	*socket
	victim   *exec.Cmd
	watchdog *Watchdog
}

func newWatched(t *testing.T, heartbeat time.Duration, sent ...message) watched {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	testkit.Must(t, err)
	ours, err := newSocket(os.NewFile(uintptr(ends[0]), "runtime"))
	testkit.Must(t, err)
	theirs, err := newSocket(os.NewFile(uintptr(ends[1]), "sentinel"))
	testkit.Must(t, err)
	victim := exec.CommandContext(t.Context(), "sleep", "3600")
	testkit.Must(t, victim.Start())
	t.Cleanup(func() { _, _, _ = ours.Close(), theirs.Close(), victim.Wait() })
	for _, m := range sent {
		testkit.Must(t, ours.send(m))
	}
	return watched{ours, victim, &Watchdog{socket: theirs, runtime: victim.Process, heartbeat: heartbeat}}
}

func TestARuntimeThatMissesItsHeartbeatIsKilled(t *testing.T) {
	w := newWatched(t, time.Millisecond, message{Kind: begin, Trace: []byte("run.jsonl"), Measured: true}, message{Kind: beat})
	loss := w.watchdog.Watch()
	if !strings.Contains(loss.Cause.Detail, "missed its heartbeat of 1ms") || loss.Trace != "run.jsonl" || !loss.Measured {
		t.Errorf("%+v", loss)
	}
	if err := w.victim.Wait(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the runtime ended with %v", err)
	}
	if loss.Exited == nil || len(loss.Exited) > 0 {
		t.Fatal("it is taken to have exited, while its socket is open")
	}
	testkit.Must(t, w.Close())
	<-loss.Exited
}

func TestNoBeatIsDueAfterARun(t *testing.T) {
	w := newWatched(t, time.Nanosecond, message{Kind: beat}, message{Kind: rest})
	time.AfterFunc(50*time.Millisecond, func() { _ = w.send(message{Kind: dismiss}) }) // later would do as well
	if loss := w.watchdog.Watch(); loss != nil {
		t.Errorf("%+v", loss)
	}
}

// A runtime that dies with a reply unread resets the socket, and that is reported ahead of its last messages.
func TestAPortThatWasHandedOverOutlivesTheRuntime(t *testing.T) {
	w := newWatched(t, time.Hour, message{Kind: hold, Name: "gone"})
	far, near, err := os.Pipe()
	testkit.Must(t, err)
	defer far.Close()
	testkit.Must(t, errors.Join(w.watchdog.socket.send(message{Kind: done}), w.send(message{Kind: hold, Name: "port"}, int(near.Fd())), near.Close(), w.Close()))
	loss := w.watchdog.Watch()
	if gone, listed := loss.Held["gone"]; !strings.Contains(loss.Cause.Detail, "died") || !listed || gone != nil || loss.Held["port"] == nil {
		t.Fatalf("%+v", loss)
	}
	_, err = loss.Held["port"].WriteString("STOP")
	testkit.Must(t, errors.Join(err, loss.Held["port"].Close()))
	if got, _ := io.ReadAll(far); string(got) != "STOP" {
		t.Errorf("the device got %q", got)
	}
}

func TestTheRuntimeIsKeptInMemory(t *testing.T) {
	var limit unix.Rlimit
	if testkit.Must(t, unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)); limit.Cur < 8<<20 {
		t.Skip("`ulimit -l` leaves no room for it")
	}
	start(t)
	status, err := os.ReadFile("/proc/self/status")
	if testkit.Must(t, err); regexp.MustCompile(`VmLck:\s+0 kB`).Match(status) {
		t.Error("none of it is locked")
	}
}
