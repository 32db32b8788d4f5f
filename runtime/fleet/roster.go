package fleet

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// A roster keeps the names of the robots that may be moving, for when both this
// process and the broker have forgotten them. Each is a file, so that processes
// can share the folder with no lock. Only its own goroutine touches the disk.
type roster struct {
	read, ended chan struct{}
	woken       chan struct{}

	mu      sync.Mutex
	pending map[string]bool // whether each belongs on it
	closed  bool
}

func newRoster() *roster {
	return &roster{read: make(chan struct{}), ended: make(chan struct{}), woken: make(chan struct{}, 1), pending: map[string]bool{}}
}

// fileName turns a robot's or a broker's name into one that any folder can hold.
func fileName(name string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(name))) }

func (r *roster) set(name string, listed bool) { r.change(func() { r.pending[name] = listed }) }

// close waits for what is pending, but not for a disk that hangs.
func (r *roster) close() {
	r.change(func() { r.closed = true })
	select {
	case <-r.ended:
	case <-time.After(2 * time.Second):
	}
}

func (r *roster) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	select {
	case r.woken <- struct{}{}:
	default:
	}
}

// keepRoster reads the roster, and then writes its changes until it is closed.
func (f *Fleet) keepRoster() {
	r, folder := f.roster, filepath.Join(f.follow.Roster, fileName(f.client.Address()))
	defer close(r.ended)
	if f.follow.Roster == "" {
		close(r.read)
		return
	}
	check := func(err error) {
		if err != nil && f.follow.Trouble != nil {
			f.follow.Trouble(fmt.Errorf("cannot keep the list of robots, so one that the broker forgets may be missed: %w; set XDG_STATE_HOME to a folder that can be written", err))
		}
	}
	check(readRoster(folder, f.Expect))
	close(r.read)
	for closed := false; !closed; {
		<-r.woken
		r.mu.Lock()
		changes := r.pending
		r.pending, closed = map[string]bool{}, r.closed
		r.mu.Unlock()
		check(writeRoster(folder, changes))
	}
}

func readRoster(folder string, found func(name string)) error {
	files, err := os.ReadDir(folder)
	err = unlessAbsent(err)
	for _, file := range files {
		name, readErr := os.ReadFile(filepath.Join(folder, file.Name()))
		err = errors.Join(err, unlessAbsent(readErr))
		found(string(name))
	}
	return err
}

func writeRoster(folder string, changes map[string]bool) error {
	for name, listed := range changes {
		var err error
		path := filepath.Join(folder, fileName(name))
		if !listed {
			err = unlessAbsent(os.Remove(path))
		} else if kept, _ := os.ReadFile(path); string(kept) != name {
			if err = os.MkdirAll(folder, 0o700); err == nil {
				err = os.WriteFile(path, []byte(name), 0o600)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
