package conf

import (
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"
)

// Seed makes Varied and AnyOf give one variation of an emulated world. With
// zero, as at first, they give what is written.
func (d *Document) Seed(seed uint64) { d.seed = seed }

// random gives the same numbers each time that one place is read.
func (n Node) random() *rand.Rand {
	place := fnv.New64a()
	_, _ = place.Write([]byte(n.name)) // a hash cannot fail
	return rand.New(rand.NewPCG(n.doc.seed, place.Sum64()))
}

// Varied returns where an emulator starts: at written, or under a seed up to a fifth nearer to zero.
func (n Node) Varied(written float64) float64 {
	if !n.Exists() || n.doc.seed == 0 {
		return written
	}
	return written * (1 - n.random().Float64()/5)
}

// AnyOf returns written, or under a seed it or any of others.
func (n Node) AnyOf(written string, others []string) string {
	if n.doc == nil || n.doc.seed == 0 {
		return written
	}
	if at := n.random().IntN(len(others) + 1); at < len(others) {
		return others[at]
	}
	return written
}

// Over returns base with n's values put over it. Maps are merged, at every depth.
func (n Node) Over(base Node) Node {
	if !n.Exists() {
		return base
	} else if !n.IsMap() || !base.IsMap() {
		return n
	}
	merged := &yaml.Node{Kind: yaml.MappingNode, Line: n.line}
	for _, p := range base.table().pairs {
		if !n.Get(p.name).Exists() {
			merged.Content = append(merged.Content, p.key, p.value)
		}
	}
	for _, p := range n.table().pairs {
		if own := n.Get(p.name); own.Exists() {
			merged.Content = append(merged.Content, p.key, own.Over(base.Get(p.name)).yaml)
		}
	}
	n.yaml = merged
	return n
}

// Without returns a map less one key, for a reader that does not know it.
func (n Node) Without(key string) Node {
	if _, has := n.table().byName[key]; !has {
		return n
	}
	rest := &yaml.Node{Kind: yaml.MappingNode, Line: n.line}
	for _, p := range n.table().pairs {
		if p.name != key {
			rest.Content = append(rest.Content, p.key, p.value)
		}
	}
	n.yaml = rest
	return n
}

// Mentions reports whether any text in n matches.
func (n Node) Mentions(pattern *regexp.Regexp) bool {
	var within func(*yaml.Node) bool
	within = func(node *yaml.Node) bool {
		return pattern.MatchString(node.Value) || slices.ContainsFunc(node.Content, within)
	}
	return n.Exists() && within(n.yaml)
}
