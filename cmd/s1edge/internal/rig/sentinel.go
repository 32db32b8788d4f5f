package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A Sentinel is the child of a Process. It is killed when the test ends.
type Sentinel struct {
	Pid int

	t      testing.TB
	handle int // a pidfd, so that no signal reaches a process that has reused the pid
}

// Sentinel returns the sentinel of a run that has begun.
func (p *Process) Sentinel() *Sentinel {
	p.t.Helper()
	children := p.children()
	if len(children) != 1 {
		p.t.Fatalf("s1edge has the children %v, want one", children)
	}
	handle, err := unix.PidfdOpen(children[0], 0)
	Check(p.t, err)
	p.t.Cleanup(func() {
		_ = unix.PidfdSendSignal(handle, unix.SIGKILL, nil, 0) // it has usually exited
		_ = unix.Close(handle)
	})
	return &Sentinel{Pid: children[0], t: p.t, handle: handle}
}

// KillWithSentinel ends a run and its sentinel so that neither can stop the robot.
func (p *Process) KillWithSentinel() {
	p.t.Helper()
	sentinel := p.Sentinel()
	p.Freeze()
	sentinel.Signal(syscall.SIGKILL)
	sentinel.Wait()
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

func (p *Process) children() []int {
	var children []int
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Pid()))
	for _, thread := range threads {
		list, _ := os.ReadFile(thread) // a thread that has ended has none
		for child := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(child)
			children = append(children, pid)
		}
	}
	return children
}

// OpenFiles returns the paths that a process has open.
func OpenFiles(pid int) []string {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for i, link := range paths {
		paths[i], _ = os.Readlink(link)
	}
	return paths
}

// Signal sends a signal.
func (s *Sentinel) Signal(signal syscall.Signal) {
	s.t.Helper()
	Check(s.t, unix.PidfdSendSignal(s.handle, signal, nil, 0))
}

// Wait waits for the sentinel to end.
func (s *Sentinel) Wait() {
	s.t.Helper()
	for {
		ended, err := unix.Poll([]unix.PollFd{{Fd: int32(s.handle), Events: unix.POLLIN}}, int(waitLimit.Milliseconds()))
		if ended == 1 {
			return
		} else if !errors.Is(err, unix.EINTR) {
			s.t.Fatalf("gave up waiting for the sentinel to exit: %v", err)
		}
	}
}
