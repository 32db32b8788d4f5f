// Package conf reads a robot file. It lets each driver check its own section,
// and gathers every mistake as "file:line: what is wrong; what to do".
//
// Reading never fails on the spot: a mistake is noted in the Document and a
// zero value comes back, so that one pass finds them all.
package conf

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	// MaxFileSize bounds a robot file and each file that it names.
	MaxFileSize = 1 << 20
	// maxNodes bounds a file's keys and values, with its aliases expanded.
	maxNodes = 100_000
	// maxEntries bounds one map or list, so that no reader has to be clever to be quick.
	maxEntries = 1000
	// maxProblems keeps a report readable when the file is not a robot file at all.
	maxProblems = 50
	// maxNoted ends the reading of a file that repeats its mistakes without end.
	maxNoted = 2000
)

// ReadFunc returns the contents of a file.
type ReadFunc func(path string) ([]byte, error)

// ReadFile reads a file from disk, and refuses one over MaxFileSize.
func ReadFile(path string) ([]byte, error) {
	// Just opening a serial port can reset the board behind it.
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeDevice != 0 {
		return nil, fmt.Errorf("%s is a device, not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is over the limit of 1 MB", path)
	}
	return data, err
}

// A Document is a robot file, the files that it names, and their mistakes.
type Document struct {
	read     ReadFunc
	root     Node
	sha256   string // of the file at the root
	tables   map[*yaml.Node]*table
	included map[string]Node // by path
	problems []problem
	noted    int // counts repeats and overflow too
	// skipped is set once a map or list was too long to read. Whatever names its
	// entries would be blamed for that, so later mistakes are only counted.
	skipped bool
	seed    uint64
}

type problem struct {
	file string
	line int
	text string
}

// Load reads and parses the file at path.
func Load(path string, read ReadFunc) *Document {
	doc := &Document{read: read, tables: map[*yaml.Node]*table{}, included: map[string]Node{}}
	doc.root = Node{doc: doc, file: path, line: 1, silent: true}
	data, err := read(path)
	if err != nil {
		doc.note(path, 1, fmt.Sprintf("%v; check that this is the robot file's path, or write one with `s1edge init arm`", err))
		return doc
	}
	if path != "" {
		doc.sha256 = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	doc.root = doc.parse(path, data, "fill it in (for a robot file, `s1edge init arm` writes an example)")
	return doc
}

// Root is the top of the file.
func (d *Document) Root() Node { return d.root }

// FileSHA256 is the hash of the file that was loaded, in hex. It leaves out the files that this names.
func (n Node) FileSHA256() string { return n.doc.sha256 }

// Mistakes counts what has been noted so far. Compare it before and after
// reading a part to learn whether that part is sound.
func (d *Document) Mistakes() int { return d.noted }

// Err reports every mistake, one to a line and in the file's order, or nil.
func (d *Document) Err() error {
	if len(d.problems) == 0 {
		return nil
	}
	byPlace := func(a, b problem) int { return cmp.Or(strings.Compare(a.file, b.file), a.line-b.line) }
	var lines []string
	for _, p := range slices.SortedStableFunc(slices.Values(d.problems), byPlace) {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", p.file, p.line, p.text))
	}
	if d.tooMany() || d.skipped {
		lines = append(lines, "there may be more mistakes; fix these first")
	}
	return errors.New(strings.Join(lines, "\n"))
}

// tooMany reports whether there are too many mistakes to look for more. Maps and
// lists then read as empty.
func (d *Document) tooMany() bool { return len(d.problems) == maxProblems || d.noted > maxNoted }

func (d *Document) note(file string, line int, text string) {
	p := problem{file, line, text}
	if !d.tooMany() && !d.skipped && !slices.Contains(d.problems, p) {
		d.problems = append(d.problems, p)
	}
	d.noted++
}

// parse notes why a file cannot be read, if it cannot. ifEmpty says what to do about an empty file.
func (d *Document) parse(path string, data []byte, ifEmpty string) Node {
	broken := Node{doc: d, file: path, line: 1, silent: true}
	top, failure := parseYAML(data)
	if failure == nil {
		failure = checkSize(top)
	} else if failure.text == empty {
		failure.text += "; " + ifEmpty
	}
	if failure != nil {
		d.note(path, failure.line, failure.text)
		return broken
	}
	return Node{doc: d, file: path, name: "the file"}.at(top)
}

// Path reads a path, which is relative to the file and may start with ~.
func (n Node) Path() string {
	path := n.Text()
	if path == "" {
		return ""
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			n.Errorf("%s starts with ~, but %v; write the whole path", n.name, err)
		}
		return filepath.Join(home, path[1:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(n.file), path)
}

// Folder returns the folder of n's file, by the same name from wherever that was loaded.
func (n Node) Folder() string {
	folder, _ := filepath.Abs(filepath.Dir(n.file)) // if that fails, it is the working folder
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return resolved
	}
	return folder
}

// Include reads the YAML or JSON file that n names. Mistakes in it are
// reported with its own name and lines. fix says what to do if it is missing or empty.
func (n Node) Include(fix string) Node {
	absent := Node{doc: n.doc, file: n.file, line: n.line, silent: true}
	path := n.Path()
	if path == "" {
		return absent
	}
	if root, parsed := n.doc.included[path]; parsed {
		return root
	}
	data, err := n.doc.read(path)
	if err != nil {
		n.Errorf("%s: %v; %s", n.name, err, fix)
		return absent
	}
	n.doc.included[path] = n.doc.parse(path, data, fix)
	return n.doc.included[path]
}
