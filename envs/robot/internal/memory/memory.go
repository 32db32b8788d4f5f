// Package memory keeps what no sensor reports, from one run to the next.
package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/renameio/v2"

	"s1edge/drivers/conf"
	"s1edge/envs/robot/internal/robotfile"
	"s1edge/runtime/action"
	"s1edge/runtime/jsonlimit"
)

// Memory is one robot's memory. Reading it never waits on the disk.
type Memory struct {
	path    string // empty if it is not kept between runs
	initial action.Fields
	writing sync.Mutex // a write that a stop has abandoned must not overtake a person's correction
	current atomic.Pointer[savedMemory]
	action  atomic.Pointer[context.Context] // the permit of the action that is changing it
}

// savedMemory is memory as it stands, and as it is saved.
type savedMemory struct {
	Format int           `json:"format"`
	File   string        `json:"file"`
	Ports  string        `json:"ports"`
	Values action.Fields `json:"values"`
	Unsure string        `json:"unsure,omitempty"` // why the values cannot be trusted
}

// Path is empty if there is nothing to keep, or nowhere to keep it.
func Path(file *robotfile.File, stateDir string) string {
	if stateDir == "" || len(file.Memory) == 0 {
		return ""
	}
	return filepath.Join(stateDir, "memory", file.Name+".json")
}

// Load loads a robot's memory. Whatever is wrong with it makes it unsure,
// since starting from the file's values would be a guess.
func Load(file *robotfile.File, stateDir string) *Memory {
	m := &Memory{path: Path(file, stateDir), initial: file.Memory}
	now := &savedMemory{Format: 1, File: robotfile.Absolute(file.Path), Values: slices.Clone(file.Memory)}
	ports := make([]string, len(file.Devices))
	for i, d := range file.Devices {
		if d.Port != nil {
			ports[i] = d.Port.Path
		}
	}
	now.Ports = strings.Join(ports, " ")
	m.current.Store(now)
	if m.path == "" {
		return m
	}
	data, err := conf.ReadFile(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return m
	}
	var saved savedMemory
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
func (s *savedMemory) sameRobot(other *savedMemory) bool {
	return s.File == other.File || s.Ports == other.Ports && strings.TrimSpace(s.Ports) != ""
}

// adopt takes over saved values. Keys that the file has dropped are kept, in
// case it gets them back.
func (s *savedMemory) adopt(saved action.Fields) {
	places := make(map[string]int, len(s.Values))
	for i, field := range s.Values {
		places[field.Name] = i
	}
	for _, field := range saved {
		if at, known := places[field.Name]; !known {
			s.Values = append(s.Values, field)
		} else if value, err := robotfile.SameKind(s.Values[at], field.Value); err != nil {
			s.Unsure = fmt.Sprintf("the saved value does not fit the file: %v", err)
		} else {
			s.Values[at].Value = value
		}
	}
}

// Values returns those that the file has keys for.
func (m *Memory) Values() action.Fields { return m.current.Load().Values[:len(m.initial)] }

// Unsure says why the values cannot be trusted, or is empty. It leaves out
// what is saved against a crash, while the action is going well.
func (m *Memory) Unsure() string {
	before := m.action.Load()
	unsure := m.current.Load().Unsure
	for _, permit := range []*context.Context{before, m.action.Load()} { // it may begin or end meanwhile
		if permit != nil && (*permit).Err() == nil {
			return ""
		}
	}
	return unsure
}

// Store changes some values and the doubt together, on disk first.
func (m *Memory) Store(changes action.Fields, doubt string) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	return m.write(changes, doubt)
}

// Change runs an action, and stores the values that it returns. The doubt is
// saved first, so that it is there after a crash or a power cut too.
func (m *Memory) Change(permit context.Context, doubt string, perform func() (action.Fields, error)) error {
	m.action.Store(&permit)
	defer m.action.CompareAndSwap(&permit, nil)
	if err := m.saveDoubt(permit, doubt); err != nil {
		return err
	}
	changes, err := perform()
	if err != nil {
		return err
	}
	return m.Store(changes, "")
}

func (m *Memory) saveDoubt(permit context.Context, doubt string) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if err := m.write(nil, doubt); err != nil || permit.Err() == nil {
		return err
	}
	return errors.Join(permit.Err(), m.write(nil, "")) // nothing has run, so nothing is in doubt
}

func (m *Memory) write(changes action.Fields, doubt string) error {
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

func (s *savedMemory) save(path string) error {
	data, err := json.MarshalIndent(s, "", "  ")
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
