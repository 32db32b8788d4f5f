package protocol

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"s1edge/drivers/internal/lines"
)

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
