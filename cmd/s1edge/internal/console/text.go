// Package console is what s1edge says to a person at a terminal.
package console

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"s1edge/runtime/gate"
)

// Line makes text safe to print as part of one line: whatever a terminal
// would obey is spelled out.
func Line(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if isControl(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func isControl(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// JSON escapes what JSON allows in a string, but a terminal would obey. The values stay the same.
func JSON(valid []byte) string {
	var safe strings.Builder
	safe.Grow(len(valid))
	for _, r := range string(valid) {
		if r > '~' && isControl(r) { // those below a space are escaped already, or lay the JSON out
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Lines is Line for text whose line ends are our own.
func Lines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	return strings.Join(TextsOf(lines, Line), "\n")
}

// probability never rounds up, so that a refused 0.899 does not read as 0.90.
func probability(p float64) string {
	const floatError = 1e-9
	return strings.TrimSuffix(fmt.Sprintf("%.3f", math.Floor(p*1000+floatError)/1000), "0")
}

func oddsLine(p float64, of string) string {
	return fmt.Sprintf("%-5s %s %s", probability(p), bar(p), of)
}

// bar shows a share from 0 to 1.
func bar(share float64) string {
	const width = 20
	filled := min(max(int(share*width+0.5), 0), width)
	return strings.Repeat("█", filled) + strings.Repeat("·", width-filled)
}

func thresholds(t gate.Thresholds) string {
	return fmt.Sprintf("read %s, write %s, destructive %s, finish %s",
		probability(t.Read), probability(t.Write), probability(t.Destructive), probability(t.Finish))
}

func field(label, text string) string { return fmt.Sprintf("%-9s %s\n", label, Line(text)) }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// rows lists the texts that are not empty, under one label.
func rows(indent, label string, texts ...string) string {
	lines := ""
	for _, text := range texts {
		if text != "" {
			lines, label = lines+indent+field(label, text), ""
		}
	}
	return lines
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

// TextsOf returns the text of each item.
func TextsOf[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}
