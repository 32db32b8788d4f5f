package conf

import (
	"fmt"
	"slices"

	"gopkg.in/yaml.v3"
)

// A table is a map with its << merged in. It is worked out once, however often
// the map is read.
type table struct {
	pairs  []pair
	byName map[string]pair
	// meant holds each misspelt key under the name that was suggested for it.
	meant map[string]pair
}

type pair struct {
	name       string
	key, value *yaml.Node
}

// table is empty for anything but a map of a fit size.
func (n Node) table() *table {
	if !n.Exists() || !n.mustBeMap() {
		return &table{}
	}
	t := n.doc.tables[n.yaml]
	if t == nil {
		t = &table{byName: map[string]pair{}, meant: map[string]pair{}}
		t.add(n)
		n.doc.tables[n.yaml] = t
	}
	if !n.fits(len(t.pairs)) {
		return &table{}
	}
	return t
}

func (n Node) mustBeMap() bool {
	if !n.IsMap() {
		n.Errorf("%s must be a map; write it as key: value, with a space after the colon", n.name)
	}
	return n.IsMap()
}

// add takes the keys of a map that are not set yet. Its own keys win over those
// that it merges, and come after them.
func (t *table) add(n Node) {
	var own []pair
	var sources []Node
	lines := map[string]int{}
	for written := range slices.Chunk(n.yaml.Content, 2) {
		key := n.at(written[0])
		if written[0].Tag == "!!merge" {
			sources = append(sources, n.at(written[1]).mergeSources()...)
			continue
		}
		if key.IsMap() || key.IsList() || !key.Exists() {
			key.Errorf("a key of %s is not plain text; put it in quotes", n.name)
			continue
		}
		p := pair{key.yaml.Value, written[0], written[1]}
		if first, twice := lines[p.name]; twice {
			key.Errorf("%q is set twice in %s, first on line %d; keep one", p.name, n.name, first)
			continue
		}
		lines[p.name] = key.line
		if _, set := t.byName[p.name]; !set {
			t.byName[p.name], own = p, append(own, p)
		}
	}
	for _, source := range sources {
		if source.name = "what << merges"; source.mustBeMap() {
			t.add(source)
		}
	}
	t.pairs = append(t.pairs, own...)
}

func (n Node) mergeSources() []Node {
	if n.IsList() {
		return n.Items()
	}
	return []Node{n}
}

func (n Node) entry(p pair) Entry {
	key, value := n.at(p.key), n.at(p.value)
	value.name = fmt.Sprintf("%.80q", p.name)
	if value.IsMap() || value.IsList() {
		value.line = key.line // a block starts on the line below its key
	}
	return Entry{p.name, key, value}
}
