// Package conf reads a robot file. It lets each driver check its own section,
// and gathers every mistake as "file:line: what is wrong; what to do".
//
// Reading never fails on the spot: a mistake is noted in the Document and a
// zero value comes back, so that one pass finds them all.
package conf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

const (
	// MaxFileSize bounds a robot file and each file that it names.
	MaxFileSize = 1 << 20
	// MaxNodes bounds a file's keys and values, with its aliases expanded.
	MaxNodes = 100_000
	// maxProblems keeps a report readable when the file is not a robot file at all.
	maxProblems = 50
)

// ReadFunc returns the contents of a file.
type ReadFunc func(path string) ([]byte, error)

// ReadFile reads a file from disk, and refuses one over MaxFileSize.
func ReadFile(path string) ([]byte, error) {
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
	problems []problem
	noted    int // counts repeats and overflow too
}

type problem struct {
	file string
	line int
	text string
}

// Load reads and parses the file at path.
func Load(path string, read ReadFunc) *Document {
	doc := &Document{read: read}
	doc.root = Node{doc: doc, file: path, line: 1, silent: true}
	data, err := read(path)
	if err != nil {
		doc.note(path, 1, fmt.Sprintf("%v; check that this is the robot file's path, or write one with `s1edge init arm`", err))
		return doc
	}
	doc.root = doc.parse(path, data)
	return doc
}

// Root is the top of the file.
func (d *Document) Root() Node { return d.root }

// Mistakes counts what has been noted so far. Compare it before and after
// reading a part to learn whether that part is sound.
func (d *Document) Mistakes() int { return d.noted }

// Err reports every mistake, one to a line and in the file's order, or nil.
func (d *Document) Err() error {
	if len(d.problems) == 0 {
		return nil
	}
	sorted := slices.Clone(d.problems)
	slices.SortStableFunc(sorted, func(a, b problem) int {
		if a.file != b.file {
			return strings.Compare(a.file, b.file)
		}
		return a.line - b.line
	})
	lines := make([]string, len(sorted))
	for i, p := range sorted {
		lines[i] = fmt.Sprintf("%s:%d: %s", p.file, p.line, p.text)
	}
	if len(lines) == maxProblems {
		lines = append(lines, "there may be more mistakes; fix these first")
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (d *Document) note(file string, line int, text string) {
	d.noted++
	p := problem{file, line, text}
	if len(d.problems) < maxProblems && !slices.Contains(d.problems, p) {
		d.problems = append(d.problems, p)
	}
}

func (d *Document) parse(path string, data []byte) Node {
	broken := Node{doc: d, file: path, line: 1, silent: true}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var top yaml.Node
	if err := decoder.Decode(&top); errors.Is(err, io.EOF) {
		d.note(path, 1, "the file is empty; `s1edge init arm` writes an example to start from")
		return broken
	} else if err != nil {
		d.noteSyntax(path, err)
		return broken
	}
	for {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			d.noteSyntax(path, err)
			return broken
		}
		if next.Content[0].Tag != "!!null" {
			d.note(path, next.Line, "a second YAML document starts here; remove the --- line, or keep one robot to a file")
			return broken
		}
	}
	if at := overflow(top.Content[0], new(budget)); at != nil {
		d.note(path, at.Line, fmt.Sprintf("with its aliases expanded the file passes the limit of %d values or 4 MB of text; "+
			"remove the aliases that repeat or contain each other", MaxNodes))
		return broken
	}
	return Node{doc: d, file: path, name: "the file"}.at(top.Content[0])
}

var syntaxLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (d *Document) noteSyntax(path string, err error) {
	line, text := 1, err.Error()
	if match := syntaxLine.FindStringSubmatch(text); match != nil {
		text = text[len(match[0]):]
		if n, err := strconv.Atoi(match[1]); err == nil {
			line = n
		}
	}
	fix := `check the indentation here and just below (spaces, not tabs), and quote any text that holds ": ", "{" or "#"`
	switch {
	case strings.Contains(text, "UTF-"), strings.Contains(text, "control characters"):
		fix = "save the file as UTF-8"
	case strings.Contains(text, "anchor"):
		fix = "define the anchor (&name) above its first use (*name)"
	}
	d.note(path, line, fmt.Sprintf("not valid YAML: %s; %s", text, fix))
}

type budget struct{ nodes, bytes int }

// overflow walks the tree as its readers will, and returns the place at which
// it outgrows the limits. An alias that contains itself outgrows them too.
func overflow(node *yaml.Node, used *budget) *yaml.Node {
	used.nodes++
	used.bytes += len(node.Value)
	if used.nodes > MaxNodes || used.bytes > 4*MaxFileSize {
		return node
	}
	if node.Alias != nil && overflow(node.Alias, used) != nil {
		return node
	}
	for _, child := range node.Content {
		if at := overflow(child, used); at != nil {
			return at
		}
	}
	return nil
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

// Include reads the YAML or JSON file that n names. Mistakes in it are
// reported with its own name and lines. fix says what to do if it is missing.
func (n Node) Include(fix string) Node {
	absent := Node{doc: n.doc, file: n.file, line: n.line, silent: true}
	path := n.Path()
	if path == "" {
		return absent
	}
	data, err := n.doc.read(path)
	if err != nil {
		n.Errorf("%s: %v; %s", n.name, err, fix)
		return absent
	}
	return n.doc.parse(path, data)
}
