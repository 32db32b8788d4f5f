package boards

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/sys/unix"
)

// linux is the kernel's pins and buses.
type linux struct {
	board    Board
	root     string
	openChip func(path string) (gpioChip, error)
	mayWrite func(path string) error
	// mismatch says why the board's table does not describe this computer, if it does not.
	mismatch func() error
}

// Linux returns this computer's own pins and buses. It looks at nothing until
// one is used, and refuses them all if this computer is not that board.
func Linux(board Board) Hardware { return newLinux(board, "/") }

func newLinux(board Board, root string) *linux {
	return &linux{
		board: board, root: root, openChip: openKernelChip,
		mayWrite: func(path string) error { return unix.Access(path, unix.W_OK) },
		mismatch: sync.OnceValue(func() error { return checkBoard(board, root) }),
	}
}

// Check says why a board's table does not describe this computer, if it does not.
func Check(board Board) error { return checkBoard(board, "/") }

func checkBoard(wanted Board, root string) error {
	const instead = "run with --sim, or for a device on an I2C bus alone, set `board: host` and give its `bus:`"
	actual, model := detect(root), deviceTree(root, "model")
	switch {
	case wanted.Name == actual.Name || len(wanted.Pins) == 0: // a host's empty table fits any computer
		return nil
	case len(actual.Pins) > 0:
		return fmt.Errorf("the file is for a %s, but this is a %s; check the wiring, then set `board: %s`", wanted.Title, actual.Title, actual.Name)
	case len(model) > 0:
		return fmt.Errorf("this is a %s, whose pins s1edge does not know; %s", model[0], instead)
	}
	return fmt.Errorf("this computer has no pin header; %s", instead)
}

// explainAccess adds the fix to a failure to use a file that belongs to a group.
func explainAccess(path, group string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("this user may not use %s; run `sudo usermod -aG %s $USER`, and log in again", path, group)
	}
	return fmt.Errorf("cannot use %s: %w", path, err)
}
