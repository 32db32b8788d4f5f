// Package child starts another program, relays its standard error, and ends it with all that it started.
package child

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// longestLine is where a line of standard error is cut into parts.
const longestLine = 1000

// A Process is a program, with any that it starts.
type Process struct {
	Group  int
	Stderr *os.File // the end that is read here

	exited, drained chan struct{}
	exit            error
	gone            atomic.Bool // its group was seen empty, so the number may be another's by now
	lastWords       atomic.Pointer[string]
}

// Start starts a command, which inherits no descriptor but its three streams.
// log, if set, is told each line of its standard error, and must not block.
func Start(command *exec.Cmd, log func(line string)) (*Process, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	withholdDescriptors()
	// A session of its own, so that Ctrl-C reaches it as our stop, and does not kill it first.
	command.Stderr, command.SysProcAttr = theirs, &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	p := &Process{Group: command.Process.Pid, Stderr: ours, exited: make(chan struct{}), drained: make(chan struct{})}
	go p.relay(log)
	go func() {
		p.exit = command.Wait()
		p.gone.Store(syscall.Kill(-p.Group, 0) != nil)
		close(p.exited)
	}()
	return p, nil
}

// Adopt takes over a group that another process started. stderr may be nil.
func Adopt(group int, stderr *os.File) *Process {
	p := &Process{Group: group, Stderr: stderr, drained: make(chan struct{})}
	go p.relay(nil)
	return p
}

// Environment is what a program needs to find its programs and libraries. Ours may hold keys under any name.
func Environment() []string {
	names := []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_RUNTIME_DIR", "LD_LIBRARY_PATH"}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, name)
	})
}

// withholdDescriptors keeps from a child those that we inherited ourselves. All
// that Go opens are closed on exec already.
func withholdDescriptors() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

func (p *Process) relay(log func(string)) {
	defer close(p.drained)
	for lines := bufio.NewReaderSize(p.Stderr, longestLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(line)); text != "" {
			if p.lastWords.Store(&text); log != nil {
				log(text)
			}
		}
	}
}

// Exited is closed when the program that Start started has exited.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Explain puts an error in terms of the program's exit, if that comes within patience.
func (p *Process) Explain(err error, patience time.Duration) error {
	select {
	case <-p.exited:
	case <-time.After(patience):
		return err
	}
	select {
	case <-p.drained:
	case <-time.After(patience):
	}
	said := ""
	if words := p.lastWords.Load(); words != nil {
		said = fmt.Sprintf(", and its last words were %q", *words)
	}
	if p.exit == nil {
		return fmt.Errorf("its process has exited%s", said)
	}
	return fmt.Errorf("its process has ended (%w)%s", p.exit, said)
}

// signal reports whether any of the group was left to take it.
func (p *Process) signal(signal syscall.Signal) bool {
	return p.Group > 0 && !p.gone.Load() && syscall.Kill(-p.Group, signal) == nil
}

// End follows the end of the program's input. The group has grace to exit, and
// as long again after SIGTERM. Then it is killed.
func (p *Process) End(grace time.Duration) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for deadline := time.Now().Add(grace); p.signal(0) && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		if !p.signal(signal) {
			break
		}
	}
	select {
	case <-p.drained:
	case <-time.After(grace / 10):
	}
	_ = p.Stderr.Close()
}
