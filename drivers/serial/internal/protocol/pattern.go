package protocol

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	tree, _ := syntax.Parse(expression, syntax.Perl) // as Compile just has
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

// A Line is one from a board, which may hold colours or noise.
type Line lines.Line

var (
	// colour is what a logger puts around its text. Unlike a move of the cursor, it changes none of it.
	colour = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)
	// escape is any of a terminal's control sequences.
	escape = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]`)
)

// Plain returns the line without its colours, which may leave it empty.
func (l Line) Plain() Line {
	l.Text = colour.ReplaceAllString(l.Text, "")
	return l
}

// MatchesDespiteNoise reports whether the line is an alarm of this kind. That counts even
// if the line is garbled, so each stretch between its noise is tried as a line.
func (l Line) MatchesDespiteNoise(alarm *Pattern) bool {
	if whole := alarm.Match(l.Text); whole || !l.Garbled() {
		return whole
	}
	bare := escape.ReplaceAllString(l.Plain().Text, "\x1b")
	return slices.ContainsFunc(strings.FieldsFunc(bare+"\x1b"+l.Text, isNoise), alarm.Match) // a pattern may spell a colour out
}

// Garbled reports whether the line is cut short or holds noise. No value in
// such a line can be trusted: "RANGE 1\xff0" says neither 1 nor 10.
func (l Line) Garbled() bool { return l.Overlong || strings.ContainsFunc(l.Text, isNoise) }

// String quotes the start of the line, so that it is safe to print.
func (l Line) String() string {
	const longest = 80
	if len(l.Text) > longest {
		return fmt.Sprintf("%q…", l.Text[:longest])
	}
	return fmt.Sprintf("%q", l.Text)
}

func isNoise(r rune) bool { return r == utf8.RuneError || (unicode.IsControl(r) && r != '\t') }
