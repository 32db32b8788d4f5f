package camera

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"s1edge/internal/child"
	"s1edge/internal/picture"
)

// readCommand runs the command in a process group of its own, which ends with this call or this process.
func (c *camera) readCommand(ctx context.Context, publish func(news)) error {
	runtime.LockOSThread() // Pdeathsig comes when the thread that started it ends
	defer runtime.UnlockOSThread()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	defer ours.Close()
	var said lastLine
	command := exec.Command(c.command[0], c.command[1:]...)
	command.Env, command.Stderr, command.ExtraFiles, command.WaitDelay = child.Environment(), &said, []*os.File{theirs}, beforeRetry
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	opened := time.Now()
	frames, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return fmt.Errorf("the camera's command does not start (%w); install it, or give its whole path", err)
	}
	if err = killOnHangup(theirs, command.Process.Pid); err == nil {
		defer context.AfterFunc(ctx, func() { _ = frames.Close() })()
		_ = c.readStream(ctx, picture.NewSplitter(frames), opened, publish) // its exit says more
	}
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) // the number is its own until Wait
	waited := command.Wait()
	if ctx.Err() != nil {
		return fmt.Errorf("%w%s", context.Cause(ctx), said.quoted())
	}
	return fmt.Errorf("the camera's command has ended (%w); run it by hand, and see that it keeps writing JPEGs%s",
		cmp.Or(err, waited, errors.New("exit status 0")), said.quoted())
}

// killOnHangup has the kernel kill a process group once a pipe has no writer. Unlike Pdeathsig, that reaches
// the children of a script too.
func killOnHangup(pipe *os.File, group int) error {
	for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(pipe.Fd(), setting[0], setting[1]); err != nil {
			return err
		}
	}
	return nil
}

// A lastLine keeps the start of the last line that has anything in it.
type lastLine struct {
	text  []byte
	ended bool
}

func (l *lastLine) Write(data []byte) (int, error) {
	const most = 4096
	for _, b := range data {
		switch {
		case b == '\n' || b == '\r':
			l.ended = true
		case l.ended:
			l.text, l.ended = append(l.text[:0], b), false
		case len(l.text) < most:
			l.text = append(l.text, b)
		}
	}
	time.Sleep(time.Millisecond) // so that a flood of words costs little
	return len(data), nil
}

func (l *lastLine) quoted() string {
	if line := bytes.TrimSpace(l.text); len(line) > 0 {
		return fmt.Sprintf(`; it last said "%.200s"`, discreet(string(line)))
	}
	return ""
}
