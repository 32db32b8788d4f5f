package port

import (
	"context"
	"io"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

//go:noinline
func growStack(frames int) {
	if frames > 0 {
		growStack(frames - 1)
	}
}

// The collector moves a stack that has grown. If that loses the kernel's answer, the path is /dev/pts/0, which is somebody's terminal.
func TestAPTYsPathIsItsOwnThoughTheStackMoves(t *testing.T) {
	plug(t) // so that no other is number 0
	go func(ctx context.Context) {
		for ctx.Err() == nil {
			runtime.GC()
		}
	}(t.Context())
	for range 5000 {
		growStack(1000)
		pty, err := ServePTY(func(io.ReadWriter) error { return nil })
		must(t, err)
		var node unix.Stat_t
		must(t, unix.Stat(pty.Path(), &node))
		number, err := unix.IoctlGetUint32(int(pty.far.Fd()), unix.TIOCGPTN)
		if must(t, err); unix.Minor(node.Rdev) != number {
			t.Errorf("pseudo-terminal %d has the path %s", number, pty.Path())
		}
		must(t, pty.Close())
	}
}
