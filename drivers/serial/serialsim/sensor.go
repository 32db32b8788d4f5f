package serialsim

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"s1edge/drivers/driver"
	"s1edge/drivers/serial/internal/protocol"
)

// A Sensor is what lies behind a reading.
type Sensor struct {
	Start    driver.Value
	Min, Max float64           // a rate takes a number no further
	Line     protocol.Template // if empty, the line is made from the reading's pattern
}

// Spell returns the line that tells a value, and whether the reading's pattern gets it back.
func (s Sensor) Spell(r *protocol.Reading, value driver.Value) (string, bool) {
	if s.Line == "" {
		return insert(r, r.Match.Example(), value)
	}
	return firstFit(r, value, func(text string) string { return s.Line.Fill(func(string) string { return text }) })
}

// insert puts a value in a line that the reading's pattern matches already.
func insert(r *protocol.Reading, line string, value driver.Value) (string, bool) {
	return firstFit(r, value, func(text string) string {
		replaced, _ := r.Match.Replace(line, text) // without a group, it does not fit
		return replaced
	})
}

// firstFit tries the ways that firmware prints a value, until the pattern takes
// one whole. If none fits, the board prints it plainly, as a real one would.
func firstFit(r *protocol.Reading, value driver.Value, lineWith func(text string) string) (string, bool) {
	for _, text := range formats(value) {
		line := lineWith(text)
		if captured, found := r.Match.Capture(line); found && captured == text {
			return line, true
		}
	}
	return lineWith(rounded(value, 0).String()), false
}

func formats(value driver.Value) []string {
	switch {
	case value.Kind == driver.KindNumber:
		texts := []string{rounded(value, 3).String()}
		for _, decimals := range []int{3, 2, 1, 0} {
			texts = append(texts, fmt.Sprintf("%.*f", decimals, rounded(value, decimals).Number))
		}
		for width := 2; width <= 8; width++ {
			texts = append(texts, fmt.Sprintf("%0*.0f", width, rounded(value, 0).Number))
		}
		return texts
	case value.Kind == driver.KindFlag && value.Flag:
		return strings.Fields("1 true on yes TRUE ON YES True")
	case value.Kind == driver.KindFlag:
		return strings.Fields("0 false off no FALSE OFF NO False")
	default:
		return []string{value.Text}
	}
}

func rounded(value driver.Value, decimals int) driver.Value {
	scale := math.Pow10(decimals)
	if value.Number = math.Round(value.Number*scale) / scale; value.Number == 0 {
		value.Number = 0 // and not -0
	}
	return value
}

// readingLines returns the lines that give these readings. Readings whose patterns
// describe one line share it.
func (b *Board) readingLines(readings []*protocol.Reading) []string {
	var lines []string
	for _, r := range readings {
		if at := slices.IndexFunc(lines, r.Match.Match); at >= 0 {
			lines[at], _ = insert(r, lines[at], b.values[r.Name])
		} else {
			line, _ := b.config.Sensors[r.Name].Spell(r, b.values[r.Name])
			lines = append(lines, line)
		}
	}
	return lines
}
