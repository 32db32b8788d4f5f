package rig

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// A Workspace is one user's machine: an empty working folder, a home of its own,
// and an environment that inherits nothing, so no key and no proxy.
type Workspace struct {
	Dir     string   // the working folder
	State   string   // where s1edge keeps traces and memory
	Program []string // what starts s1edge; replace it to run another build

	t   testing.TB
	env []string
}

// New returns a workspace that lasts until the test ends.
func New(t testing.TB) *Workspace {
	t.Helper()
	return NewFor(t, Binary(t))
}

// NewFor is New for a build of s1edge that the test has already.
func NewFor(t testing.TB, program ...string) *Workspace {
	home := t.TempDir()
	w := &Workspace{t: t, Dir: t.TempDir(), State: filepath.Join(home, "state", "s1edge"), Program: program}
	w.Setenv("HOME", home)
	w.Setenv("XDG_STATE_HOME", filepath.Dir(w.State))
	w.Setenv("GORACE", "atexit_sleep_ms=0") // or every exit takes a second
	return w
}

// Setenv sets a variable for the processes that are started after it.
func (w *Workspace) Setenv(name, value string) { w.env = append(w.env, name+"="+value) }

// Path returns the full path of a file in the working folder.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// Write puts a file in the working folder.
func (w *Workspace) Write(name, text string) {
	w.t.Helper()
	Check(w.t, os.WriteFile(w.Path(name), []byte(text), 0o600))
}

// Read returns a file of the working folder.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	return ReadFile(w.t, w.Path(name))
}

// Command prepares s1edge for Launch, for a test that sets its streams itself.
func (w *Workspace) Command(args ...string) *exec.Cmd {
	command := exec.Command(w.Program[0], slices.Concat(w.Program[1:], args)...)
	command.Dir, command.Env = w.Dir, slices.Clone(w.env)
	return command
}

// Start starts s1edge, with nothing on its standard input.
func (w *Workspace) Start(args ...string) *Process {
	w.t.Helper()
	return w.Launch(w.Command(args...))
}

// StartInteractive starts s1edge, and returns what types a line into it.
func (w *Workspace) StartInteractive(args ...string) (process *Process, enter func(line string)) {
	w.t.Helper()
	input, keyboard, err := os.Pipe()
	Check(w.t, err)
	defer input.Close()
	w.t.Cleanup(func() { _ = keyboard.Close() })
	command := w.Command(args...)
	command.Stdin = input
	return w.Launch(command), func(line string) { _, _ = io.WriteString(keyboard, line+"\n") }
}

// Run runs s1edge to its end.
func (w *Workspace) Run(args ...string) Exit {
	w.t.Helper()
	return w.Start(args...).Wait()
}
