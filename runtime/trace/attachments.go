package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// attachments are a run's files of one kind, each named after its content.
type attachments struct {
	mu    sync.Mutex
	files []attachment // oldest first
	size  int64
}

type attachment struct {
	path string
	size int64
}

func (a *attachments) keep(path string, content []byte, folderCap int64, what string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	size := int64(len(content))
	if info, err := os.Stat(path); err == nil && info.Size() == size {
		return nil
	}
	if folderCap > 0 {
		a.makeRoom(attachment{path, size}, folderCap/attachmentsInCap)
	} else if a.size += size; a.size > FolderCap {
		return fmt.Errorf("this run has stored its limit of %d MiB of %s", FolderCap>>20, what)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o640)
}

// makeRoom deletes the oldest files until they and next fit in limit bytes.
func (a *attachments) makeRoom(next attachment, limit int64) {
	const block = 4096 // the least that a file takes of a disk
	next.size = max(next.size, block)
	for a.size += next.size; a.size > limit && len(a.files) > 0; a.files = a.files[1:] {
		_ = os.Remove(a.files[0].path) // somebody may have tidied up
		a.size -= a.files[0].size
	}
	a.files = append(a.files, next)
}
