package outside

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"s1edge/internal/child"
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

	process *child.Process
}

// Start starts the command.
func (c Command) Start() (*Child, error) {
	var ours, theirs [2]*os.File
	for i := range ours {
		var err error
		if ours[i], theirs[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	ours[0], theirs[0] = theirs[0], ours[0]
	command := exec.Command("/bin/sh", "-c", c.Line)
	command.Stdin, command.Stdout = theirs[0], theirs[1]
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Secrets, name)
	})
	process, err := child.Start(command, c.Log)
	if err := errors.Join(err, theirs[0].Close(), theirs[1].Close()); err != nil {
		return nil, err
	}
	go func() {
		<-process.Exited()
		// Something that it started may keep its output open, which would hide its end.
		_ = ours[1].SetReadDeadline(time.Now().Add(grace / 5))
	}()
	return &Child{In: ours[0], Out: ours[1], process: process}, nil
}

// grace is how long a child has for each way of ending, before the next is tried.
const grace = 500 * time.Millisecond

// Explain puts an error in terms of the child's exit, if it has exited.
func (c *Child) Explain(err error) error { return c.process.Explain(err, grace/5) }

// Close ends the child and all that it started: by closing its input, then by
// SIGTERM, then by SIGKILL.
func (c *Child) Close() {
	_ = c.In.Close()
	c.process.End(grace)
	_ = c.Out.Close()
}
