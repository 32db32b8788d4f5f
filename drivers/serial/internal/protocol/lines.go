package protocol

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLine is the longest line that is understood, in bytes.
const MaxLine = 1024

// A Line is what came between two line endings. It is never empty.
type Line struct {
	Text     string
	Overlong bool // Text is only its start
}

// Garbled reports whether the line is cut short or holds noise. No part of
// such a line can be trusted: "RANGE 1\xff0" says neither 1 nor 10.
func (l Line) Garbled() bool { return l.Overlong || strings.ContainsFunc(l.Text, isNoise) }

// Tail is the text after the line's last byte of noise.
func (l Line) Tail() string {
	return l.Text[len(strings.TrimRightFunc(l.Text, func(r rune) bool { return !isNoise(r) })):]
}

// String quotes the start of the line, so that it is safe to print.
func (l Line) String() string {
	const longest = 80
	if len(l.Text) > longest {
		return fmt.Sprintf("%q…", l.Text[:longest])
	}
	return fmt.Sprintf("%q", l.Text)
}

func isNoise(r rune) bool { return r == utf8.RuneError || (unicode.IsControl(r) && r != '\t') }

// A Splitter cuts a byte stream into lines that end in LF, CR or both, in
// bounded memory. Its zero value is ready for use.
type Splitter struct {
	partial  []byte
	overlong bool
}

// Split returns the lines that data completes.
func (s *Splitter) Split(data []byte) []Line {
	var lines []Line
	for _, b := range data {
		switch {
		case b == '\n' || b == '\r':
			if len(s.partial) > 0 {
				lines = append(lines, Line{string(s.partial), s.overlong})
			}
			s.partial, s.overlong = s.partial[:0], false
		case len(s.partial) < MaxLine:
			s.partial = append(s.partial, b)
		default:
			s.overlong = true
		}
	}
	return lines
}
