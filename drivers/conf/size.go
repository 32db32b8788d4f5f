package conf

import (
	"fmt"
	"io"
	"runtime"

	"gopkg.in/yaml.v3"
)

const (
	// maxParsing bounds the memory that one file's tree takes. One of maxNodes takes about 20 MB.
	maxParsing = 23 << 20
	// Until checkFrom bytes are read no text comes near that, and checkEvery more add little.
	checkFrom, checkEvery = 32 << 10, 8 << 10
)

var tooLarge = fmt.Sprintf("the file passes the limit of %d values, counting keys and comments; shorten it", maxNodes)

// A heapLimitedReader ends a parse that has outgrown maxParsing. The library builds a
// whole tree before its values can be counted, and only it knows which text is one.
type heapLimitedReader struct {
	data       []byte
	read, next int
	heapBefore uint64
	outgrown   bool
}

func (r *heapLimitedReader) Read(into []byte) (int, error) {
	if r.read >= max(r.next, checkFrom) {
		if r.next == 0 {
			r.heapBefore = heap(true)
		}
		r.next = r.read + checkEvery
		most := r.heapBefore + maxParsing
		r.outgrown = heap(false) > most && heap(true) > most
	}
	if r.outgrown || r.read == len(r.data) {
		return 0, io.EOF
	}
	n := copy(into, r.data[r.read:])
	r.read += n
	return n, nil
}

func heap(collected bool) uint64 {
	if collected {
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

type budget struct {
	nodes, bytes int
	aliased      bool
}

// checkSize says where a tree outgrows the limits, if it does.
func checkSize(top *yaml.Node) *syntaxProblem {
	var used budget
	switch at := overflow(top, &used); {
	case at == nil:
		return nil
	case used.aliased:
		return &syntaxProblem{at.Line, fmt.Sprintf("with its aliases expanded the file passes the limit of %d values or 4 MB of text; "+
			"shorten it, and remove any aliases that repeat or contain each other", maxNodes)}
	default:
		return &syntaxProblem{at.Line, tooLarge}
	}
}

// overflow walks the tree as its readers will, and returns the place at which
// it outgrows the limits. An alias that contains itself outgrows them too.
func overflow(node *yaml.Node, used *budget) *yaml.Node {
	used.nodes++
	used.bytes += len(node.Value)
	if used.nodes > maxNodes || used.bytes > 4*MaxFileSize {
		return node
	}
	if used.aliased = used.aliased || node.Alias != nil; node.Alias != nil && overflow(node.Alias, used) != nil {
		return node
	}
	for _, child := range node.Content {
		if at := overflow(child, used); at != nil {
			return at
		}
	}
	return nil
}
