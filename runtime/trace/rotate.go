package trace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A long run keeps half of its folder's cap in records and a quarter each in texts and in frames.
const (
	partsInCap       = 16
	partsKept        = partsInCap/2 - 1 // besides the one being written
	attachmentsInCap = 4
)

// Earlier is in the header of each part of a trace but the first.
type Earlier struct {
	Parts    int `json:"parts"`
	Steps    int `json:"steps"`
	Executed int `json:"executed"`
}

// partsFolder is where the earlier parts of the trace at path are kept.
func partsFolder(path string) string { return strings.TrimSuffix(path, ".jsonl") + ".parts" }

// PartPath returns the path of an earlier part, from 1, of the trace at path.
func PartPath(path string, part int) string {
	return filepath.Join(partsFolder(path), fmt.Sprintf("%06d.jsonl", part))
}

// rotateFor begins a new part if line is a step's decision and this part is full.
// So a step is never split, and the part at the trace's path always has one.
func (f *File) rotateFor(line []byte) error {
	switch {
	case f.header == "":
		f.header = string(line)
	case !bytes.HasPrefix(line, []byte(`{"type":"decision"`)):
		return nil
	case f.size >= f.folderCap/partsInCap:
		if err := f.rotate(); err != nil {
			return err
		}
	}
	f.count.add(line)
	return nil
}

// rotate leaves a whole trace at the path at every moment, for a sentinel to end.
func (f *File) rotate() error {
	f.parts++
	earlier, _ := json.Marshal(Earlier{f.parts, f.count.steps, f.count.executed}) // numbers always encode
	header := fmt.Appendf(nil, `%s,"earlier":%s}`+"\n", strings.TrimSuffix(f.header, "}\n"), earlier)
	if err := os.MkdirAll(partsFolder(f.path), 0o750); err != nil {
		return err
	}
	next, err := create(filepath.Join(partsFolder(f.path), "next"))
	if err != nil {
		return err
	}
	part := PartPath(f.path, f.parts)
	if _, err = next.Write(header); err == nil && os.Link(f.path, part) != nil {
		err = os.Rename(f.path, part) // FAT has no links
	}
	if err == nil {
		err = os.Rename(next.Name(), f.path)
	}
	if err != nil {
		return cmp.Or(err, next.Close())
	}
	full, oldest := f.file, PartPath(f.path, f.parts-partsKept)
	f.file, f.size = next, 0
	f.pruning.Go(func() { // an SD card can take seconds over this
		_, _ = full.Close(), os.Remove(oldest) // at first there is none
		f.prune()
	})
	return nil
}
