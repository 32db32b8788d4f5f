package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"s1edge/runtime/trigger"
)

// A Permission is a robot's leave to resume automatic mode after a restart. It is a file whose
// name says whether it is granted. So withdrawing it is a rename, which a full disk still allows.
type Permission struct {
	// Holder tells two robots of one name apart, as the paths of their files do. It is saved
	// in the file, and a permission that another holder was granted counts as withdrawn.
	Holder string

	granted, withdrawn string
	saving             chan struct{} // is full during a write
}

// NewPermission returns the permission of a robot's name, in a state folder.
func NewPermission(stateDir, robot string) *Permission {
	path := filepath.Join(stateDir, "auto", robot)
	return &Permission{granted: path + ".granted", withdrawn: path + ".withdrawn", saving: make(chan struct{}, 1)}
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
	if _, err := os.Stat(p.withdrawn); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	holder, err := os.ReadFile(p.granted) // an empty one is anyone's
	return err != nil && !errors.Is(err, fs.ErrNotExist) || len(holder) > 0 && string(holder) != p.Holder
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
		p.saving <- struct{}{}
		defer func() { <-p.saving }()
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
	from, to := p.granted, p.withdrawn
	if granted {
		if err := p.prepareGrant(now); err != nil {
			return err
		}
		from, to = to, from
	}
	if err := os.Rename(from, to); errors.Is(err, fs.ErrNotExist) {
		return nil // it stands so already, or it never had it
	} else if err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to)) // the rename must outlast a power cut
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// prepareGrant puts the holder and the time on the file. No file is ever removed,
// since a robot with neither has never had the permission, and may take it.
func (p *Permission) prepareGrant(now func() (time.Time, bool)) error {
	reached := p.lastRun()
	if at, set := now(); set {
		reached = trigger.Reached(reached, at)
	} else if reached.IsZero() {
		reached = time.Unix(0, 0)
	}
	path := p.withdrawn
	if _, err := os.Stat(path); err != nil && p.isHolderOf(p.granted) {
		path = p.granted
	} else if folder := filepath.Dir(path); !p.isHolderOf(path) {
		if err := errors.Join(os.MkdirAll(folder, 0o750), renameio.WriteFile(path, []byte(p.Holder), 0o640, renameio.WithTempDir(folder))); err != nil {
			return err
		}
	}
	_ = os.Chtimes(path, reached, reached) // it only guards against a clock that goes back
	return nil
}

func (p *Permission) isHolderOf(path string) bool {
	holder, err := os.ReadFile(path)
	return err == nil && string(holder) == p.Holder
}
