package rig

import (
	"cmp"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A Process is an s1edge that has been started. It is killed when the test
// ends, and its output is logged if the test failed.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr *stream
	exited         chan struct{}
}

// An Exit is what a process left behind.
type Exit struct {
	Code           int // -1 if a signal killed it
	Stdout, Stderr string
}

// Want checks the exit code, and that each of parts was printed.
func (e Exit) Want(t testing.TB, code int, parts ...string) Exit {
	t.Helper()
	if e.Code != code {
		t.Fatalf("exit code %d, want %d", e.Code, code)
	}
	for _, part := range parts {
		if !strings.Contains(e.Stdout+e.Stderr, part) {
			t.Errorf("%q was not printed", part)
		}
	}
	return e
}

// Launch starts a Command, and captures the output streams that are not set.
func (w *Workspace) Launch(command *exec.Cmd) *Process {
	w.t.Helper()
	p := &Process{t: w.t, command: command, stdout: newStream(), stderr: newStream(), exited: make(chan struct{})}
	command.Stdout = cmp.Or(command.Stdout, io.Writer(p.stdout))
	command.Stderr = cmp.Or(command.Stderr, io.Writer(p.stderr))
	command.WaitDelay = waitLimit / 2 // for a child that keeps the streams open
	// A group of its own, as a shell gives it.
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{Setpgid: true})
	Check(w.t, command.Start())
	go func() {
		_ = command.Wait() // the exit code is read from ProcessState
		p.stdout.end()
		close(p.exited)
	}()
	w.t.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	_ = p.command.Process.Kill() // it has usually exited
	<-p.exited
	if strings.Contains(p.stderr.String(), "WARNING: DATA RACE") {
		p.t.Error("s1edge has a data race")
	}
	if p.t.Failed() {
		p.t.Logf("%q: %s\nstdout:\n%s\nstderr:\n%s", p.command.Args[1:], p.command.ProcessState, p.stdout, p.stderr)
	}
}

// Pid returns the process's ID, which is also its group's.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Signal sends a signal. It may be called from any goroutine.
func (p *Process) Signal(signal syscall.Signal) {
	if err := p.command.Process.Signal(signal); err != nil {
		p.t.Errorf("cannot send %s: %v", signal, err)
	}
}

// Exited is closed when the process has ended and its output has been read.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the process to end.
func (p *Process) Wait() Exit {
	p.t.Helper()
	Await(p.t, "s1edge to exit", p.exited)
	return Exit{p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// AwaitLine returns the next line of standard output that contains text. Each
// call goes on from the line after the last one's.
func (p *Process) AwaitLine(text string) string {
	p.t.Helper()
	return p.await(p.stdout.next, text)
}

// AwaitStderr is AwaitLine for standard error.
func (p *Process) AwaitStderr(text string) string {
	p.t.Helper()
	return p.await(p.stderr.next, text)
}

func (p *Process) await(next func() (string, <-chan struct{}), text string) string {
	p.t.Helper()
	for {
		line, changed := next()
		switch {
		case line != "" && strings.Contains(line, text):
			return line
		case line == "" && changed == nil:
			p.t.Fatalf("s1edge exited without printing %q", text)
		case line == "":
			Await(p.t, "a line with "+text, changed)
		}
	}
}

// AwaitRecord waits for the next record of a type, such as "decision", from a
// run with --json. It returns a Trace of that one record.
func (p *Process) AwaitRecord(recordType string) Trace {
	p.t.Helper()
	return ParseTrace(p.t, p.AwaitLine(`{"type":"`+recordType+`",`))
}

// DashboardURL waits for the process to say where it serves its dashboard.
func (p *Process) DashboardURL() string {
	p.t.Helper()
	return strings.Fields(p.AwaitLine("dashboard http"))[1]
}

// Freeze sends SIGSTOP, and returns once every thread has stopped.
func (p *Process) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	var stopped unix.Siginfo
	Check(p.t, unix.Waitid(unix.P_PID, p.Pid(), &stopped, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil))
}
