package protocol

import (
	"regexp"
	"regexp/syntax"
	"slices"

	"s1edge/drivers/internal/lines"
)

// A Pattern recognises a kind of line. A nil Pattern matches none.
type Pattern struct {
	regexp   *regexp.Regexp
	examples []string // lines that it matches, one for each way through its alternatives
}

// Compile reads a regular expression.
func Compile(expression string) (*Pattern, error) {
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &Pattern{regexp: compiled}
	for _, example := range examplesOf(tree) {
		if example == "" {
			example = "OK" // an empty line is no line
		}
		if p.Match(example) {
			p.examples = append(p.examples, example)
		}
	}
	return p, nil
}

func (p *Pattern) String() string { return p.regexp.String() }

// Match reports whether the line is of this kind.
func (p *Pattern) Match(line string) bool { return p != nil && p.regexp.MatchString(line) }

// Capture returns what the first group matches in the line.
func (p *Pattern) Capture(line string) (string, bool) {
	start, end, found := p.group(line)
	return line[start:end], found
}

// Replace returns the line with text in place of what the first group matches.
func (p *Pattern) Replace(line, text string) (string, bool) {
	start, end, found := p.group(line)
	return line[:start] + text + line[end:], found
}

func (p *Pattern) group(line string) (start, end int, found bool) {
	at := p.regexp.FindStringSubmatchIndex(line)
	if len(at) < 4 || at[2] < 0 {
		return 0, 0, false
	}
	return at[2], at[3], true
}

// Example returns a line that the pattern matches, or "" if it finds none.
func (p *Pattern) Example() string {
	if p == nil || len(p.examples) == 0 {
		return ""
	}
	return p.examples[0]
}

// Overlaps reports whether a line meant for one pattern could be taken for the
// other. It goes by their examples: strictly, any two patterns without a ^
// share a line, but no board sends "OK RANGE 5".
func (p *Pattern) Overlaps(other *Pattern) bool {
	if p == nil || other == nil {
		return false
	}
	return p.String() == other.String() || slices.ContainsFunc(p.examples, other.Match) || slices.ContainsFunc(other.examples, p.Match)
}

// mostExamples bounds the work, since alternatives multiply.
const mostExamples = 32

// examplesOf returns short texts that an expression matches, anchors aside.
func examplesOf(tree *syntax.Regexp) []string {
	switch tree.Op {
	case syntax.OpLiteral:
		return []string{string(tree.Rune)}
	case syntax.OpCharClass:
		return classExamples(tree.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"0"}
	case syntax.OpCapture, syntax.OpPlus:
		return examplesOf(tree.Sub[0])
	case syntax.OpQuest, syntax.OpStar:
		return append([]string{""}, examplesOf(tree.Sub[0])...)
	case syntax.OpAlternate:
		var texts []string
		for _, sub := range tree.Sub {
			texts = append(texts, examplesOf(sub)...)
		}
		return texts
	case syntax.OpRepeat:
		return sequenceExamples(slices.Repeat(tree.Sub, tree.Min))
	case syntax.OpConcat:
		return sequenceExamples(tree.Sub)
	default:
		return []string{""}
	}
}

func sequenceExamples(parts []*syntax.Regexp) []string {
	texts := []string{""}
	for _, part := range parts {
		var longer []string
		for _, tail := range examplesOf(part) {
			for _, head := range texts {
				if len(longer) < mostExamples && len(head)+len(tail) <= lines.MaxLength {
					longer = append(longer, head+tail)
				}
			}
		}
		texts = longer
	}
	return texts
}

// classExamples picks a printable character from each range of a class, a digit first.
func classExamples(ranges []rune) []string {
	var texts []string
	for bounds := range slices.Chunk(ranges, 2) {
		low, high := max(bounds[0], ' '), bounds[1]
		if low <= '0' && '0' <= high {
			texts = slices.Insert(texts, 0, "0")
		} else if low <= high {
			texts = append(texts, string(low))
		}
	}
	return texts
}
