package trace

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"s1edge/runtime/model"
)

// Filtering is what the relevance filter did at one step.
type Filtering struct {
	Texts     []FilteredText `json:"texts"`
	Reused    bool           `json:"reused,omitempty"` // nothing had changed, so the last step's answers stood
	LatencyMS float64        `json:"latency_ms"`
	Usage     model.Usage    `json:"usage"`
	Error     string         `json:"error,omitempty"` // why both ends of each text were shown instead
}

// A FilteredText is one long text, and the odds of its chunks.
type FilteredText struct {
	Name   string  `json:"name"`
	Path   string  `json:"path,omitempty"` // of the whole text
	Bytes  int     `json:"bytes"`
	Chunks int     `json:"chunks"`
	Judged []Chunk `json:"judged"` // as many as one request holds
}

// A Chunk is the model's word on one part of a text.
type Chunk struct {
	Number      int     `json:"n"` // from 1
	Offset      int     `json:"offset"`
	Probability float64 `json:"p"`
	Kept        bool    `json:"kept"`
}

// textsFolder is where the texts of the trace at path are kept.
func textsFolder(path string) string { return strings.TrimSuffix(path, ".jsonl") + ".texts" }

// Keep stores a text beside the trace, once however often it comes, and returns its path.
func (f *File) Keep(text string) (string, error) {
	folder, err := filepath.Abs(textsFolder(f.path))
	if err != nil {
		return "", err
	}
	content := []byte(text)
	digest := sha256.Sum256(content)
	path := filepath.Join(folder, fmt.Sprintf("%x.txt", digest[:8]))
	f.texts.mu.Lock()
	defer f.texts.mu.Unlock()
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(text)) {
		return path, nil
	}
	size := int64(len(text))
	if f.folderCap > 0 {
		f.texts.makeRoom(keptText{path, size}, f.folderCap/textsInCap)
	} else if f.texts.size += size; f.texts.size > FolderCap {
		return "", fmt.Errorf("this run has stored its limit of %d MiB of text", FolderCap>>20)
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o640)
}

type keptTexts struct {
	mu    sync.Mutex
	texts []keptText // oldest first
	size  int64
}

type keptText struct {
	path string
	size int64
}

// makeRoom deletes the oldest texts until they and next fit in limit bytes.
func (k *keptTexts) makeRoom(next keptText, limit int64) {
	const block = 4096 // the least that a file takes of a disk
	next.size = max(next.size, block)
	for k.size += next.size; k.size > limit && len(k.texts) > 0; k.texts = k.texts[1:] {
		_ = os.Remove(k.texts[0].path) // somebody may have tidied up
		k.size -= k.texts[0].size
	}
	k.texts = append(k.texts, next)
}
