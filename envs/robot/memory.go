package robot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/renameio/v2"

	"s1edge/drivers/conf"
	"s1edge/drivers/driver"
	"s1edge/envs/robot/internal/formula"
	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
)

// memory is what no sensor reports. Reading it never waits on the disk.
type memory struct {
	path    string // empty if it is not kept between runs
	initial action.Fields
	writing sync.Mutex // a write that a stop has abandoned must not overtake a person's correction
	current atomic.Pointer[recollection]
	action  atomic.Pointer[context.Context] // the permit of the action that is changing it
}

// A recollection is memory as it stands, and as it is saved.
type recollection struct {
	Format int           `json:"format"`
	File   string        `json:"file"`
	Ports  string        `json:"ports"`
	Values action.Fields `json:"values"`
	Unsure string        `json:"unsure,omitempty"` // why the values cannot be trusted
}

// memoryPath is empty if there is nothing to keep, or nowhere to keep it.
func memoryPath(file *File, stateDir string) string {
	if stateDir == "" || len(file.memory) == 0 {
		return ""
	}
	return filepath.Join(stateDir, "memory", file.Name+".json")
}

// recall loads a robot's memory. Whatever is wrong with it makes it unsure,
// since starting from the file's values would be a guess.
func recall(file *File, stateDir string) *memory {
	m := &memory{path: memoryPath(file, stateDir), initial: file.memory}
	now := &recollection{Format: 1, File: absolute(file.Path), Values: slices.Clone(file.memory)}
	now.Ports = strings.Join(namesOf(file.Devices(), func(d DeviceInfo) string { return d.Port }), " ")
	m.current.Store(now)
	if m.path == "" {
		return m
	}
	data, err := conf.ReadFile(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return m
	}
	var saved recollection
	if err = cmp.Or(err, jsonlimit.Unmarshal(data, &saved)); err == nil && saved.Format != now.Format {
		err = fmt.Errorf("it has format %d", saved.Format)
	}
	switch {
	case err != nil:
		now.Unsure = fmt.Sprintf("%s cannot be read (%v)", m.path, err)
	case len(saved.Values) == 0:
		now.Unsure = m.path + " holds no values"
	case !saved.sameRobot(now):
		now.Unsure = fmt.Sprintf("it was saved from %s, for a robot of the same name on other ports (give each robot its own `name:`)", saved.File)
	default:
		now.Unsure = saved.Unsure
		now.adopt(saved.Values)
	}
	return m
}

// sameRobot lets the file move, or the ports change, but not both at once.
func (r *recollection) sameRobot(other *recollection) bool {
	return r.File == other.File || r.Ports == other.Ports && strings.TrimSpace(r.Ports) != ""
}

// adopt takes over saved values. Keys that the file has dropped are kept, in
// case it gets them back.
func (r *recollection) adopt(saved action.Fields) {
	places := make(map[string]int, len(r.Values))
	for i, field := range r.Values {
		places[field.Name] = i
	}
	for _, field := range saved {
		if at, known := places[field.Name]; !known {
			r.Values = append(r.Values, field)
		} else if value, err := sameKind(r.Values[at], field.Value); err != nil {
			r.Unsure = fmt.Sprintf("the saved value does not fit the file: %v", err)
		} else {
			r.Values[at].Value = value
		}
	}
}

func (m *memory) values() action.Fields { return m.current.Load().Values[:len(m.initial)] }

// doubt leaves out what is saved against a crash, while the action is going well.
func (m *memory) doubt() string {
	before := m.action.Load()
	unsure := m.current.Load().Unsure
	for _, permit := range []*context.Context{before, m.action.Load()} { // it may begin or end meanwhile
		if permit != nil && (*permit).Err() == nil {
			return ""
		}
	}
	return unsure
}

// store changes some values and the doubt together, on disk first.
func (m *memory) store(changes action.Fields, doubt string) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	return m.write(changes, doubt)
}

// beginAction saves the doubt first, so that it is there after a crash or a power cut too.
func (m *memory) beginAction(permit context.Context, doubt string) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if err := m.write(nil, doubt); err != nil || permit.Err() == nil {
		return err
	}
	return errors.Join(permit.Err(), m.write(nil, "")) // nothing has run, so nothing is in doubt
}

func (m *memory) write(changes action.Fields, doubt string) error {
	next := *m.current.Load()
	next.Values, next.Unsure = slices.Clone(next.Values), doubt
	next.adopt(changes)
	if m.path != "" {
		if err := next.save(m.path); err != nil {
			return fmt.Errorf("cannot save memory: %w; free some space, or set XDG_STATE_HOME to a folder that can be written", err)
		}
	}
	m.current.Store(&next)
	return nil
}

func (r *recollection) save(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o750)); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, append(data, '\n'), 0o640, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		return err
	}
	// The rename must outlast a power cut too, or the doubt would be lost.
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// sameKind converts value to the kind that slot holds, which expressions rely on.
func sameKind(slot action.Field, value action.Value) (action.Value, error) {
	kind := formula.SymbolFor(slot.Value).Kind
	if single, ok := formula.ToDriver(value); ok {
		if converted, ok := single.As(kind); ok {
			return formula.FromDriver(converted), nil
		}
	}
	return slot.Value, fmt.Errorf("%s holds %s, and %q is not; keep to the kind of its first value", slot.Name, kind, value)
}

// fits reports whether a value of one kind can ever be stored as another.
func fits(given, kept driver.Kind) bool {
	return given == kept || given == driver.KindText || kept == driver.KindText
}

// Remember is a person's word on memory: it corrects these values, and
// confirms the rest. A starting pose, as DEVICE.pose, confirms nothing else.
// It must not be called while an action is running.
func (r *Robot) Remember(corrections action.Fields) error {
	rest, confirmPoses, err := r.splitStartPoses(corrections)
	if err == nil && (len(rest) > 0 || len(corrections) == 0) {
		err = r.correctMemory(rest)
	}
	if err == nil {
		confirmPoses()
	}
	return err
}

func (r *Robot) correctMemory(corrections action.Fields) error {
	known := r.memory.initial
	for _, field := range corrections {
		slot := action.Field{Name: field.Name, Value: known.Get(field.Name)}
		if slot.Value.IsNull() {
			keys := append(fieldNames(known), slices.Sorted(maps.Keys(r.startPoses()))...)
			return fmt.Errorf("memory has no %q; %s", field.Name, conf.Suggest(field.Name, keys))
		}
		if _, err := sameKind(slot, field.Value); err != nil {
			return err
		}
	}
	return r.memory.store(corrections, "")
}

// FirstMemory returns memory as the file gives it.
func (f *File) FirstMemory() action.Fields { return slices.Clone(f.memory) }
