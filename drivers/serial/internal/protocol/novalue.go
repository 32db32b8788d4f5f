package protocol

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// noValue is what firmware prints in place of a measurement. Arduino's print says ovf.
const noValue = `[-+]?(?i:nan|inf(?:inity)?|ovf|null|none|n/a)|-\d+(?:\.\d+)?`

// A lineShape knows a reading's line when the value is not in it.
type lineShape struct {
	withoutValue *regexp.Regexp // the pattern, with noValue in its first group
	label        *regexp.Regexp // what comes before that group; nil if it spells out no letter
}

// shapeOf takes a pattern that has a group. A shape that cannot be compiled knows no line.
func shapeOf(p *Pattern) (shape lineShape) {
	tree, _ := syntax.Parse(p.String(), syntax.Perl) // it has been parsed before
	before, group := splitAtGroup(tree)
	if group == nil {
		return shape
	}
	if label := (&syntax.Regexp{Op: syntax.OpConcat, Sub: before}); hasLetter(label) {
		shape.label, _ = regexp.Compile(label.String())
	}
	group.Sub[0], _ = syntax.Parse(noValue, syntax.Perl)
	shape.withoutValue, _ = regexp.Compile(tree.String())
	return shape
}

// splitAtGroup finds the first group, and the parts that lead up to it.
func splitAtGroup(tree *syntax.Regexp) (before []*syntax.Regexp, group *syntax.Regexp) {
	if tree.Op == syntax.OpCapture && tree.Cap == 1 {
		return nil, tree
	}
	for i, sub := range tree.Sub {
		if before, group = splitAtGroup(sub); group == nil {
			continue
		}
		if tree.Op == syntax.OpConcat {
			before = slices.Concat(tree.Sub[:i], before)
		}
		return before, group
	}
	return nil, nil
}

func hasLetter(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpLiteral && slices.ContainsFunc(tree.Rune, unicode.IsLetter) || slices.ContainsFunc(tree.Sub, hasLetter)
}

// WithoutValue returns those of some readings whose line this is, with no usable value in it.
func (p *Protocol) WithoutValue(among []*Reading, line string) (valueless []*Reading) {
	if slices.ContainsFunc(p.Polls, func(poll *Poll) bool { return poll.Send == line }) {
		return nil // an echo
	}
	var unread []*Reading
	for _, r := range among {
		if _, found := r.Parse(line); found {
			continue
		}
		if p.isLineOf(r, line) {
			valueless = append(valueless, r)
		} else {
			unread = append(unread, r)
		}
	}
	// One value that is missing spoils the patterns of those that share its line.
	for _, r := range unread {
		if slices.ContainsFunc(valueless, func(other *Reading) bool { return r.Match.Overlaps(other.Match) }) {
			valueless = append(valueless, r)
		}
	}
	return valueless
}

func (p *Protocol) isLineOf(r *Reading, line string) bool {
	if _, found := r.Match.Capture(line); found {
		return true
	}
	if r.shape.withoutValue != nil {
		if at := r.shape.withoutValue.FindStringSubmatchIndex(line); len(at) > 2 && at[2] >= 0 {
			if next, _ := utf8.DecodeRuneInString(line[at[3]:]); at[1] > at[3] || !unicode.IsLetter(next) { // INFO is no inf
				return true
			}
		}
	}
	if r.shape.label == nil {
		return false
	}
	line += " " // so that a bare RANGE has the label "RANGE "
	at := r.shape.label.FindStringIndex(line)
	if at == nil || strings.TrimRightFunc(line[:at[1]], isAlphanumeric) != line[:at[1]] { // the label T does not make Task a reading
		return false
	}
	return !slices.ContainsFunc(p.Readings, func(other *Reading) bool { // TEMP LIMIT 80 may be another's line
		span := other.Match.regexp.FindStringIndex(line[:len(line)-1])
		return other != r && span != nil && span[0] <= at[1] && at[1] < span[1]
	})
}
