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

// opening is how every trace begins.
const opening = `{"type":"header"`

// NewRunID returns a name for a run that is unique and sorts by time.
func NewRunID() string {
	return time.Now().UTC().Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text()[:6])
}

// A File is a trace on disk. It is created by its first Write, so that a disk
// that fails or hangs at that point is handled like one that does so later.
type File struct {
	path          string
	folderCap     int64 // 0 if the trace is kept whole
	pruning       sync.WaitGroup
	texts, images *attachments // pointers, so that a File stays comparable

	mu     sync.Mutex // a Write that hangs is abandoned, and may outlast its run
	file   *os.File
	header string
	size   int64 // of the present part
	parts  int   // before it
	count  count
}

// NewFile returns the trace to be written at path, whole.
func NewFile(path string) *File {
	return &File{path: path, texts: new(attachments), images: new(attachments)}
}

// NewCappedFile is NewFile for a folder of traces that is to stay within folderCap
// bytes. It prunes that folder, and a long run drops its own oldest steps.
func NewCappedFile(path string, folderCap int64) *File {
	f := &File{path: path, folderCap: folderCap, texts: new(attachments), images: new(attachments)}
	if pruneIsDue(filepath.Dir(path), folderCap) {
		f.pruning.Go(f.prune)
	}
	return f
}

func (f *File) prune() {
	_ = Prune(filepath.Dir(f.path), f.folderCap) // a folder that cannot be pruned fails the trace's own write
}

// Write appends one record's line to the trace.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(f.path), 0o750), moveAside(f.path)); err != nil {
			return 0, err
		}
		file, err := create(f.path)
		if err != nil {
			return 0, err
		}
		f.file = file
	}
	if f.folderCap > 0 {
		if err := f.rotateFor(line); err != nil {
			return 0, err
		}
	}
	f.size += int64(len(line))
	return f.file.Write(line)
}

// Close closes the trace, if it was ever opened.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pruning.Wait(); f.file == nil {
		return nil
	}
	if added, capped := unpruned.Load(filepath.Dir(f.path)); capped {
		added.(*atomic.Int64).Add(f.size + sizeBeside(f.path))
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
