package outside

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

// A Command is how to start an environment's process.
type Command struct {
	Line    string   // as for a shell
	Secrets []string // the environment variables that it must not inherit
	// Log, if set, is told each line of its standard error. It must not block.
	Log func(line string)
}

// A Child is that process, with any that it starts. It inherits no descriptor
// but its three pipes.
type Child struct {
	In, Out *os.File // to its standard input, and from its standard output

	output    *bufio.Reader // over Out, for Lines
	inRefused bool          // the rest of a refused line is yet to be skipped

	errors     *os.File
	group      int
	exited     chan struct{}
	drained    chan struct{}
	exit       error
	gone       atomic.Bool // its group was seen empty, so the number may be another's by now
	lastStderr atomic.Pointer[string]
}

// Start starts the command.
func (c Command) Start() (*Child, error) {
	var ours, theirs [3]*os.File
	for i := range ours {
		var err error
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	withholdDescriptors()
	process := exec.Command("/bin/sh", "-c", c.Line)
	process.Stdin, process.Stdout, process.Stderr = theirs[0], theirs[1], theirs[2]
	process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Secrets, name)
	})
	// A session of its own, so that Ctrl-C reaches it as our stop, and does not kill it first.
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(process.Start(), theirs[0].Close(), theirs[1].Close(), theirs[2].Close()); err != nil {
		return nil, err
	}
	child := &Child{In: ours[0], Out: ours[1], errors: ours[2], group: process.Process.Pid, exited: make(chan struct{}), drained: make(chan struct{})}
	go child.relay(c.Log)
	go func() {
		child.exit = process.Wait()
		child.gone.Store(syscall.Kill(-child.group, 0) != nil)
		close(child.exited)
		// Something that it started may keep its output open, which would hide its end.
		_ = child.Out.SetReadDeadline(time.Now().Add(grace / 5))
	}()
	return child, nil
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

func (c *Child) relay(log func(string)) {
	defer close(c.drained)
	for lines := bufio.NewReaderSize(c.errors, briefLength); ; {
		line, _, err := lines.ReadLine() // a long one comes in parts
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(line)); text != "" {
			if c.lastStderr.Store(&text); log != nil {
				log(text)
			}
		}
	}
}

// grace is how long a child has for each way of ending, before the next is tried.
const grace = 500 * time.Millisecond

// Explain puts an error in terms of the child's exit, if it has exited.
func (c *Child) Explain(err error) error {
	select {
	case <-c.exited:
	case <-time.After(grace / 5):
		return err
	}
	select {
	case <-c.drained:
	case <-time.After(grace / 5):
	}
	said := ""
	if word := c.lastStderr.Load(); word != nil {
		said = fmt.Sprintf(", and its last words were %q", *word)
	}
	if c.exit == nil {
		return fmt.Errorf("its process has exited%s", said)
	}
	return fmt.Errorf("its process has ended (%w)%s", c.exit, said)
}

// signal reports whether any of the group was left to take it.
func (c *Child) signal(signal syscall.Signal) bool {
	return !c.gone.Load() && syscall.Kill(-c.group, signal) == nil
}

// Close ends the child and all that it started: by closing its input, then by
// SIGTERM, then by SIGKILL.
func (c *Child) Close() {
	_ = c.In.Close()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for deadline := time.Now().Add(grace); c.signal(0) && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		if !c.signal(signal) {
			break
		}
	}
	_ = errors.Join(c.Out.Close(), c.errors.Close())
}
