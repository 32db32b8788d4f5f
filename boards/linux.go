package boards

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

// signatures match the device tree's model, or one of its compatible entries.
// They are narrow, because a near relative's pins may lead elsewhere. A Jetson
// goes by its module alone: the kit's model name stays when that is swapped.
var signatures = []struct{ board, pattern string }{
	{"pi-zero", `^Raspberry Pi Zero\b|^raspberrypi,model-zero(-2)?(-w)?$`},
	{"pi3", `^Raspberry Pi 3 Model |^raspberrypi,3-model-`},
	{"pi4", `^Raspberry Pi (4 Model B|400|Compute Module 4)\b|^raspberrypi,(4-model-b|400|4-compute-module)$`},
	{"pi5", `^Raspberry Pi 5 Model B\b|^raspberrypi,5-model-b$`},
	{"jetson-nano", `^nvidia,(p3450-|jetson-nano$)`},
	{"jetson-orin-nano", `^nvidia,(.*\+)?p3767-000[345]\b`},
}

// Detect returns the board that this is, or Host if it is none that is known.
func Detect() Board { return detect("/") }

func detect(root string) Board {
	entries := slices.Concat(deviceTree(root, "model"), deviceTree(root, "compatible"))
	for _, signature := range signatures {
		if slices.ContainsFunc(entries, regexp.MustCompile(signature.pattern).MatchString) {
			board, _ := Named(signature.board)
			return board
		}
	}
	return Host()
}

// deviceTree returns the strings of a property, and none on a computer without a device tree.
func deviceTree(root, property string) []string {
	data, _ := os.ReadFile(filepath.Join(root, "proc/device-tree", property))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}
