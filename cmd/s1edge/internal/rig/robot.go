package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"s1edge/drivers/driver"
	"s1edge/drivers/feetech/feetechsim"
	"s1edge/drivers/port"
	"s1edge/drivers/serial/serialsim"
	"s1edge/envs/examples"
	"s1edge/envs/robot"
)

// An Edit replaces the first Old in a robot file, which must be there.
type Edit struct{ Old, New string }

// LongTimeouts are lines for a robot file or an actions file. They keep a busy
// machine from passing for a silent model or a frozen runtime.
const LongTimeouts = "\nmodel: {deadline: 1m}\nsentinel: {heartbeat: 5s}\n"

// Add puts top-level keys into an example that lacks them.
func Add(lines string) Edit { return Edit{"version: 1", "version: 1\n" + lines} }

// A Robot is a robot file whose ports lead to emulators in the test's process.
// To s1edge they are hardware: they keep their state from one run to the next.
type Robot struct {
	File      string                     // its name in the working folder
	Emulators map[string]driver.Emulator // by device

	workspace *Workspace
	ports     string // the folder of the links that the file names as its ports
	plugged   map[string]*port.PTY
}

// Example writes an example into the working folder, edits it, and emulates its devices.
func (w *Workspace) Example(name string, edits ...Edit) *Robot {
	w.t.Helper()
	return w.Emulate(w.WriteExample(name, edits...))
}

// WriteExample is Example without the emulators. It returns the robot file's name.
func (w *Workspace) WriteExample(name string, edits ...Edit) string {
	w.t.Helper()
	example, err := examples.Find(name)
	Check(w.t, err)
	_, err = example.Write(w.Dir)
	Check(w.t, err)
	w.Edit(example.Files[0], edits...)
	// The race detector and many tests at once can hold a process up for longer than the default allows.
	if text := w.Read(example.Files[0]); !strings.Contains(text, "sentinel:") {
		w.Write(example.Files[0], text+"\nsentinel: {heartbeat: 500ms}\n")
	}
	return example.Files[0]
}

// EachExample runs test on every example, as parallel subtests.
func EachExample(t *testing.T, test func(*testing.T, examples.Example)) {
	byName := map[string]examples.Example{}
	for _, example := range examples.All() {
		byName[example.Name] = example
	}
	Each(t, byName, test)
}

// Edit changes a file of the working folder.
func (w *Workspace) Edit(name string, edits ...Edit) {
	w.t.Helper()
	text := w.Read(name)
	for _, edit := range edits {
		if !strings.Contains(text, edit.Old) {
			w.t.Fatalf("%s has no %q to replace", name, edit.Old)
		}
		text = strings.Replace(text, edit.Old, edit.New, 1)
	}
	w.Write(name, text)
}

// Emulate points every port of a robot file at an emulator, so that no test can
// reach a robot that is really plugged in. Later edits leave the emulators as
// they are.
func (w *Workspace) Emulate(name string) *Robot {
	w.t.Helper()
	file, err := robot.Load(w.Path(name))
	Check(w.t, err)
	r := &Robot{File: name, Emulators: file.Emulators(), workspace: w, ports: w.t.TempDir(), plugged: map[string]*port.PTY{}}
	w.t.Cleanup(func() {
		for device := range r.plugged {
			r.Unplug(device)
		}
	})
	for _, device := range file.Devices() {
		if device.Port != "" {
			w.Edit(name, Edit{"port: " + device.Port, `port: "` + r.Port(device.Name) + `"`})
			r.Plug(device.Name)
		}
	}
	return r
}

// FirstTask returns the name of a robot file's default task.
func FirstTask(t testing.TB, path string) string {
	t.Helper()
	file, err := robot.Load(path)
	Check(t, err)
	return file.Tasks()[0].Name
}

// Port returns the path that the file gives as a device's port.
func (r *Robot) Port(device string) string { return filepath.Join(r.ports, device) }

// Plug connects a device that is unplugged, on a new pseudo-terminal.
func (r *Robot) Plug(device string) {
	t := r.workspace.t
	t.Helper()
	if r.Emulators[device] == nil {
		t.Fatalf("%s has no emulator", device)
	}
	terminal, err := port.ServePTY(r.Emulators[device].Serve)
	Check(t, err)
	r.plugged[device] = terminal
	Check(t, os.Symlink(terminal.Path(), r.Port(device)))
}

// Unplug pulls a device's cable. It waits for the emulator, so an observer of
// that emulator must not call it.
func (r *Robot) Unplug(device string) {
	t := r.workspace.t
	t.Helper()
	Check(t, os.Remove(r.Port(device)))
	Check(t, r.plugged[device].Close())
	delete(r.plugged, device)
}

// Arm returns the emulator of a Feetech arm.
func (r *Robot) Arm(device string) *feetechsim.Arm { return emulator[*feetechsim.Arm](r, device) }

// Board returns the emulator of a device that has the serial driver.
func (r *Robot) Board(device string) *serialsim.Board { return emulator[*serialsim.Board](r, device) }

func emulator[E driver.Emulator](r *Robot, device string) E {
	r.workspace.t.Helper()
	found, ok := r.Emulators[device].(E)
	if !ok {
		r.workspace.t.Fatalf("the emulator of %s is not a %T", device, found)
	}
	return found
}
