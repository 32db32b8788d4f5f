// Package robotfile reads a robot file, checks it and compiles it. It opens no
// device, and what it works out at run time needs only a formula.Source.
package robotfile

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"s1edge/boards"
	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/envs/settings"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
)

// A File is a robot file that has been read and checked.
type File struct {
	Path string
	*settings.Settings

	Sources    Sources                  // for the sentinel
	Drivers    []driver.Driver          // those that are not built in
	Access     map[string]broker.Access // by device, in a sentinel
	Board      boards.Board
	Devices    []*Device
	Memory     action.Fields // as it is at first
	Facts      []Named
	Texts      []Named
	Sight      Images
	Interlocks []Named
	Actions    []*CompiledAction
	OnStop     []Step
	Tasks      []Task
	Triggers   []Trigger
}

// Named is a fact, a text or an interlock.
type Named struct {
	Name string
	Expr *formula.Expr
}

// Sources are the files that were read, by their paths.
type Sources map[string][]byte

// Read is a conf.ReadFunc that does not touch the disk.
func (s Sources) Read(path string) ([]byte, error) {
	if data, found := s[path]; found {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// A loader holds what the parts of a file need to know of each other.
type loader struct {
	*File
	doc        *conf.Document
	scope      formula.Scope
	operations map[string]Step   // by the name that a step uses
	parts      map[string]string // who uses each pin and address
	onI2CPins  []conf.Node
	usesI2C    bool
	cost       float64 // of trying every combination of every action
	seed       uint64  // picks the variation
}

// Load reads a whole file, with the built-in drivers and any more that are given.
func Load(path string, read conf.ReadFunc, more []driver.Driver) (*File, error) {
	return newLoader(path, read, more).load()
}

// LoadDevices reads only what a stop needs. It returns what it could read, even with an error.
func LoadDevices(path string, read conf.ReadFunc, more []driver.Driver) (*File, error) {
	l := newLoader(path, read, more)
	l.readDevices(l.doc.Root())
	if slices.ContainsFunc(l.Devices, (*Device).OverMQTT) {
		l.Broker = settings.ReadBroker(l.doc.Root())
	}
	return l.File, l.doc.Err()
}

func newLoader(path string, read conf.ReadFunc, more []driver.Driver) *loader {
	file := &File{Path: path, Settings: &settings.Settings{}, Sources: Sources{}, Drivers: more}
	doc := conf.Load(path, func(path string) ([]byte, error) {
		data, err := read(path)
		file.Sources[path] = data
		return data, err
	})
	return &loader{File: file, doc: doc, scope: formula.NewScope(), operations: map[string]Step{}, parts: map[string]string{}}
}

func (l *loader) load() (*File, error) {
	if root := l.doc.Root(); l.readSetup() {
		l.readActions(root)
		l.readOnStop(root.Get("on_stop"))
		l.readTexts(root.Get("texts"))
		l.readImages(root)
		l.readTasks(root.Get("tasks"))
		l.readTriggers(root.Get("triggers"))
		l.readVariations(root.Get("variations"))
	}
	if err := l.doc.Err(); err != nil {
		return nil, err
	}
	return l.File, nil
}

// readSetup reads what the robot is, and reports whether there is enough to read what it does.
func (l *loader) readSetup() bool {
	doc, root, path := l.doc, l.doc.Root(), l.Path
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
	root.Only(append([]string{"version", "board", "devices", "memory", "facts", "texts", "images", "keep_images", "interlocks", "actions", "tasks", "triggers", "on_stop", "sim", "variations"}, settings.Keys...)...)

	*l.Settings = settings.Read(root, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	l.readMemory(root.Get("memory"))
	l.readDevices(root)
	if len(l.Devices) == 0 {
		return false // all else would be blamed for it
	}
	l.readFacts(root.Get("facts"))
	l.readInterlocks(root.Get("interlocks"))
	return true
}

// Offers returns every action, with all of its values.
func (f *File) Offers() action.Offers {
	offers := make(action.Offers, len(f.Actions))
	for i, a := range f.Actions {
		offers[i] = a.Action
	}
	return offers
}

// Absolute returns a path from the root, if it can.
func Absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// Resolved follows the links in a path, as far as it still exists.
func Resolved(path string) string {
	path = Absolute(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(Resolved(folder), filepath.Base(path))
	}
	return path
}
