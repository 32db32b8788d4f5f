package trace

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// FolderCap bounds the traces that Prune leaves: months of ordinary runs, and
// little of an SD card.
const FolderCap = 256 << 20

// opening is how every trace begins.
const opening = `{"type":"header"`

// NewRunID returns a name for a run that is unique and sorts by time.
func NewRunID() string {
	return time.Now().UTC().Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text()[:6])
}

// A File is a trace on disk. It is created by its first Write, so that a disk
// that fails or hangs at that point is handled like one that does so later.
type File struct {
	path string
	mu   sync.Mutex // a Write that hangs is abandoned, and may outlast its run
	file *os.File
	kept atomic.Int64 // bytes of text
}

// NewFile returns the trace to be written at path.
func NewFile(path string) *File { return &File{path: path} }

// Write appends to the trace.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(f.path), 0o750), moveAside(f.path)); err != nil {
			return 0, err
		}
		file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
		if err != nil {
			return 0, err
		}
		f.file = file
	}
	return f.file.Write(line)
}

// Close closes the trace, if it was ever opened.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

// moveAside keeps an earlier trace at path under another name, and refuses to
// touch a file that is anything else.
func moveAside(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // if the path is bad, opening it says why
	}
	earlier, err := os.Open(path)
	if err != nil {
		return err
	}
	defer earlier.Close()
	if start, _ := io.ReadAll(io.LimitReader(earlier, int64(len(opening)))); string(start) != opening {
		return fmt.Errorf("%s exists and is not a trace", path)
	}
	return os.Rename(path, path+"."+info.ModTime().UTC().Format("20060102T150405.000000Z"))
}

// Prune deletes the oldest traces in a folder, with their texts, until the rest
// fit in limit bytes. It always spares the newest.
func Prune(folder string, limit int64) error {
	entries, err := os.ReadDir(folder) // sorted by name, and so by time
	if err != nil {
		return err
	}
	var total int64
	for i := len(entries) - 1; i >= 0; i-- {
		info, err := entries[i].Info()
		if err != nil || filepath.Ext(info.Name()) != ".jsonl" {
			continue
		}
		path, newest := filepath.Join(folder, info.Name()), total == 0
		if total += info.Size() + textsSize(path); total > limit && !newest {
			if err := cmp.Or(os.RemoveAll(textsFolder(path)), os.Remove(path)); err != nil {
				return err
			}
		}
	}
	return nil
}
