// Package robot is the environment that a robot file describes: devices behind
// drivers, and the memory, facts, interlocks and actions that are built on them.
package robot

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
)

// Schema is the JSON Schema of the robot file. It knows keys and kinds, and the loader checks the rest.
//
//go:embed robot.schema.json
var Schema string

// A File is a robot file that has been read and checked in full.
type File struct {
	Path string
	settings.Settings

	sources    map[string][]byte // every file that was read, for the sentinel
	more       []driver.Driver   // those that Load was given
	board      boards.Board
	devices    []*device
	memory     action.Fields
	facts      []named
	texts      []named
	interlocks []named
	skills     []*skill
	onStop     []step
	tasks      []task
}

// named is a fact, a text or an interlock.
type named struct {
	name string
	expr *formula.Expr
}

// A loader holds what the parts of a file need to know of each other.
type loader struct {
	*File
	doc        *conf.Document
	scope      formula.Scope
	operations map[string]step   // by the name that a step uses
	parts      map[string]string // who uses each pin and address
	onI2CPins  []conf.Node
	usesI2C    bool
	cost       float64 // of trying every combination of every action
	seed       uint64  // picks the variation
}

// Load reads a robot file, with the built-in drivers and any more that are
// given. It opens no device. Its error lists every mistake, one to a line.
func Load(path string, more ...driver.Driver) (*File, error) {
	return load(path, conf.ReadFile, more)
}

func newLoader(path string, read conf.ReadFunc) *loader {
	file := &File{Path: path, sources: map[string][]byte{}}
	doc := conf.Load(path, func(path string) ([]byte, error) {
		data, err := read(path)
		file.sources[path] = data
		return data, err
	})
	return &loader{File: file, doc: doc, scope: formula.NewScope(), operations: map[string]step{}, parts: map[string]string{}}
}

// loadDevices reads only what a stop needs. It returns what it could read, even with an error.
func loadDevices(path string, read conf.ReadFunc, more []driver.Driver) (*File, error) {
	l := newLoader(path, read)
	l.readDevices(l.doc.Root(), append(builtIn(), more...))
	return l.File, l.doc.Err()
}

func load(path string, read conf.ReadFunc, more []driver.Driver) (*File, error) {
	return newLoader(path, read).load(more)
}

func (l *loader) load(more []driver.Driver) (*File, error) {
	if root := l.doc.Root(); l.readSetting(more) {
		l.readActions(root)
		l.readOnStop(root.Get("on_stop"))
		l.readTexts(root.Get("texts"))
		l.readTasks(root.Get("tasks"))
		l.readVariations(root.Get("variations"))
	}
	if err := l.doc.Err(); err != nil {
		return nil, err
	}
	return l.File, nil
}

// readSetting reads what the robot is, and reports whether there is enough to read what it does.
func (l *loader) readSetting(more []driver.Driver) bool {
	doc, root, path := l.doc, l.doc.Root(), l.Path
	l.more = more
	if root.Exists() && !root.IsMap() {
		root.Errorf("this is not a robot file, which is a map with `devices:` and `actions:`; `s1edge init arm` writes an example")
	}
	if doc.Err() != nil {
		return false
	}
	if version := root.Get("version"); version.NumberIn(0, 1e9, 1) != 1 {
		version.Errorf("this s1edge reads version 1 of the robot file, not %s; write `version: 1`, or update s1edge", version.Text())
		return false
	}
	root.Only(append([]string{"version", "board", "devices", "memory", "facts", "texts", "interlocks", "actions", "tasks", "on_stop", "sim", "variations"}, settings.Keys...)...)

	l.Settings = settings.Read(root, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	l.readMemory(root.Get("memory"))
	l.readDevices(root, append(builtIn(), more...))
	if len(l.devices) == 0 {
		return false // all else would be blamed for it
	}
	l.readFacts(root.Get("facts"))
	l.readInterlocks(root.Get("interlocks"))
	return true
}

// Actions returns the compiled action space.
func (f *File) Actions() []action.Action {
	actions := make([]action.Action, len(f.skills))
	for i, skill := range f.skills {
		actions[i] = skill.Action
	}
	return actions
}

// OnStop returns the steps that follow a stop, as people read them.
func (f *File) OnStop() []string { return describeSteps(f.onStop) }

// Interlocks returns each interlock as "name: condition".
func (f *File) Interlocks() []string {
	lines := make([]string, len(f.interlocks))
	for i, interlock := range f.interlocks {
		lines[i] = fmt.Sprintf("%s: %s", interlock.name, interlock.expr)
	}
	return lines
}
