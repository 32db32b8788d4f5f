package trace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// FolderCap bounds the traces that Prune leaves: months of ordinary runs, and
// little of an SD card.
const FolderCap = 256 << 20

// Prune deletes the traces in a folder that ended longest ago, with their parts,
// texts and frames, until the rest fit in limit bytes. It spares the newest, and any
// that a run is still writing.
func Prune(folder string, limit int64) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var traces []fs.FileInfo
	var total int64
	sizes := map[string]int64{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(info.Name()) == ".jsonl" {
			sizes[info.Name()] = info.Size() + sizeBeside(filepath.Join(folder, info.Name()))
			traces, total = append(traces, info), total+sizes[info.Name()]
		}
	}
	slices.SortStableFunc(traces, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for i := 0; i < len(traces)-1 && total > limit; i++ {
		if path := filepath.Join(folder, traces[i].Name()); !isLive(path) {
			if err := cmp.Or(os.RemoveAll(textsFolder(path)), os.RemoveAll(imagesFolder(path)), os.RemoveAll(partsFolder(path)), os.Remove(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			total -= sizes[traces[i].Name()]
		}
	}
	return nil
}

// unpruned holds the bytes of traces that this process has closed in each folder since it last pruned there.
var unpruned sync.Map

// pruneIsDue spaces the prunings out, since each looks at every trace, and a robot may leave thousands in an hour.
func pruneIsDue(folder string, limit int64) bool {
	const slack = 64 // the folder may pass its limit by this part
	added, pruned := unpruned.LoadOrStore(folder, new(atomic.Int64))
	if pruned && added.(*atomic.Int64).Load() < limit/slack {
		return false
	}
	added.(*atomic.Int64).Store(0)
	return true
}

func sizeBeside(path string) int64 {
	return folderSize(partsFolder(path)) + folderSize(textsFolder(path)) + folderSize(imagesFolder(path))
}

// create opens a trace for writing. Its lock marks it as live, and ends with its process.
func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err == nil {
		_ = lock(file, syscall.LOCK_EX) // where there are no locks, its age alone protects it
	}
	return file, err
}

func isLive(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return errors.Is(err, fs.ErrPermission) // another user's, so there is no telling
	}
	defer file.Close()
	if errors.Is(lock(file, syscall.LOCK_SH), syscall.EWOULDBLOCK) {
		return true
	}
	opened, _ := file.Stat()
	now, _ := os.Stat(path)
	return !os.SameFile(opened, now) // it has just begun a new part
}

func lock(file *os.File, how int) error { return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB) }

func folderSize(folder string) (size int64) {
	entries, _ := os.ReadDir(folder) // most runs have none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
