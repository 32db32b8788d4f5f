package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"s1edge/runtime/trigger"
)

// A Permission is a robot's leave to resume automatic mode after a restart. It is an empty file, whose
// name says whether it is granted. So withdrawing it is a rename, which a full disk still allows.
type Permission struct {
	granted, withdrawn string
	saving             sync.Mutex
}

// NewPermission returns the permission of a robot's name, in a state folder.
func NewPermission(stateDir, robot string) *Permission {
	path := filepath.Join(stateDir, "auto", robot)
	return &Permission{granted: path + ".granted", withdrawn: path + ".withdrawn"}
}

// Withdraw is for a stop that the robot's own program could not answer.
func (p *Permission) Withdraw() error {
	return p.save(func() bool { return false }, func() (time.Time, bool) { return time.Time{}, false })
}

// wasWithdrawn is also true if there is no telling.
func (p *Permission) wasWithdrawn() bool {
	if p == nil {
		return false
	}
	_, err := os.Stat(p.withdrawn)
	return !errors.Is(err, fs.ErrNotExist)
}

// lastRun is the latest time on the wall at which it was given, or the zero time.
func (p *Permission) lastRun() time.Time {
	if p != nil {
		for _, path := range []string{p.granted, p.withdrawn} {
			if info, err := os.Stat(path); err == nil {
				return info.ModTime().UTC()
			}
		}
	}
	return time.Time{}
}

// save asks for the state only once it has its turn, so that a slow write cannot overtake a later one.
func (p *Permission) save(granted func() bool, now func() (time.Time, bool)) error {
	if p == nil {
		return nil
	}
	const deadline = 2 * time.Second
	saved := make(chan error, 1)
	go func() {
		p.saving.Lock()
		defer p.saving.Unlock()
		saved <- p.write(granted(), now)
	}()
	var err error
	select {
	case err = <-saved:
	case <-time.After(deadline):
		err = errors.New("the disk does not answer")
	}
	if err != nil {
		return fmt.Errorf("cannot save whether automatic mode may resume: %w; check the state folder", err)
	}
	return nil
}

func (p *Permission) write(granted bool, now func() (time.Time, bool)) error {
	folder, from, to := filepath.Dir(p.granted), p.granted, p.withdrawn
	if granted {
		from, to = to, from
	}
	reached := p.lastRun()
	if at, set := now(); set {
		reached = trigger.Reached(reached, at)
	} else if reached.IsZero() {
		reached = time.Unix(0, 0)
	}
	err := os.Rename(from, to)
	if absent := errors.Is(err, fs.ErrNotExist); absent && !granted {
		return nil // it is withdrawn already, or it never had it
	} else if absent {
		err = errors.Join(os.MkdirAll(folder, 0o750), os.WriteFile(to, nil, 0o640))
	}
	if err != nil {
		return err
	}
	if granted {
		_ = os.Chtimes(to, reached, reached) // it only guards against a clock that goes back
	}
	opened, err := os.Open(folder) // the rename must outlast a power cut
	if err != nil {
		return err
	}
	return errors.Join(opened.Sync(), opened.Close())
}
