package conf

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A Node is one place in a file. It may be absent, and then reads as zero.
type Node struct {
	doc    *Document
	yaml   *yaml.Node // nil when absent
	file   string
	line   int
	name   string // how messages refer to it
	silent bool   // its cause is reported already, so more would be noise
}

// An Entry is one key of a map, with its value.
type Entry struct {
	Name  string
	Key   Node
	Value Node
}

// at moves n to another place, following an alias.
func (n Node) at(node *yaml.Node) Node {
	n.line = node.Line
	if node.Alias != nil {
		node = node.Alias
	}
	n.yaml = node
	if node.Tag == "!!null" {
		n.yaml = nil
	}
	return n
}

// Errorf notes a mistake at n. Word it as "what is wrong; what to do".
func (n Node) Errorf(format string, args ...any) {
	switch {
	case n.doc == nil:
	case n.silent:
		n.doc.noted++ // the part that holds n is unsound all the same
	default:
		n.doc.note(n.file, n.line, fmt.Sprintf(format, args...))
	}
}

// Exists reports whether n is there and has a value.
func (n Node) Exists() bool { return n.yaml != nil }

// Comment returns the comment at the end of n's line, without its #.
func (n Node) Comment() string {
	if !n.Exists() {
		return ""
	}
	return strings.Trim(n.yaml.LineComment, "# ")
}

// IsMap reports whether n holds keys and values.
func (n Node) IsMap() bool { return n.Exists() && n.yaml.Kind == yaml.MappingNode }

// IsList reports whether n is a list.
func (n Node) IsList() bool { return n.Exists() && n.yaml.Kind == yaml.SequenceNode }

// Items returns the items of a list.
func (n Node) Items() []Node {
	if !n.Exists() {
		return nil
	}
	if !n.IsList() {
		n.Errorf("%s must be a list; write [a, b], or start each item's line with a dash", n.name)
		return nil
	}
	if !n.fits(len(n.yaml.Content)) || n.doc.tooMany() {
		return nil
	}
	items := make([]Node, len(n.yaml.Content))
	n.name = "an item of " + n.name
	for i, item := range n.yaml.Content {
		items[i] = n.at(item)
	}
	return items
}

func (n Node) fits(entries int) bool {
	if entries > maxEntries {
		n.Errorf("%s has %d entries; keep to %d", n.name, entries, maxEntries)
		n.doc.skipped = n.doc.skipped || !n.silent
	}
	return entries <= maxEntries
}

// Entries returns the keys of a map in the file's order, with << merged in.
func (n Node) Entries() []Entry {
	pairs := n.table().pairs
	if len(pairs) == 0 || n.doc.tooMany() {
		return nil
	}
	entries := make([]Entry, len(pairs))
	for i, p := range pairs {
		entries[i] = n.entry(p)
	}
	return entries
}

// Get returns the value of one key of a map, which may be absent.
func (n Node) Get(key string) Node {
	t := n.table()
	if p, found := t.byName[key]; found {
		return n.entry(p).Value
	}
	if p, found := t.meant[key]; found {
		n.silent = true // it is a guess, so what it holds is not blamed
		return n.entry(p).Value
	}
	n.silent = n.silent || n.Exists() && t.byName == nil // it is no map, and that is reported
	n.yaml, n.name = nil, fmt.Sprintf("%q", key)
	return n
}

// Need is Get for a key that must be there. example is a value for it.
func (n Node) Need(key, example string) Node {
	value := n.Get(key)
	if !value.Exists() {
		value.Errorf("%s has no %s; add `%s: %s`", n.name, key, key, example)
		value.silent = true
	}
	return value
}

// Only notes a mistake for each key of a map that is not one of keys. Call it
// first: Get then finds a misspelt key, and the one typo makes one mistake.
func (n Node) Only(keys ...string) {
	t := n.table()
	for _, p := range t.pairs {
		if slices.Contains(keys, p.name) || n.doc.tooMany() {
			continue
		}
		fix := Suggest(p.name, keys)
		if near := nearest(p.name, keys); near != "" {
			t.meant[near] = p
		} else if n.yaml.Style == yaml.FlowStyle && p.value.Tag == "!!null" {
			fix = "inside { }, put quotes around text that holds a comma; for a key, " + fix
		}
		n.at(p.key).Errorf("unknown key %q in %s; %s", p.name, n.name, fix)
	}
}
