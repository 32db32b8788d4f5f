package conf

import (
	"fmt"
	"slices"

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
	if !n.silent {
		n.doc.note(n.file, n.line, fmt.Sprintf(format, args...))
	}
}

// Exists reports whether n is there and has a value.
func (n Node) Exists() bool { return n.yaml != nil }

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
	items := make([]Node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.at(item)
		items[i].name = "an item of " + n.name
	}
	return items
}

// Entries returns the keys of a map in the file's order, with << merged in.
func (n Node) Entries() []Entry {
	if !n.Exists() {
		return nil
	}
	if !n.IsMap() {
		n.Errorf("%s must be a map; write it as key: value, with a space after the colon", n.name)
		return nil
	}
	var own, merged []Entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key, value := n.at(pair[0]), n.at(pair[1])
		if pair[0].Tag == "!!merge" {
			merged = append(merged, value.mergeSources()...)
			continue
		}
		if key.IsMap() || key.IsList() || !key.Exists() {
			key.Errorf("a key of %s is not plain text; put it in quotes", n.name)
			continue
		}
		name := key.yaml.Value
		if first, twice := lines[name]; twice {
			key.Errorf("%q is set twice in %s, first on line %d; keep one", name, n.name, first)
			continue
		}
		lines[name] = key.line
		value.name = fmt.Sprintf("%q", name)
		if value.IsMap() || value.IsList() {
			value.line = key.line // a block starts on the line below its key
		}
		own = append(own, Entry{name, key, value})
	}
	var entries []Entry
	for _, entry := range merged {
		if _, set := lines[entry.Name]; !set {
			lines[entry.Name] = entry.Key.line
			entries = append(entries, entry)
		}
	}
	return append(entries, own...)
}

func (n Node) mergeSources() []Entry {
	if !n.IsList() {
		return n.Entries()
	}
	var entries []Entry
	for _, source := range n.Items() {
		entries = append(entries, source.Entries()...)
	}
	return entries
}

// Get returns the value of one key of a map, which may be absent.
func (n Node) Get(key string) Node {
	for _, entry := range n.Entries() {
		if entry.Name == key {
			return entry.Value
		}
	}
	n.yaml, n.name = nil, fmt.Sprintf("%q", key)
	return n
}

// Need is Get for a key that must be there. example is a value for it.
func (n Node) Need(key, example string) Node {
	value := n.Get(key)
	if !value.Exists() {
		if n.IsMap() || !n.Exists() {
			value.Errorf("%s has no %s; add `%s: %s`", n.name, key, key, example)
		}
		value.silent = true
	}
	return value
}

// Only notes a mistake for each key of a map that is not one of keys.
func (n Node) Only(keys ...string) {
	for _, entry := range n.Entries() {
		if !slices.Contains(keys, entry.Name) {
			entry.Key.Errorf("unknown key %q in %s; %s", entry.Name, n.name, Suggest(entry.Name, keys))
		}
	}
}
