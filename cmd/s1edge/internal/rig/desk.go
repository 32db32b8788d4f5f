package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// A Desk is one user's machine: an empty working folder, a home of its own,
// and an environment that inherits nothing, so no key and no proxy.
type Desk struct {
	Dir     string   // the working folder
	State   string   // where s1edge keeps traces and memory
	Program []string // what starts s1edge; replace it to run another build

	t   testing.TB
	env []string
}

// New returns a desk that lasts until the test ends.
func New(t testing.TB) *Desk {
	t.Helper()
	return NewFor(t, Binary(t))
}

// NewFor is New for a build of s1edge that the test has already.
func NewFor(t testing.TB, program ...string) *Desk {
	home := t.TempDir()
	d := &Desk{t: t, Dir: t.TempDir(), State: filepath.Join(home, "state", "s1edge"), Program: program}
	d.Setenv("HOME", home)
	d.Setenv("XDG_STATE_HOME", filepath.Dir(d.State))
	d.Setenv("GORACE", "atexit_sleep_ms=0") // or every exit takes a second
	return d
}

// Setenv sets a variable for the processes that are started after it.
func (d *Desk) Setenv(name, value string) { d.env = append(d.env, name+"="+value) }

// Path returns the full path of a file in the working folder.
func (d *Desk) Path(name string) string { return filepath.Join(d.Dir, name) }

// Write puts a file in the working folder.
func (d *Desk) Write(name, text string) {
	d.t.Helper()
	must(d.t, os.WriteFile(d.Path(name), []byte(text), 0o600))
}

// Read returns a file of the working folder.
func (d *Desk) Read(name string) string {
	d.t.Helper()
	data, err := os.ReadFile(d.Path(name))
	must(d.t, err)
	return string(data)
}

// Command prepares s1edge for Launch, for a test that sets its streams itself.
func (d *Desk) Command(args ...string) *exec.Cmd {
	command := exec.Command(d.Program[0], slices.Concat(d.Program[1:], args)...)
	command.Dir, command.Env = d.Dir, slices.Clone(d.env)
	return command
}

// Start starts s1edge, with nothing on its standard input.
func (d *Desk) Start(args ...string) *Process {
	d.t.Helper()
	return d.Launch(d.Command(args...))
}

// Run runs s1edge to its end.
func (d *Desk) Run(args ...string) Exit {
	d.t.Helper()
	return d.Start(args...).Wait()
}
