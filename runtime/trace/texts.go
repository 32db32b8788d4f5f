package trace

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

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
	return path, f.texts.keep(path, content, f.folderCap, "text")
}
